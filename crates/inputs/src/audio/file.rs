//! Sound files, through ffmpeg: in real time for the deck, and frame by frame for a render.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::loudness::Analyser;
use super::{AudioState, Ear, Sound};
use crate::{Fault, hardware};

/// The rates that browsers run at. The bands depend on the rate, so a file at any other is resampled.
const BROWSER_RATES: [u32; 2] = [48_000, 44_100];
const CHUNK_FRAMES: usize = 512;
/// Further behind than this, as after a laptop's sleep, it goes on from where it was.
const MAX_LAG: Duration = Duration::from_secs(1);

pub struct SoundFile {
    input: ffmpeg::Input,
    rate: u32,
    channels: u16,
    seconds: Option<f64>,
}

fn missing(missing: ffmpeg::Missing) -> Fault {
    Fault::new("no_ffmpeg", missing.say(), ffmpeg::INSTALL)
}

impl SoundFile {
    pub fn open(path: &Path) -> Result<Self, Fault> {
        let unreadable = |reason: &dyn std::fmt::Display| {
            let hint = "Name a sound or video file that ffmpeg can play, such as a WAV or an MP3.";
            Fault::new("bad_file", format!("{} {reason}.", path.display()), hint)
        };
        let failed = |error: io::Error| unreadable(&format!("cannot be read: {error}"));
        path.metadata().map_err(failed)?;
        let input = ffmpeg::Input::file(path).map_err(failed)?;
        let mut probe = ffmpeg::ffprobe().map_err(missing)?;
        probe.args(["-of", "json", "-select_streams", "a:0", "-show_streams", "-show_format"]);
        let output = probe.args(input.args()).output().map_err(failed)?;
        let facts: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let stream = &facts["streams"][0];
        let channels = stream["channels"].as_u64().filter(|&channels| channels > 0);
        let rate = stream["sample_rate"].as_str().and_then(|rate| rate.parse().ok());
        let file = Self {
            input,
            rate: rate.filter(|rate| BROWSER_RATES.contains(rate)).unwrap_or(BROWSER_RATES[0]),
            channels: channels.ok_or_else(|| unreadable(&"holds no sound"))?.min(2) as u16,
            seconds: facts["format"]["duration"].as_str().and_then(|text| text.parse().ok()),
        };
        // Copy protection or a missing codec would otherwise pass for silence.
        if file.decode(0.0).and_then(|mut it| it.read(1)).map_err(failed)?.samples.is_empty() {
            return Err(unreadable(&"holds no sound that ffmpeg can decode"));
        }
        Ok(file)
    }

    fn decode(&self, from: f64) -> io::Result<Decoder> {
        let mut command = ffmpeg::ffmpeg().map_err(io::Error::other)?;
        if from > 0.0 {
            command.arg("-ss").arg(format!("{from:.6}"));
        }
        command.args(self.input.args()).args(["-map", "0:a:0", "-f", "f32le"]);
        command.args(["-ar", &self.rate.to_string(), "-ac", &self.channels.to_string(), "pipe:1"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let samples = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Decoder { child, samples, rate: self.rate, channels: self.channels })
    }

    /// Plays it to `ear` until that is no longer listened with.
    pub fn play(
        &self,
        ear: &Ear,
        seek: f64,
        loops: bool,
        speakers: Option<&hardware::Speakers>,
    ) -> io::Result<()> {
        let (mut decoder, mut next_lap, mut position) = (self.decode(seek)?, None, seek);
        let mut due = None;
        while ear.is_wanted() {
            let sound = decoder.read(CHUNK_FRAMES)?;
            if sound.samples.is_empty() {
                if !loops || position == 0.0 {
                    ear.report(AudioState::Ended, None);
                    break;
                }
                (decoder, position) = (next_lap.take().map_or_else(|| self.decode(0.0), Ok)?, 0.0);
                continue;
            }
            let now = Instant::now();
            let start = due.filter(|&due| now < due + MAX_LAG).unwrap_or(now);
            std::thread::sleep(start.saturating_duration_since(now));
            due = Some(start + sound.length());
            position += sound.length().as_secs_f64();
            if let Some(speakers) = speakers {
                speakers.play(&sound);
            }
            ear.place(position, self.seconds);
            ear.hear(sound);
            // Started early, so that the loop has no gap.
            if loops && next_lap.is_none() && self.seconds.is_some_and(|end| position > end - 2.0) {
                next_lap = Some(self.decode(0.0)?);
            }
        }
        Ok(())
    }

    pub fn open_speakers(&self) -> Result<hardware::Speakers, Fault> {
        hardware::Speakers::open(self.rate)
    }
}

struct Decoder {
    child: Child,
    samples: ChildStdout,
    rate: u32,
    channels: u16,
}

impl Decoder {
    /// Fewer than `frames` only at the end.
    fn read(&mut self, frames: usize) -> io::Result<Sound> {
        let mut bytes = Vec::new();
        let length = frames as u64 * u64::from(self.channels) * 4;
        self.samples.by_ref().take(length).read_to_end(&mut bytes)?;
        let samples =
            bytes.as_chunks().0.iter().map(|&sample| f32::from_le_bytes(sample)).collect();
        Ok(Sound { rate: self.rate, channels: self.channels, samples })
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Drives a render's `a` from a file. Each frame hears the sound up to that frame's `time`, and
/// silence after the file's end.
pub fn audio_feed(path: &Path, fps: f64) -> Result<engine::InputFeed, Fault> {
    let file = SoundFile::open(path)?;
    let mut decoder = file.decode(0.0).map_err(|error| {
        Fault::new("no_ffmpeg", format!("ffmpeg did not start: {error}."), ffmpeg::INSTALL)
    })?;
    let (mut analyser, mut frame, mut heard) = (Analyser::new(file.rate), 0.0, 0);
    Ok(Box::new(move || {
        frame += 1.0;
        let until = (frame * f64::from(file.rate) / fps).round() as usize;
        while heard < until {
            let frames = (until - heard).min(1 << 16);
            let mut sound = decoder.read(frames)?;
            sound.samples.resize(frames * usize::from(sound.channels), 0.0);
            analyser.hear(&sound);
            heard += frames;
        }
        Ok(json!({ "loudness": analyser.bands }).to_string())
    }))
}

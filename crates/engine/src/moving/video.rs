//! A video file on the sketch's clock. A thread decodes a few frames ahead of the one that is wanted.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::Value;

use super::decoder::Decoder;
use super::{Pixels, REST_SECONDS, Shown};
use crate::{MAX_SIDE, Size};

const FRAMES_AHEAD: usize = 3;
/// Further behind than this, seeking is quicker than decoding on.
const MAX_LAG_SECONDS: f64 = 2.0;
const MAX_RATE: f64 = 240.0;
const PATIENCE: Duration = Duration::from_secs(20);
const PATIENCE_AFTER_REST: Duration = Duration::from_secs(1);
/// Sums of frame times fall just short of whole frames.
const ROUNDING: f64 = 1e-4;

/// Whether a file that starts like this holds video, so that no other kind is handed out as one.
pub fn is_video(start: &[u8]) -> bool {
    const QUICKTIME: [&[u8]; 6] = [b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip"];
    const OTHERS: [&[u8]; 8] = [
        b"\x1a\x45\xdf\xa3",
        b"OggS",
        b"GIF8",
        b"FLV\x01",
        b"\0\0\x01\xba",
        b"\x06\x0e\x2b\x34",
        b"\x30\x26\xb2\x75",
        b"YUV4MPEG2",
    ];
    let has = |at: usize, bytes: &[u8]| start.get(at..).is_some_and(|rest| rest.starts_with(bytes));
    let is_transport_stream =
        |first: usize, packet: usize| (0..3).all(|n| has(first + n * packet, b"\x47"));
    // A text file could have one of these words here, but not the small length before it.
    (start.first().is_some_and(|byte| !byte.is_ascii_graphic())
        && QUICKTIME.iter().any(|name| has(4, name)))
        || OTHERS.iter().any(|magic| has(0, magic))
        || (has(0, b"RIFF") && has(8, b"AVI "))
        || (start.contains(&0) && (is_transport_stream(0, 188) || is_transport_stream(4, 192)))
}

/// What ffprobe says of a file.
#[derive(Clone, Debug)]
pub struct Clip {
    path: PathBuf,
    pub size: Size,
    /// Frames a second. A file whose rate varies is brought to this one.
    rate: f64,
    pub seconds: f64,
    /// How long after the sound the picture starts. A loop must not wait for that on each lap.
    delay: f64,
    /// ffmpeg takes an untagged file for standard definition, where players go by its size.
    is_untagged_hd: bool,
}

fn number(value: &Value) -> Option<f64> {
    let text = value.as_str()?;
    let (above, below) = text.split_once('/').unwrap_or((text, "1"));
    let number = above.parse::<f64>().ok()? / below.parse::<f64>().ok()?;
    (number.is_finite() && number > 0.0).then_some(number)
}

impl Clip {
    pub fn probe(path: &Path) -> Result<Self, String> {
        let mut command = ffmpeg::ffprobe().map_err(|missing| missing.to_string())?;
        command.args(["-of", "json", "-select_streams", "V:0", "-show_streams", "-show_format"]);
        let output = ffmpeg::Input::file(path)
            .and_then(|input| command.args(input.args()).output())
            .map_err(|error| format!("ffprobe did not start: {error}"))?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            return Err(format!(
                "the video is damaged: {}",
                complaint.lines().next().unwrap_or("")
            ));
        }
        let facts: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let stream = &facts["streams"][0];
        let side = |name: &str| stream[name].as_u64().filter(|&side| side > 0);
        let (width, height) = side("width").zip(side("height")).ok_or("it has no picture")?;
        if width.max(height) > u64::from(MAX_SIDE) {
            return Err(format!(
                "it is {width} by {height} pixels; the limit is {MAX_SIDE} a side"
            ));
        }
        let rates = ["r_frame_rate", "avg_frame_rate"].map(|name| number(&stream[name]));
        let seconds = number(&stream["duration"]).or(number(&facts["format"]["duration"]));
        let start = |part: &Value| part["start_time"].as_str()?.parse::<f64>().ok();
        let starts = start(stream).zip(start(&facts["format"]));
        Ok(Self {
            delay: starts.map_or(0.0, |(picture, file)| picture - file),
            path: path.into(),
            size: Size { width: width as u32, height: height as u32 },
            rate: rates.into_iter().flatten().find(|&rate| rate <= MAX_RATE).unwrap_or(60.0),
            seconds: seconds.unwrap_or(f64::INFINITY),
            is_untagged_hd: height >= 720 && stream["color_space"].is_null(),
        })
    }

    fn decode_from(&self, frame: u64) -> Result<Decoder, String> {
        let mut command = ffmpeg::ffmpeg().map_err(|missing| missing.to_string())?;
        if frame > 0 {
            // A little early, since timestamps are rounded.
            command
                .arg("-ss")
                .arg(format!("{:.6}", self.delay + (frame as f64 - 0.25) / self.rate));
        }
        command.args(ffmpeg::Input::file(&self.path).map_err(|error| error.to_string())?.args());
        let matrix = if self.is_untagged_hd { "bt709" } else { "auto" };
        let shift = if frame == 0 { "setpts=PTS-STARTPTS," } else { "" };
        let filters =
            format!("{shift}fps={}:start_time=0,scale=in_color_matrix={matrix}", self.rate);
        command.args(["-map", "0:V:0", "-vf", &filters]);
        Decoder::start(command)
    }
}

/// A place in the playing order, which counts on through every loop.
type Position = u64;

struct Decoded {
    position: Position,
    /// Its number in the file.
    frame: u64,
    pixels: Pixels,
}

#[derive(Default)]
struct Reel {
    wanted: Position,
    ready: VecDeque<Decoded>,
    loops: bool,
    /// At the end of a video that does not loop.
    is_at_end: bool,
    /// The true number of frames, once the end has been seen.
    length: Option<u64>,
    fault: Option<String>,
    closed: bool,
}

impl Reel {
    fn drop_passed(&mut self) {
        while self.ready.get(1).is_some_and(|next| next.position <= self.wanted) {
            self.ready.pop_front();
        }
    }

    fn has_wanted(&self) -> bool {
        (self.is_at_end && !self.loops)
            || self.fault.is_some()
            || self.ready.back().is_some_and(|last| last.position >= self.wanted)
    }
}

#[derive(Default)]
struct Shared {
    reel: Mutex<Reel>,
    changed: Condvar,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Reel> {
        self.reel.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, change: impl FnOnce(&mut Reel)) {
        change(&mut self.lock());
        self.changed.notify_all();
    }

    /// False once the reel has been closed.
    fn wait_while(&self, waits: impl Fn(&Reel) -> bool) -> bool {
        let reel = self.changed.wait_while(self.lock(), |reel| !reel.closed && waits(reel));
        reel.is_ok_and(|reel| !reel.closed)
    }

    fn decode(&self, clip: &Clip, first: u64) -> Result<(), String> {
        let (mut frame, mut position) = (first, first);
        let (mut decoder, mut next_lap) = (clip.decode_from(first)?, None);
        while self.wait_while(|reel| reel.ready.len() >= FRAMES_AHEAD) {
            match decoder.next() {
                Ok(pixels) => {
                    self.update(|reel| {
                        reel.ready.push_back(Decoded { position, frame, pixels });
                        reel.drop_passed();
                    });
                    (frame, position) = (frame + 1, position + 1);
                    // Started early, so that the loop has no gap.
                    if next_lap.is_none() && frame as f64 / clip.rate > clip.seconds - 1.0 {
                        next_lap = Some(clip.decode_from(0)?);
                    }
                }
                Err(complaint) if frame == 0 => {
                    return Err(format!("it has no frame that ffmpeg can decode. {complaint}"));
                }
                Err(_) => {
                    // After a seek past the last frame, the length is still not known.
                    let length = (position > first).then_some(frame);
                    self.update(|reel| {
                        (reel.is_at_end, reel.length) = (true, length.or(reel.length));
                    });
                    if !self.wait_while(|reel| !reel.loops) {
                        break;
                    }
                    self.update(|reel| reel.is_at_end = false);
                    decoder = next_lap.take().map_or_else(|| clip.decode_from(0), Ok)?;
                    frame = 0;
                }
            }
        }
        Ok(())
    }
}

/// A video that is playing. It decodes nothing until it is first asked for a frame.
pub struct Video {
    clip: Clip,
    /// In frames, counting on through every loop.
    position: f64,
    shared: Option<Arc<Shared>>,
    shown: Option<Position>,
    time: f64,
    /// A seek waits until the last one has shown a frame, so that scrubbing shows some.
    sought: Option<f64>,
}

impl Video {
    pub fn new(clip: Clip, seconds: f64) -> Self {
        Self { clip, position: 0.0, shared: None, shown: None, time: 0.0, sought: Some(seconds) }
    }

    pub fn clip(&self) -> &Clip {
        &self.clip
    }

    pub fn seek(&mut self, seconds: f64) {
        self.sought = Some(seconds);
    }

    fn close(&mut self) {
        self.shown = None;
        if let Some(shared) = self.shared.take() {
            shared.update(|reel| reel.closed = true);
        }
    }

    /// Starts decoding at the present position.
    fn start(&mut self, loops: bool, length: Option<u64>) -> Arc<Shared> {
        self.close();
        let estimate = (self.clip.seconds * self.clip.rate).round().max(1.0);
        let frames = length.map_or(estimate, |length| length as f64);
        self.position = if loops {
            (self.position + ROUNDING) % frames
        } else {
            self.position.min(frames - 1.0)
        };
        let first = (self.position + ROUNDING) as u64;
        let reel = Reel { wanted: first, loops, length, ..Reel::default() };
        let shared = Arc::new(Shared { reel: Mutex::new(reel), changed: Condvar::new() });
        let (decoding, clip) = (Arc::clone(&shared), self.clip.clone());
        std::thread::spawn(move || {
            if let Err(fault) = decoding.decode(&clip, first) {
                decoding.update(|reel| reel.fault = Some(fault));
            }
        });
        Arc::clone(self.shared.insert(shared))
    }

    /// Waits until the first frame is there.
    pub fn cue(&mut self) -> Result<(), String> {
        let shown = self.advance(0.0, 1.0, true, true);
        self.shown = None;
        shown.fault.map_or(Ok(()), Err)
    }

    /// Plays on for `seconds`. With `exact` it waits for that very frame; without, it shows the
    /// latest one that has been decoded.
    pub fn advance(&mut self, seconds: f64, speed: f64, loops: bool, exact: bool) -> Shown {
        self.position += seconds * speed * self.clip.rate;
        let may_jump = exact || self.shown.is_some() || self.shared.is_none();
        if let Some(time) = self.sought.take_if(|_| may_jump) {
            self.close();
            (self.time, self.position) = (time, time * self.clip.rate);
        }
        let shared = match self.shared.clone() {
            None => self.start(loops, None),
            Some(shared) => {
                let reel = shared.lock();
                let reached = reel.ready.back().map(|last| last.position as f64);
                let (is_over, length) = (reel.is_at_end && !loops, reel.length);
                let lag = reached.map_or(0.0, |reached| (self.position - reached) / self.clip.rate);
                // A render decodes every frame, so that it depends on no estimate of the length.
                let is_behind = !exact && may_jump && reel.fault.is_none() && lag > MAX_LAG_SECONDS;
                drop(reel);
                if is_over {
                    self.position = self.position.min(reached.unwrap_or(0.0));
                }
                if is_behind && !is_over { self.start(loops, length) } else { shared }
            }
        };
        shared.update(|reel| {
            (reel.wanted, reel.loops) = ((self.position + ROUNDING) as u64, loops);
            // Frames of the next lap may have been decoded before the loop was turned off.
            let next_lap = reel.ready.iter().skip(1).position(|decoded| decoded.frame == 0);
            if let Some(index) = next_lap.filter(|_| !loops) {
                reel.wanted = reel.wanted.min(reel.ready[index].position);
                self.position = self.position.min(reel.wanted as f64);
            }
            reel.drop_passed();
        });
        let patience = match (exact, seconds > REST_SECONDS) {
            (true, _) => PATIENCE,
            (false, true) => PATIENCE_AFTER_REST,
            (false, false) => Duration::ZERO,
        };
        let waited =
            shared.changed.wait_timeout_while(shared.lock(), patience, |reel| !reel.has_wanted());
        let reel = waited.unwrap_or_else(PoisonError::into_inner).0;
        let stalled = (exact && !reel.has_wanted()).then(|| "ffmpeg has stalled".to_owned());
        let new = reel.ready.front().filter(|decoded| Some(decoded.position) != self.shown);
        if let Some(decoded) = new {
            self.shown = Some(decoded.position);
            self.time = decoded.frame as f64 / self.clip.rate;
        }
        let pixels = new.map(|decoded| decoded.pixels.clone());
        Shown { pixels, fault: reel.fault.clone().or(stalled), time: self.time }
    }
}

impl Drop for Video {
    fn drop(&mut self) {
        self.close();
    }
}

//! One recording: feeds ffmpeg the live picture and its sound, on the wall clock.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use engine::{LiveFrame, Size};
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::MAX_SECONDS;
use super::marker::Marker;
use super::matroska::{self, Track};
use super::sound::{CHANNELS, SAMPLE_RATE, Soundtrack};
use crate::pace::{Due, Meter};
use crate::{movie, picture};

/// The deck needs some room to save the piece.
pub const SPARE_BYTES: u64 = 500_000_000;
/// While no new frame comes, the last one is written again this often.
const HOLD: Duration = Duration::from_millis(1500);
/// ffmpeg has hung if it takes nothing for this long.
const HUNG: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Progress {
    pub meter: Meter,
    pub length: Duration,
    pub has_sound: bool,
    /// Set once the file is closed. An error says why it ended early.
    pub ended: Option<Result<(), String>>,
}

pub struct Take {
    pub path: PathBuf,
    pub fps: u32,
    pub start: Instant,
    /// The length that was asked for.
    pub limit: Option<Duration>,
    pub due: Due,
    pub soundtrack: Soundtrack,
    pub progress: Arc<Mutex<Progress>>,
    pub marker: Marker,
}

pub struct Ffmpeg {
    pub child: Child,
    stdin: ChildStdin,
    complaints: ffmpeg::Complaints,
}

/// H.264 wants even sides.
pub fn even(size: Size) -> Size {
    Size { width: size.width.next_multiple_of(2), height: size.height.next_multiple_of(2) }
}

impl Ffmpeg {
    /// It is left running if the deck dies: it then sees its input end, and finishes the file.
    pub fn start(path: &Path, fps: u32) -> io::Result<Self> {
        let mut command = ffmpeg::ffmpeg().map_err(io::Error::other)?;
        command.args("-probesize 32 -f matroska -i pipe:0".split(' '));
        // Filling gaps with copies would put an encoder that is behind further behind.
        command.args(["-fps_mode", "passthrough", "-enc_time_base:v", &format!("1:{fps}")]);
        command.args("-c:v libx264 -preset superfast -tune zerolatency -crf 18".split(' '));
        command.args(["-force_key_frames", "expr:gte(t,n_forced*2)"]);
        movie::convert_to_yuv(&mut command, "pad=ceil(iw/2)*2:ceil(ih/2)*2,", "yuv420p");
        command.args("-c:a aac -aac_coder fast -b:a 256k".split(' '));
        // Each half second is complete in itself, so a file that is cut short still plays.
        command.args(["-movflags", "+empty_moov+default_base_moof", "-frag_duration", "500000"]);
        command.args(["-flush_packets", "1", "-f", "mp4", "-y"]).arg(ffmpeg::file_argument(path)?);
        let (stderr, stderr_end) = io::pipe()?;
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(stderr_end);
        let mut child = tokio::process::Command::from(command).spawn()?;
        let stdin = child.stdin.take().expect("it is piped");
        crate::widen(&stdin);
        Ok(Self { child, stdin, complaints: ffmpeg::Complaints::collect(stderr) })
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<(), String> {
        let written = async {
            self.stdin.write_all(bytes).await?;
            self.stdin.flush().await
        };
        match timeout(HUNG, written).await {
            Ok(written) => written.map_err(|_| "ffmpeg ended".into()),
            Err(_) => {
                // It may have ended just now.
                let _ = self.child.start_kill();
                Err("ffmpeg hung".into())
            }
        }
    }

    async fn write_block(&mut self, track: Track, at: Duration, data: &[u8]) -> Result<(), String> {
        self.write(&matroska::block(track, at, data.len())).await?;
        self.write(data).await
    }

    async fn finish(mut self) -> Result<(), String> {
        drop(self.stdin);
        let Ok(Ok(status)) = timeout(HUNG, self.child.wait()).await else {
            let _ = self.child.kill().await;
            return Err("ffmpeg hung".into());
        };
        if status.success() {
            return Ok(());
        }
        let words = tokio::task::spawn_blocking(|| self.complaints.finish()).await;
        Err(format!("ffmpeg failed ({status}) {}", words.unwrap_or_default()).trim().into())
    }
}

impl Take {
    pub async fn run(
        mut self,
        mut ffmpeg: Ffmpeg,
        first: Arc<LiveFrame>,
        stopped: oneshot::Receiver<()>,
    ) {
        self.marker.place(&self.path);
        let fed = self.feed(&mut ffmpeg, first, stopped).await;
        let ended = match (fed, ffmpeg.finish().await) {
            (Err(why), Err(detail)) => Err(format!("{why}; {detail}")),
            (fed, finished) => fed.and(finished),
        };
        if let Err(why) = &ended {
            tracing::warn!("the recording {} ended early: {why}", self.path.display());
        }
        self.marker.remove();
        self.progress.lock().ended = Some(ended);
    }

    async fn feed(
        &mut self,
        ffmpeg: &mut Ffmpeg,
        mut frame: Arc<LiveFrame>,
        mut stopped: oneshot::Receiver<()>,
    ) -> Result<(), String> {
        let (size, start) = (frame.size, self.start);
        let time_of = |slot: u64| Duration::from_secs_f64(slot as f64 / f64::from(self.fps));
        let seconds = self.limit.map_or(MAX_SECONDS, |limit| limit.as_secs_f64());
        let slots = ((seconds * f64::from(self.fps)).round() as u64).max(1);
        ffmpeg.write(&matroska::header(size, self.fps, SAMPLE_RATE, CHANNELS)).await?;
        let (mut slot, mut is_last, mut disk_checked) = (0, slots == 1, start);
        loop {
            if let Some((number, newest)) = self.due.borrow_and_update().clone() {
                self.progress.lock().meter.count(number, Instant::now());
                frame = newest;
            }
            let frame = at_size(Arc::clone(&frame), size).await?;
            ffmpeg.write_block(Track::Picture, time_of(slot), &frame.rgba).await?;
            let length = time_of(slot + 1);
            let (at, samples) = self.soundtrack.take(length, is_last);
            if !samples.is_empty() {
                ffmpeg.write_block(Track::Sound, at, &samples).await?;
            }
            {
                let mut progress = self.progress.lock();
                (progress.length, progress.has_sound) = (length, self.soundtrack.has_sound());
            }
            if slot == slots - 1 && self.limit.is_none() {
                return Err("it has reached the limit of 24 hours".into());
            }
            if is_last {
                return Ok(());
            }
            if disk_checked.elapsed() > HOLD {
                disk_checked = Instant::now();
                if fs4::available_space(&self.path).is_ok_and(|free| free < SPARE_BYTES) {
                    return Err("the disk is nearly full".into());
                }
            }
            tokio::select! {
                biased;
                _ = &mut stopped => is_last = true,
                _ = timeout(HOLD, self.due.changed()) => {}
            }
            // Rounding down leaves no gap after a frame that is merely a little late.
            let now = (start.elapsed().as_secs_f64() * f64::from(self.fps)) as u64;
            slot = now.max(slot + 1).min(slots - 1);
            is_last |= slot == slots - 1;
        }
    }
}

/// A recording keeps its first size when the canvas changes.
async fn at_size(frame: Arc<LiveFrame>, size: Size) -> Result<Arc<LiveFrame>, String> {
    if frame.size == size {
        return Ok(frame);
    }
    let fit = move || {
        let rgba = picture::letterbox(frame.size, &frame.rgba, size);
        Arc::new(LiveFrame::new(size, frame.time, rgba))
    };
    tokio::task::spawn_blocking(fit).await.map_err(|error| error.to_string())
}

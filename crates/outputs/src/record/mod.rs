//! `hydra_record`.

mod marker;
mod matroska;
mod sound;
mod take;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use engine::Size;
use hydra::Hydra;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tools::{Call, Effect, Refusal, Tool, Toolset};

use crate::pace::paced;
use marker::Marker;
use take::{Ffmpeg, Progress, SPARE_BYTES, Take};

const MAX_FPS: u32 = 120;
const MAX_SECONDS: f64 = 24.0 * 3600.0;
const MAX_NAME_CHARS: usize = 48;
/// How long `start` waits for a frame, and then for ffmpeg to write.
const STARTING: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(10);

const DESCRIPTION: &str = "Records the live picture, with the sound that hydra_audio hears, to a \
    new .mp4 in the deck's recordings folder. The file plays even after a crash.";

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Start,
    Stop,
    #[default]
    Status,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// `status` reports on the running recording, or the last one.
    #[serde(default)]
    action: Action,
    /// Goes in the file's name, after the date.
    #[serde(default)]
    #[schemars(length(max = MAX_NAME_CHARS))]
    name: String,
    /// The most frames to record in a second.
    #[serde(default = "default_fps")]
    #[schemars(range(min = 1, max = MAX_FPS))]
    fps: u32,
    /// Stop by itself after this long.
    #[schemars(range(min = 0.1, max = MAX_SECONDS))]
    seconds: Option<f64>,
}

fn default_fps() -> u32 {
    30
}

#[derive(Serialize, JsonSchema)]
struct Answer {
    recording: bool,
    #[serde(flatten)]
    file: Option<Recorded>,
}

#[derive(Serialize, JsonSchema)]
struct Recorded {
    path: String,
    size: Size,
    seconds: f64,
    bytes: u64,
    /// New frames recorded in a second, over the last two.
    fps: Option<f64>,
    frames: u64,
    /// Frames that the encoder was too slow to take. The frame before stays on for longer.
    dropped: u64,
    /// False while the sound track has been silent.
    sound: bool,
    /// Why it ended by itself. What it had recorded still plays.
    ended_early: Option<String>,
    /// ffmpeg's.
    pid: Option<u32>,
}

struct Recording {
    path: PathBuf,
    size: Size,
    pid: Option<u32>,
    progress: Arc<Mutex<Progress>>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Recording {
    fn is_running(&self) -> bool {
        self.progress.lock().ended.is_none()
    }

    fn bytes(&self) -> u64 {
        fs::metadata(&self.path).map_or(0, |file| file.len())
    }

    async fn stop(&mut self) {
        let Some((stop, task)) = self.running.take() else { return };
        drop(stop);
        if let Err(error) = task.await {
            self.progress.lock().ended = Some(Err(error.to_string()));
        }
    }

    fn answer(&self) -> Answer {
        let progress = self.progress.lock();
        let recording = progress.ended.is_none();
        let file = Recorded {
            path: self.path.display().to_string(),
            size: self.size,
            seconds: (progress.length.as_secs_f64() * 1000.0).round() / 1000.0,
            bytes: self.bytes(),
            fps: recording.then(|| progress.meter.fps(Instant::now())),
            frames: progress.meter.sent,
            dropped: progress.meter.dropped,
            sound: progress.has_sound,
            ended_early: progress.ended.clone().and_then(Result::err),
            pid: self.pid.filter(|_| recording),
        };
        Answer { recording, file: Some(file) }
    }
}

#[derive(Clone)]
pub struct Recorder {
    folder: PathBuf,
    hydra: Hydra,
    latest: Arc<tokio::sync::Mutex<Option<Recording>>>,
    marker: Marker,
    /// What the last deck was recording when it died.
    cut_short: Option<PathBuf>,
}

impl Recorder {
    pub fn new(home: &Path, hydra: &Hydra) -> Self {
        let (folder, marker) = (home.join("recordings"), Marker::new(home));
        let cut_short = marker.remove();
        Self { folder, hydra: hydra.clone(), latest: Arc::default(), marker, cut_short }
    }

    pub fn tool(&self) -> Tool {
        let handler = |recorder: Self, _: Call, arguments| recorder.record(arguments);
        Tool::new("hydra_record", Toolset::Hydra, Effect::Tweak, DESCRIPTION, self.clone(), handler)
            .needing(crate::need)
    }

    /// Why the last recording ended by itself, if it did.
    pub fn failure(&self) -> Option<String> {
        match &*self.latest.try_lock().ok()? {
            Some(latest) => latest.progress.lock().ended.clone()?.err(),
            None => {
                Some(format!("{} ended with the last deck", self.cut_short.as_ref()?.display()))
            }
        }
    }

    pub async fn shutdown(&self) {
        if let Some(recording) = self.latest.lock().await.as_mut() {
            recording.stop().await;
        }
    }

    async fn record(self, arguments: Arguments) -> Result<Answer, Refusal> {
        let mut latest = self.latest.lock().await;
        match (arguments.action, latest.as_mut()) {
            (Action::Start, Some(recording)) if recording.is_running() => {
                let say = format!("{} is being recorded.", recording.path.display());
                return Err(Refusal::new("already_recording", say, "Stop it first."));
            }
            (Action::Start, _) => *latest = Some(self.start(&arguments).await?),
            (Action::Stop, Some(recording)) => recording.stop().await,
            (Action::Stop | Action::Status, _) => {}
        }
        Ok(latest.as_ref().map_or(Answer { recording: false, file: None }, Recording::answer))
    }

    async fn start(&self, arguments: &Arguments) -> Result<Recording, Refusal> {
        let Arguments { name, fps, seconds, .. } = arguments;
        if let Some(odd) = name.chars().find(|&it| it.is_control() || r#"/\:*?"<>|"#.contains(it)) {
            let say = format!("`name` has {odd:?}, which a file's name cannot have.");
            return Err(Refusal::new("bad_arguments", say, "Pass a name, not a path."));
        }
        ffmpeg::ffmpeg().map_err(|it| Refusal::new("not_installed", it.say(), ffmpeg::INSTALL))?;
        let mut due = paced(self.hydra.frames(f64::from(*fps)), f64::from(*fps));
        let waited = timeout(STARTING, due.wait_for(Option::is_some)).await;
        let Some((_, first)) = waited.ok().and_then(|first| first.ok()?.clone()) else {
            let say = "No frame came, so nothing is being recorded.";
            return Err(Refusal::new("no_frame", say, "hydra_state shows what is playing."));
        };
        let path = self.new_file(name.trim()).map_err(|error| {
            let say = format!("Nothing can be recorded in {}: {error}.", self.folder.display());
            Refusal::new("not_recording", say, "Make room there, or check its permissions.")
        })?;
        let failed = |why: String| {
            // It holds nothing.
            let _ = fs::remove_file(&path);
            let hint = "Recording needs ffmpeg 5.1 or later, with libx264.";
            Refusal::new("not_recording", format!("The recording did not start: {why}."), hint)
        };
        let ffmpeg = Ffmpeg::start(&path, *fps).map_err(|error| failed(error.to_string()))?;
        let (pid, size, progress) = (ffmpeg.child.id(), take::even(first.size), Arc::default());
        let start = Instant::now();
        let take = Take {
            start,
            path: path.clone(),
            fps: *fps,
            limit: seconds.map(Duration::from_secs_f64),
            due,
            soundtrack: sound::Soundtrack::new(self.hydra.inputs.sound(), start),
            progress: Arc::clone(&progress),
            marker: self.marker.clone(),
        };
        let (stop, stopped) = oneshot::channel();
        let running = Some((stop, tokio::spawn(take.run(ffmpeg, first, stopped))));
        let recording = Recording { path: path.clone(), size, pid, progress, running };
        let deadline = Instant::now() + STARTING;
        while recording.is_running() && recording.bytes() == 0 && Instant::now() < deadline {
            sleep(POLL).await;
        }
        let ended = recording.progress.lock().ended.clone();
        match ended {
            Some(Err(why)) if recording.bytes() == 0 => Err(failed(why)),
            _ => Ok(recording),
        }
    }

    /// An empty file that was not there before.
    fn new_file(&self, name: &str) -> io::Result<PathBuf> {
        fs::create_dir_all(&self.folder)?;
        if fs4::available_space(&self.folder).is_ok_and(|free| free < SPARE_BYTES) {
            let spare = SPARE_BYTES / 1_000_000;
            return Err(io::Error::other(format!("its disk has less than {spare} MB free")));
        }
        let date = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let date = date.replace(['-', ':'], "");
        let stem = if name.is_empty() { date } else { format!("{date}-{name}") };
        let (mut path, mut number) = (self.folder.join(format!("{stem}.mp4")), 1);
        loop {
            match File::create_new(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                created => return created.map(|_| path),
            }
            path = self.folder.join(format!("{stem}-{number}.mp4"));
        }
    }
}

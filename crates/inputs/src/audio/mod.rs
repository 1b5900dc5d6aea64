//! Listening: one source at a time, analysed once for every surface.

mod ear;
mod file;
mod loudness;

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

pub(crate) use ear::Listening;
pub use ear::{AudioState, Ear, Hearing};
use file::SoundFile;
pub use file::audio_feed;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

pub use crate::hardware::audio_devices;
use crate::{Fault, Inputs, hardware};

const PATIENCE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(100);

/// A stretch of sound, with one or two channels interleaved.
#[derive(Clone, Debug)]
pub struct Sound {
    /// Frames a second.
    pub rate: u32,
    pub channels: u16,
    pub samples: Vec<f32>,
}

impl Sound {
    pub fn length(&self) -> Duration {
        let frames = self.samples.len() / usize::from(self.channels);
        Duration::from_secs_f64(frames as f64 / f64::from(self.rate))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AudioSource {
    /// A part of its name. Empty for the system's default.
    Device(String),
    File {
        path: PathBuf,
        #[serde(rename = "loop")]
        loops: bool,
        speakers: bool,
        /// Where it starts, in seconds.
        seek: f64,
    },
    /// The primary tab's microphone.
    Tab,
}

type Opened = oneshot::Sender<Result<(), Fault>>;

/// A device that goes away is waited for, so a cable that is plugged back in needs no call.
fn follow_device(ear: &Ear, wanted: &str, opened: Opened) {
    let mut opened = Some(opened);
    while opened.is_some() || ear.is_wanted() {
        let (hearer, (fail, failures)) = (ear.clone(), mpsc::channel());
        let on_failure = move |reason| drop(fail.send(reason));
        let reason = match hardware::listen(wanted, move |sound| hearer.hear(sound), on_failure) {
            Ok(microphone) => {
                if let Some(opened) = opened.take() {
                    ear.take_over();
                    // The caller may have stopped waiting.
                    let _ = opened.send(Ok(()));
                }
                ear.name(microphone.name());
                loop {
                    match failures.recv_timeout(POLL) {
                        Ok(reason) => break reason,
                        Err(_) if !ear.is_wanted() => return,
                        Err(_) if ear.has_stalled() => break "it has stopped sending sound".into(),
                        Err(_) => {}
                    }
                }
            }
            Err(fault) => {
                // The caller may have stopped waiting.
                let _ = opened.take().map(|opened| opened.send(Err(fault.clone())));
                fault.say
            }
        };
        ear.report(AudioState::Lost, Some(reason));
        std::thread::sleep(RETRY);
    }
}

fn follow_source(ear: &Ear, opened: Opened) {
    let AudioSource::File { path, loops, speakers, seek } = ear.source() else {
        if let AudioSource::Device(wanted) = ear.source() {
            follow_device(ear, wanted, opened);
        }
        return;
    };
    let prepared = SoundFile::open(path)
        .and_then(|file| Ok((speakers.then(|| file.open_speakers()).transpose()?, file)));
    let failure = match prepared {
        Ok((speakers, file)) => {
            ear.take_over();
            // The caller may have stopped waiting.
            let _ = opened.send(Ok(()));
            file.play(ear, *seek, *loops, speakers.as_ref()).err().map(|error| error.to_string())
        }
        Err(fault) => {
            // The caller may have stopped waiting.
            let _ = opened.send(Err(fault.clone()));
            Some(fault.say)
        }
    };
    if failure.is_some() {
        ear.report(AudioState::Lost, failure);
    }
}

impl Inputs {
    /// Changes to `source`. If it cannot be opened the last one stays, unless the caller `insists`.
    /// For [`AudioSource::Tab`], the caller brings the sound to the ear that this returns.
    pub async fn listen(&self, source: AudioSource, insists: bool) -> Result<Ear, Fault> {
        let ear = Ear::new(self.clone(), source);
        if insists || *ear.source() == AudioSource::Tab {
            ear.take_over();
        }
        let ((opened, outcome), following) = (oneshot::channel(), ear.clone());
        std::thread::spawn(move || follow_source(&following, opened));
        let say =
            format!("The sound has not opened within {PATIENCE:?}, and takes over if it does.");
        let late = Fault::new("timeout", say, "See whether the system is asking for permission.");
        let outcome = tokio::time::timeout(PATIENCE, outcome).await.map_err(|_| late)?;
        // A tab has nothing to open here.
        outcome.unwrap_or(Ok(())).map(|()| ear)
    }
}

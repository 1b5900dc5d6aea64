//! Frames and sound from the primary tab. It sends them only while the deck keeps asking.

use std::sync::Arc;
use std::time::Duration;

use engine::{Frames, LiveFrame};
use serde_json::json;
use tokio::sync::{broadcast, mpsc, watch};

use crate::Tabs;

const RENEWAL: Duration = Duration::from_millis(250);
const MAX_UNREAD_CHUNKS: usize = 64;

/// News of the primary tab's microphone. Each state is told when it begins.
#[derive(Clone, Debug, PartialEq)]
pub enum Heard {
    NoTab,
    PendingPermission,
    Denied,
    Samples { rate: u32, mono: Vec<f32> },
}

pub(crate) struct Feeds {
    pub frames: watch::Sender<Option<Arc<LiveFrame>>>,
    pub sound: broadcast::Sender<Heard>,
}

impl Default for Feeds {
    fn default() -> Self {
        Self { frames: watch::Sender::new(None), sound: broadcast::Sender::new(MAX_UNREAD_CHUNKS) }
    }
}

impl Tabs {
    /// The primary tab's frames, for as long as the receiver is held.
    pub fn frames(&self, fps: f64) -> Frames {
        let (sender, receiver) = watch::channel(None);
        let (tabs, mut latest) = (self.clone(), self.0.feeds.frames.subscribe());
        tokio::spawn(async move {
            let mut renewal = tokio::time::interval(RENEWAL);
            loop {
                tokio::select! {
                    _ = renewal.tick() => drop(tabs.primary().map(|tab| tab.tell(json!({"type": "feed", "fps": fps})))),
                    Ok(()) = latest.changed() => drop(sender.send_replace(latest.borrow_and_update().clone())),
                    () = sender.closed() => return,
                }
            }
        });
        receiver
    }

    /// Opens the primary tab's microphone, for as long as the receiver is held.
    pub fn listen(&self) -> mpsc::Receiver<Heard> {
        let (sender, receiver) = mpsc::channel(MAX_UNREAD_CHUNKS);
        let (tabs, mut sound) = (self.clone(), self.0.feeds.sound.subscribe());
        tokio::spawn(async move {
            let (mut renewal, mut told) = (tokio::time::interval(RENEWAL), None);
            loop {
                let news = tokio::select! {
                    _ = renewal.tick() => {
                        let state = tabs.ask_to_listen();
                        if std::mem::replace(&mut told, state.clone()) == state { None } else { state }
                    }
                    samples = sound.recv() => samples.ok(),
                    () = sender.closed() => return,
                };
                // A listener that has fallen behind misses sound.
                let _ = news.map(|news| sender.try_send(news));
            }
        });
        receiver
    }

    /// Returns what stands in the way, if anything does.
    fn ask_to_listen(&self) -> Option<Heard> {
        let Some(tab) = self.primary() else { return Some(Heard::NoTab) };
        tab.tell(json!({"type": "listen"}));
        match tab.status().microphone.as_deref() {
            Some("pending_permission") => Some(Heard::PendingPermission),
            Some("denied") => Some(Heard::Denied),
            // Sound that begins and does not go on is how a listener knows a lost device.
            Some("lost") => Some(Heard::Samples { rate: 48_000, mono: vec![0.0] }),
            _ => None,
        }
    }
}

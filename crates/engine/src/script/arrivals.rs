//! What reaches a session from outside: its loads, which run on threads of their own, and live inputs.

use std::sync::Arc;

use rquickjs::Object;

use super::host::{self, Host};
use super::{Fault, Purpose, Session, call, moving};
use crate::Size;
use crate::content::{Content, State};
use crate::loads::{Kind, Loaded, Loader};
use crate::moving::Video;

pub type LoadResult = (u32, Result<Arrival, String>);

pub enum Arrival {
    Script(String),
    Image(Size, Arc<Vec<u8>>),
    Video(Video),
}

impl Host {
    pub(super) fn load(&self, id: u32, kind: &str, target: String, fresh: bool, seek: f64) {
        let kind = match kind {
            "script" => Kind::Script,
            "video" => Kind::Video,
            image => Kind::Image { flipped: image == "flipped-image" },
        };
        let (loader, results) = (Arc::clone(&self.workshop.loader), self.loads.clone());
        let cues = !self.dry && self.purpose() == Purpose::Live;
        let fetch = move |loader: &Loader| {
            Ok(match loader.load(kind, &target, fresh)? {
                Loaded::Script(code) => Arrival::Script(code),
                Loaded::Image(size, rgba) => Arrival::Image(size, rgba),
                Loaded::Video(clip) => {
                    let mut video = Video::new(clip, seek);
                    // So that the change which starts a video shows it.
                    if cues {
                        video.cue()?;
                    }
                    Arrival::Video(video)
                }
            })
        };
        self.loads_waiting.set(self.loads_waiting.get() + 1);
        std::thread::spawn(move || {
            let fetched = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| fetch(&loader)));
            // The session may be gone by now.
            let _ =
                results.send((id, fetched.unwrap_or_else(|_| Err("its decoder crashed".into()))));
        });
    }
}

impl Session {
    fn deliver(&self, (id, result): LoadResult) -> Result<(), Fault> {
        self.host.loads_waiting.set(self.host.loads_waiting.get() - 1);
        self.run(|ctx, api| match result {
            Err(reason) => call(api, "finishLoad", (id, false, reason)),
            Ok(Arrival::Video(video)) => {
                call(api, "finishLoad", (id, true, moving::opened_video(ctx, video)?))
            }
            Ok(Arrival::Script(code)) => call(api, "finishLoad", (id, true, code)),
            Ok(Arrival::Image(size, rgba)) => {
                let image = Object::new(ctx.clone())?;
                image.set(
                    "handle",
                    host::new_texture(ctx.clone(), Content::new(size, State::Pixels(rgba)))?,
                )?;
                image.set("width", size.width)?;
                image.set("height", size.height)?;
                call(api, "finishLoad", (id, true, image))
            }
        })
    }

    pub(super) fn deliver_inputs(&self) -> Result<(), Fault> {
        let fixed = self.host.rehearsing.get().map(|it| Arc::clone(&it.inputs));
        let latest = fixed.unwrap_or_else(|| self.host.workshop.inputs.latest());
        if self.inputs.replace(Arc::clone(&latest)) == latest {
            return Ok(());
        }
        self.ask("inputs", (latest.to_string(),))
    }

    pub(super) fn deliver_loads(&self) -> Result<(), Fault> {
        self.loads
            .try_iter()
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|load| self.deliver(load))
    }

    /// Waits for the loads that have been started so far.
    pub fn wait_for_loads(&self) -> Result<(), Fault> {
        self.loads
            .iter()
            .take(self.host.loads_waiting.get())
            .try_for_each(|load| self.deliver(load))
    }
}

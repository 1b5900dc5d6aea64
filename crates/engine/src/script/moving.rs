//! The functions with which the runtime plays video, cameras and the screen.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rquickjs::class::{JsClass, Readable, Trace, Tracer};
use rquickjs::function::Func;
use rquickjs::{Class, Constructor, Ctx, JsLifetime, Object, Result};

use super::host::{Host, TextureRef, edit, handle};
use super::workshop::{Detail, Purpose};
use crate::Size;
use crate::content::{Content, State};
use crate::moving::{Capture, Device, Shown, Video};

pub enum Player {
    Video(Video),
    Capture(Capture),
    Closed,
}

handle!(PlayerHandle(RefCell<Player>));

type PlayerRef<'js> = Class<'js, PlayerHandle>;

fn opened<'js>(ctx: &Ctx<'js>, player: Player, size: Size, seconds: f64) -> Result<Object<'js>> {
    let object = Object::new(ctx.clone())?;
    object.set("handle", Class::instance(ctx.clone(), PlayerHandle(RefCell::new(player)))?)?;
    object.set("width", size.width)?;
    object.set("height", size.height)?;
    object.set("duration", seconds)?;
    Ok(object)
}

pub fn opened_video<'js>(ctx: &Ctx<'js>, video: Video) -> Result<Object<'js>> {
    let (size, seconds) = (video.clip().size, video.clip().seconds);
    opened(ctx, Player::Video(video), size, seconds)
}

fn seek(player: PlayerRef, seconds: f64) {
    if let Player::Video(video) = &mut *player.borrow().0.borrow_mut() {
        video.seek(seconds);
    }
}

fn close(player: PlayerRef) {
    player.borrow().0.replace(Player::Closed);
}

fn upside_down(size: Size, rgba: &[u8]) -> Arc<Vec<u8>> {
    Arc::new(rgba.rchunks(size.width as usize * 4).collect::<Vec<_>>().concat())
}

impl Host {
    fn open_capture<'js>(&self, ctx: &Ctx<'js>, kind: &str, target: String) -> Result<Object<'js>> {
        let device = match kind {
            "cam" => Device::Camera(target),
            _ => Device::Screen(target.parse().unwrap_or(0)),
        };
        let fault = self.workshop.watchdog.in_host(|| device.obstacle());
        // Trying code out must not take a camera from the show, or film anybody.
        let is_for_real = !self.dry && self.purpose() != Purpose::Trial;
        let player =
            if is_for_real { Player::Capture(Capture::new(device)) } else { Player::Closed };
        let object = opened(ctx, player, Size { width: 0, height: 0 }, f64::INFINITY)?;
        object.set("fault", fault)?;
        Ok(object)
    }

    fn play<'js>(
        &self,
        player: &PlayerRef<'js>,
        texture: &TextureRef<'js>,
        step: &Object<'js>,
    ) -> Result<Option<Object<'js>>> {
        if self.dry || self.workshop.detail.get() == Detail::None {
            return Ok(None);
        }
        let (seconds, speed, loops) = (step.get("seconds")?, step.get("speed")?, step.get("loop")?);
        let exact = self.purpose() != Purpose::Live;
        let Shown { pixels, fault, time } =
            self.workshop.watchdog.paused(|| match &mut *player.borrow().0.borrow_mut() {
                Player::Video(video) => video.advance(seconds, speed, loops, exact),
                Player::Capture(capture) => capture.advance(seconds, exact),
                Player::Closed => Shown::default(),
            });
        let shown = Object::new(step.ctx().clone())?;
        shown.set("time", time)?;
        shown.set("fault", fault)?;
        if let Some((size, rgba)) = pixels {
            let rgba = if step.get("flip")? { upside_down(size, &rgba) } else { rgba };
            let content = Content::new(size, State::Pixels(rgba));
            edit(texture, |texture| (texture.size, texture.content) = (size, content));
            shown.set("width", size.width)?;
            shown.set("height", size.height)?;
        }
        Ok(Some(shown))
    }

    pub(super) fn install_players<'js>(self: &Rc<Self>, object: &Object<'js>) -> Result<()> {
        object.set("seek", Func::from(seek))?;
        object.set("close", Func::from(close))?;
        let host = Rc::clone(self);
        let open =
            move |ctx: Ctx<'js>, kind: String, target| host.open_capture(&ctx, &kind, target);
        object.set("openCapture", Func::from(open))?;
        let host = Rc::clone(self);
        let play = move |player, texture, step| host.play(&player, &texture, &step);
        object.set("play", Func::from(play))
    }
}

//! `capture_viewport`.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools::{
    Call, Effect, MAX_PICTURE_SIDE, Object, Pictured, Refusal, Tool, blocking, show_locked,
};

use super::{Answer, Command, Tools, typed};
use crate::{
    Scenes,
    page::{Page, timeout_of},
    picture::Capture,
    protocol::Reply,
    refusals,
};

const NAME: &str = "capture_viewport";

pub fn declare(tools: &Tools) -> Vec<Tool> {
    vec![tools.tool(
        NAME,
        Effect::Read,
        "A picture of the app's canvas, with its post-processing. `fast` copies the live frame. \
         `hires` draws it again in tiles at any size, and also saves it whole as `file`.",
        capture_viewport,
    )]
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Fast,
    Hires,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Arguments {
    #[serde(default)]
    mode: Mode,
    /// For hires. The canvas's by default.
    #[schemars(range(min = 1, max = 8192))]
    width: Option<u32>,
    /// For hires. The canvas's by default.
    #[schemars(range(min = 1, max = 8192))]
    height: Option<u32>,
    /// For fast: the most pixels on the long edge, 1280 by default. 0 keeps the canvas's size.
    #[schemars(range(max = 8192))]
    max_size: Option<u32>,
}

impl Command for Arguments {}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Size {
    width: u32,
    height: u32,
}

#[derive(Serialize, JsonSchema)]
pub struct Captured {
    mode: Mode,
    /// Of the picture in this answer.
    #[serde(flatten)]
    size: Size,
    scaled_from: Option<Size>,
    /// The PNG at the size asked for.
    file: Option<String>,
}

#[derive(Deserialize)]
struct Sent {
    #[serde(default)]
    mode: Mode,
    scaled_from: Option<Size>,
    /// OHZI's PNG, as base64.
    data: Option<String>,
    /// Of the script's attachment.
    format: Option<String>,
    #[serde(default)]
    width: f64,
    #[serde(default)]
    height: f64,
}

async fn capture_viewport(
    scenes: Scenes,
    call: Call,
    asked: Arguments,
) -> Result<Pictured<Answer<Captured>>, Refusal> {
    let page = scenes.page().await?;
    let is_hires = asked.mode == Mode::Hires;
    if is_hires && !page.is_script {
        page.await_frame(NAME).await?;
    }
    if is_hires && call.rules().is_some_and(|rules| !rules.names_tool(NAME)) {
        return Err(show_locked("a hires capture stops the picture while it draws; use fast"));
    }
    let keep = is_hires || asked.max_size.is_some_and(|size| size == 0 || size > MAX_PICTURE_SIDE);
    let (result, png) = scenes.capture(&page, asked.to_wire(), keep).await?;
    Ok(Pictured::new(Answer { result, page: page.id }, [png]))
}

impl Scenes {
    /// With `keep`, the picture also goes to a file, at its full size.
    pub(super) async fn capture(
        &self,
        page: &Page,
        arguments: Object,
        keep: bool,
    ) -> Result<(Captured, Vec<u8>), Refusal> {
        let reply = page.exchange(NAME, &arguments, timeout_of(NAME)).await?;
        let scenes = self.clone();
        blocking(move || scenes.develop(reply, keep)).await
    }

    fn develop(&self, reply: Reply, keep: bool) -> Result<(Captured, Vec<u8>), Refusal> {
        let unreadable = |error| refusals::bad_reply(NAME, error);
        let sent: Sent = typed(NAME, reply.result)?;
        let capture = match (sent.data, sent.format.as_deref()) {
            (Some(data), _) => Capture::Png(
                BASE64_STANDARD.decode(data).map_err(|it| unreadable(it.into()))?.into(),
            ),
            (None, Some("rgba")) => {
                Capture::Rgba((sent.width as u32, sent.height as u32), reply.attachment)
            }
            (None, _) => Capture::Png(reply.attachment),
        };
        let (full, png) =
            (capture.size().map_err(unreadable)?, capture.fitted().map_err(unreadable)?);
        let mut file = None;
        if keep {
            let whole = if png.size == full {
                png.bytes.clone()
            } else {
                capture.whole().map_err(unreadable)?
            };
            let path = self.0.album.keep(&whole).map_err(|error| {
                let say = format!("The picture cannot be saved in the deck's home: {error}.");
                Refusal::new("capture_failed", say, "Free some space, or use mode fast.")
            })?;
            file = Some(path.display().to_string());
        }
        let size = |(width, height)| Size { width, height };
        let scaled_from = sent.scaled_from.or((png.size != full).then(|| size(full)));
        Ok((Captured { mode: sent.mode, size: size(png.size), scaled_from, file }, png.bytes))
    }
}

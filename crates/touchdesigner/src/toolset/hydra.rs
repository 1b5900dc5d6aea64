//! `td_receive_hydra`. It knows Hydra only by its tools, and all that it does passes the gate.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tools::{Call, Effect, Need, Pictured, Refusal, Tool, Toolset};

use crate::{bridge::Bridge, picture::Thumbnail};

/// Leaves room for NDI's compression, and for a picture that moved between two looks.
const MAX_DIFFERENCE: f64 = 0.08;
/// A receiver with no signal is black too, so a darker picture proves nothing.
const MIN_BRIGHTNESS: f64 = 0.01;
/// Hydra's last looks, of which TouchDesigner's delayed picture should be one.
const KEPT_LOOKS: usize = 20;

pub fn tools(_: &Bridge) -> Vec<Tool> {
    let tool = Tool::new(
        "td_receive_hydra",
        Toolset::Touchdesigner,
        Effect::Edit,
        "Brings Hydra's picture into TouchDesigner. Starts the video out if need be, creates an \
         NDI In or Syphon Spout In TOP for it, and compares that TOP's pixels with Hydra's.",
        (),
        receive,
    );
    vec![tool.needing(|_| Need::Nothing)]
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[serde(default = "usual_parent")]
    parent: String,
    /// A TOP of this name and the right type is used again.
    #[serde(default = "usual_name")]
    name: String,
    /// Without it, an output that runs; else Syphon on macOS and Spout on Windows. NDI is open to
    /// everyone on the network.
    #[schemars(extend("enum" = ["ndi", "syphon", "spout"]))]
    kind: Option<String>,
    /// How long to wait for the picture.
    #[serde(default = "usual_wait")]
    #[schemars(range(min = 0, max = 60))]
    wait_seconds: f64,
}

fn usual_parent() -> String {
    "/project1".into()
}

fn usual_name() -> String {
    "hydra_in".into()
}

fn usual_wait() -> f64 {
    10.0
}

#[derive(Serialize, JsonSchema)]
struct Received {
    path: String,
    kind: String,
    source: String,
    /// Between the two pictures, from 0 to 1.
    difference: f64,
}

#[derive(Deserialize)]
struct Output {
    kind: String,
    name: String,
    seen_as: Option<String>,
}

async fn output(call: &Call, kind: Option<&str>) -> Result<Output, Refusal> {
    for action in ["status", "start"] {
        if action == "start" && kind.is_none() && !cfg!(any(target_os = "macos", windows)) {
            let say = "This system has neither Syphon nor Spout, so `kind` is needed.";
            let hint = "Pass kind=ndi, which listens on the network.";
            return Err(Refusal::new("bad_arguments", say, hint));
        }
        let mut answer =
            call.nested("hydra_video_out", json!({ "action": action, "kind": kind })).await?;
        let outputs = answer.fields.remove("outputs").unwrap_or_default();
        let outputs: Vec<Output> = serde_json::from_value(outputs).unwrap_or_default();
        let fits = |it: &Output| it.kind != "window" && kind.is_none_or(|kind| it.kind == kind);
        if let Some(output) = outputs.into_iter().find(fits) {
            return Ok(output);
        }
    }
    Err(Refusal::new("out_not_running", "The video out did not start.", "Call hydra_video_out."))
}

async fn receive((): (), call: Call, arguments: Arguments) -> Result<Pictured<Received>, Refusal> {
    let Arguments { parent, name, kind, wait_seconds } = arguments;
    // Nothing is started for a TouchDesigner that could not take it.
    call.nested("node_list", json!({ "path": parent, "limit": 0 })).await?;
    let Output { kind, name: sender, seen_as } = output(&call, kind.as_deref()).await?;
    let source = seen_as.unwrap_or(sender);
    let (operator, values) = match kind.as_str() {
        "ndi" => ("ndiinTOP", json!({ "name": source })),
        _ => ("syphonspoutinTOP", json!({ "sendername": source })),
    };
    let path = format!("{}/{name}", parent.trim_end_matches('/'));
    let made = match call.nested("node_get", json!({ "path": path })).await {
        Ok(found) if found.fields.get("type").is_some_and(|it| it == operator) => {
            call.nested("par_set", json!({ "path": path, "values": values })).await?
        }
        _ => {
            let node =
                json!({ "parent": parent, "type": operator, "name": name, "parameters": values });
            call.nested("node_create", node).await?
        }
    };
    let path = made.fields.get("path").and_then(Value::as_str).unwrap_or(&path).to_owned();
    let (difference, png) = compare(&call, &path, wait_seconds)
        .await
        .map_err(|refusal| refusal.with("path", &path).with("source", &source))?;
    Ok(Pictured::new(Received { path, kind, source, difference }, [png]))
}

async fn look(call: &Call, tool: &str, arguments: Value) -> Result<(Thumbnail, Vec<u8>), Refusal> {
    let png = call.nested(tool, arguments).await?.pictures.pop().unwrap_or_default();
    let thumbnail = Thumbnail::of_png(&png);
    Ok((thumbnail.ok_or_else(|| Refusal::internal(format!("{tool} gave no picture.")))?, png))
}

/// Waits until the TOP shows what Hydra does, and returns its picture.
async fn compare(call: &Call, path: &str, seconds: f64) -> Result<(f64, Vec<u8>), Refusal> {
    let began = Instant::now();
    let mut sent = Vec::new();
    loop {
        let top = json!({ "path": path, "picture": true, "max_width": 320 });
        let mut there = std::pin::pin!(look(call, "data_top", top));
        // Hydra is looked at all the while, since the moment of the TOP's picture is not known.
        let (arrived, png) = loop {
            let here = look(call, "hydra_look", json!({ "max_width": 160 }));
            let (here, there) =
                tokio::join!(here, tokio::time::timeout(Duration::from_millis(20), &mut there));
            sent.push(here?.0);
            if let Ok(there) = there {
                break there?;
            }
        };
        sent.drain(..sent.len().saturating_sub(KEPT_LOOKS));
        let closest = |to: &Thumbnail| sent.iter().map(|it| it.difference(to)).fold(1.0, f64::min);
        let (upright, flipped) = (closest(&arrived), closest(&arrived.flipped()));
        let brightness = sent.iter().map(Thumbnail::brightness).fold(0.0, f64::max);
        let tolerance = MAX_DIFFERENCE.min(brightness / 3.0);
        let is_flipped = flipped < tolerance && flipped + MIN_BRIGHTNESS < upright / 2.0;
        if brightness >= MIN_BRIGHTNESS && upright < tolerance && !is_flipped {
            return Ok(((upright * 1e4).round() / 1e4, png));
        }
        if began.elapsed().as_secs_f64() >= seconds {
            let (error, what, hint) = if brightness < MIN_BRIGHTNESS {
                (
                    "nothing_to_compare",
                    "Hydra's picture is black",
                    "Play something, and call again.",
                )
            } else if is_flipped {
                (
                    "upside_down",
                    "it is upside down",
                    "Start hydra_video_out again with the other `flip`.",
                )
            } else if arrived.brightness() < MIN_BRIGHTNESS {
                (
                    "no_picture",
                    "it stays black",
                    "Check the TOP's source menu, and the firewall for NDI.",
                )
            } else {
                (
                    "picture_differs",
                    "its picture is not Hydra's",
                    "Look at it. Fast motion can cause this.",
                )
            };
            return Err(Refusal::new(error, format!("{path} is in place, but {what}."), hint));
        }
    }
}

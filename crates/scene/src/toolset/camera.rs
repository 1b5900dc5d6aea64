//! The camera. Its answers are read back once it has come to rest.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value, json};
use tools::{Call, Effect, Object, Refusal, Tool};

use super::{
    Change, Changed, Command, Nothing, Selector, Tools, Vector,
    objects::{Outcome, positive},
    typed,
};
use crate::{Scenes, page::Page, refusals};

const SETTLING: Duration = Duration::from_millis(600);
/// Some releases of OHZI's controller take an angle of 0 for none.
const NEARLY_ZERO: f64 = 1e-6;

pub fn declare(tools: &Tools) -> Vec<Tool> {
    vec![
        tools.reading::<Nothing, Camera>(
            "get_camera",
            "The camera's position, field of view, planes and clear colour, and its orbit.",
        ),
        tools.tool(
            "set_camera",
            Effect::Tweak,
            "Moves the camera, as an orbit around a target or to a position, and returns where it \
             came to rest. What the app or its controls overrode is listed in `ignored`.",
            set_camera,
        ),
        tools.tool(
            "frame_object",
            Effect::Tweak,
            "Points the camera at an object, from the same side, and fits the object in view.",
            frame_object,
        ),
    ]
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Camera {
    position: Vector,
    fov: Option<Number>,
    near: Option<Number>,
    far: Option<Number>,
    clear_color: Option<String>,
    clear_alpha: Option<Number>,
    /// The orbit, if controls drive the camera. `min_zoom` and `max_zoom` are distances.
    controller: Option<Object>,
    /// The orbit around a point ahead, if none do.
    view: Option<Object>,
    /// It had not come to rest.
    moving: Option<bool>,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Move {
    /// Degrees above the target.
    tilt: Option<f64>,
    /// Degrees around the target. 0 looks from +z, and 90 from +x.
    orientation: Option<f64>,
    /// OHZI's controller stores it, but no camera turns by it.
    azimuth: Option<f64>,
    /// 0 is farthest, and 1 is nearest.
    #[schemars(range(min = 0, max = 1))]
    zoom: Option<f64>,
    /// From the target, in scene units. Not for OHZI's bridge.
    distance: Option<f64>,
    /// The vertical field of view, in degrees.
    #[schemars(range(max = 179))]
    fov: Option<f64>,
    /// The world position to look at.
    target: Option<[f64; 3]>,
    /// A world position, in place of the orbit. OHZI's controller refuses it.
    position: Option<[f64; 3]>,
}

impl Command for Move {
    fn check(&self) -> Result<(), Refusal> {
        positive("distance", self.distance).and(positive("fov", self.fov))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Framing {
    #[serde(flatten)]
    object: Selector,
    /// Above 1 moves closer. 1 by default.
    scale: Option<f64>,
}

impl Command for Framing {
    fn check(&self) -> Result<(), Refusal> {
        self.object.check().and(positive("scale", self.scale))
    }
}

async fn set_camera(scenes: Scenes, call: Call, change: Change<Move>) -> Changed<Camera> {
    const NAME: &str = "set_camera";
    change.asked.check()?;
    let page = scenes.page().await?;
    let asked = change.asked.to_wire();
    let mut sent = asked.clone();
    if !page.is_script {
        // OHZI would apply the other arguments first, and refuse afterwards.
        let before = page.await_frame(NAME).await?.unwrap_or_default();
        if before["controller"].is_object() && change.asked.position.is_some() {
            return Err(refusals::controller_owns_camera());
        }
        for angle in
            ["tilt", "orientation"].into_iter().filter(|it| asked.get(*it) == Some(&json!(0.0)))
        {
            sent[angle] = NEARLY_ZERO.into();
        }
    }
    call.readmit()?;
    let mut camera = settled(&page, NAME, page.ask(NAME, &sent).await?).await?;
    camera.account_for(&asked);
    Ok(scenes.done(&page, camera, change.capture).await)
}

async fn frame_object(scenes: Scenes, call: Call, change: Change<Framing>) -> Changed<Camera> {
    const NAME: &str = "frame_object";
    let page = scenes.ready(&call, NAME, &change.asked).await?;
    let camera = settled(&page, NAME, page.ask(NAME, &change.asked.to_wire()).await?).await?;
    Ok(scenes.done(&page, camera, change.capture).await)
}

/// OHZI answers before its controller has moved the camera, and controls may glide on.
async fn settled(page: &Page, command: &str, first: Value) -> Result<Camera, Refusal> {
    let mut camera: Camera = typed(command, first)?;
    let started = Instant::now();
    for round in 0.. {
        // With no arguments, it reads the camera at the end of the next frame.
        let next = page.ask("set_camera", &Object::new()).await.and_then(|it| typed(command, it));
        let next: Camera = match next {
            Ok(next) => next,
            Err(refusal) => {
                camera.outcome.notes.push(format!("This may predate the move. {}", refusal.say));
                break;
            }
        };
        let is_still = (&next.position, &next.controller) == (&camera.position, &camera.controller);
        camera = Camera { outcome: camera.outcome, ..next };
        if is_still || round > 0 && started.elapsed() > SETTLING {
            camera.moving = (!is_still).then_some(true);
            break;
        }
    }
    Ok(camera)
}

impl Camera {
    /// Sorts the arguments into those that the camera shows and those that it does not.
    fn account_for(&mut self, asked: &Object) {
        let orbit = self.controller.as_ref().or(self.view.as_ref());
        let (mut changed, mut ignored) = (Vec::new(), Vec::new());
        for (field, wanted) in asked {
            let now = match field.as_str() {
                "position" => json!(self.position),
                "fov" => json!(self.fov),
                "azimuth" => Value::Null,
                _ => orbit.and_then(|orbit| orbit.get(field)).cloned().unwrap_or_default(),
            };
            if is_close(field, wanted, &now) {
                changed.push(field.clone());
                continue;
            }
            ignored.push(field.clone());
            self.outcome.notes.push(match now {
                Value::Null => format!("{field} does nothing to this camera."),
                _ if self.moving.is_some() => {
                    format!("{field} is {now}, and the app is moving it.")
                }
                _ => format!("{field} ended up at {now}: the app or its controls decide that."),
            });
        }
        self.outcome.changed = Some(changed);
        self.outcome.ignored = (!ignored.is_empty()).then_some(ignored);
    }
}

fn is_close(field: &str, wanted: &Value, now: &Value) -> bool {
    if let (Some(wanted), Some(now)) = (wanted.as_array(), now.as_array()) {
        return wanted.iter().zip(now).all(|(wanted, now)| is_close(field, wanted, now));
    }
    let Some((wanted, now)) = wanted.as_f64().zip(now.as_f64()) else { return false };
    match field {
        "tilt" | "orientation" => ((wanted - now + 180.0).rem_euclid(360.0) - 180.0).abs() < 0.1,
        _ => (wanted - now).abs() < 0.002 * wanted.abs().max(1.0),
    }
}

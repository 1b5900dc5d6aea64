//! How the scene is shown: render modes, views and debug helpers.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tools::{Call, Effect, Object, Refusal, Tool};

use super::{
    Answer, Change, Changed, Command, Nothing, Selector, Tools, objects::positive, typed, wire,
};
use crate::{Scenes, page::ModeChoices, refusals::bad_arguments};

pub fn declare(tools: &Tools) -> Vec<Tool> {
    vec![
        tools.tool(
            "list_render_modes",
            Effect::Read,
            "The ways in which the app can draw its scene, with their options.",
            list_render_modes,
        ),
        tools.tool(
            "set_render_mode",
            Effect::Tweak,
            "Changes how the scene is drawn: one of the app's pipelines, or with scene.js also \
             normals, wireframe, depth, and default to go back.",
            set_render_mode,
        ),
        tools.reading::<Nothing, Views>("list_views", "The app's views, and the current one."),
        tools.changing::<ViewChoice, Arrival>(
            "go_to_view",
            Effect::Tweak,
            "Goes to one of the app's views. `current` lags while a transition plays.",
        ),
        tools.changing::<Drawing, Drawn>(
            "debug_draw",
            Effect::Tweak,
            "Marks a place, a volume or an object with a shape or a label, which the audience sees \
             too. A bounding box does not follow its object.",
        ),
        tools.changing::<Clearing, Cleared>(
            "debug_clear",
            Effect::Tweak,
            "Removes one helper that debug_draw made, or all of them.",
        ),
    ]
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Modes {
    /// Each with `name`, `description` and `options`.
    modes: Vec<Object>,
    active: Option<String>,
}

async fn list_render_modes(scenes: Scenes, _: Call, _: Nothing) -> Result<Answer<Modes>, Refusal> {
    const NAME: &str = "list_render_modes";
    let page = scenes.page().await?;
    let modes = match page.ask(NAME, &Object::new()).await? {
        Value::Array(modes) => json!({ "modes": modes }),
        other => other,
    };
    Ok(Answer { result: typed(NAME, modes)?, page: page.id })
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ModeChoice {
    /// From list_render_modes, in any letter case.
    #[schemars(length(min = 1))]
    name: String,
    /// The mode's switches, by name.
    options: Option<BTreeMap<String, bool>>,
}

impl Command for ModeChoice {}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ActiveMode {
    active: Option<String>,
}

async fn set_render_mode(
    scenes: Scenes,
    call: Call,
    change: Change<ModeChoice>,
) -> Changed<ActiveMode> {
    const NAME: &str = "set_render_mode";
    let (page, asked) = (scenes.ready(&call, NAME, &change.asked).await?, change.asked.to_wire());
    let result = typed(NAME, page.ask(NAME, &asked).await?)?;
    if call.caller.is_operator() {
        *page.mode.lock() = ModeChoices { operators: Some(asked), is_an_agents: false };
    } else {
        page.mode.lock().is_an_agents = true;
    }
    Ok(scenes.done(&page, result, change.capture).await)
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Views {
    current: Option<String>,
    /// Each with `name`, `url` and `current`.
    views: Vec<Object>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ViewChoice {
    /// From list_views.
    #[schemars(length(min = 1))]
    name: String,
    /// Put the view's URL in the address bar.
    #[serde(default = "yes")]
    change_url: bool,
    /// Skip the transition.
    #[serde(default)]
    skip: bool,
}

fn yes() -> bool {
    true
}

impl Command for ViewChoice {}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Arrival {
    requested: Option<String>,
    current: Option<String>,
    change_url: Option<bool>,
    skip: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Shape {
    Cube,
    Sphere,
    Plane,
    MathSphere,
    BoundingBox,
    Label,
    SdfText,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Drawing {
    shape: Shape,
    /// A world position. The origin by default.
    position: Option<[f64; 3]>,
    /// A side, or a sphere's radius. 1 by default.
    size: Option<f64>,
    /// A CSS colour, or an integer such as 0xff0000.
    #[schemars(extend("x-any-scalar" = true))]
    color: Option<String>,
    /// For bounding_box.
    object: Option<Selector>,
    /// For label and sdf_text.
    #[schemars(length(min = 1, max = 200))]
    text: Option<String>,
    /// For sdf_text in OHZI: the URL of an msdf-atlas-gen `.json`.
    font: Option<String>,
}

impl Command for Drawing {
    fn check(&self) -> Result<(), Refusal> {
        match (&self.shape, &self.object, &self.text) {
            (Shape::BoundingBox, Some(object), _) => object.check(),
            (Shape::BoundingBox, None, _) => {
                Err(bad_arguments("A bounding box needs `object`.", "Pass its name or uuid there."))
            }
            (Shape::Label | Shape::SdfText, _, None) => {
                Err(bad_arguments("That shape needs `text`.", "Pass what it should say."))
            }
            _ => positive("size", self.size),
        }
    }

    fn to_wire(&self) -> Object {
        let mut fields = wire(json!(self));
        let integer = |text: &str| match text.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => text.parse().ok(),
        };
        if let Some(integer) = self.color.as_deref().and_then(integer) {
            fields["color"] = integer.into();
        }
        fields
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Drawn {
    /// For debug_clear.
    id: Option<String>,
    shape: Option<String>,
    /// How many there are now.
    helpers: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Clearing {
    /// From debug_draw. Without it, all are removed.
    id: Option<String>,
}

impl Command for Clearing {}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Cleared {
    removed: Option<Value>,
    /// How many are left.
    helpers: Option<u64>,
}

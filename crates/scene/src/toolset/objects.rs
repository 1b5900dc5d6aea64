//! The scene graph: its objects, their materials, and lights.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;
use tools::{Call, Effect, Need, Object, Refusal, Target, Tool, show_locked};

use super::{Change, Changed, Command, Selector, Tools, Vector, default_to, input::Space, typed};
use crate::{Scenes, refusals};

pub fn declare(tools: &Tools) -> Vec<Tool> {
    let set_object = tools.changing::<Placement, Detail>(
        "set_object",
        Effect::Edit,
        "Moves, turns, scales, shows or hides an object, and returns its state. Like every scene \
         change it is live only: a reload undoes it.",
    );
    let set_material = tools.tool(
        "set_material",
        Effect::Edit,
        "Changes an object's material, or all under it if it has none of its own. Every object \
         that shares the material changes too. With only `name` or `uuid`, it reads the values.",
        set_material,
    );
    let set_light = tools.changing::<Lighting, Light>(
        "set_light",
        Effect::Edit,
        "Changes a light's colour, strength, reach, cone, aim or shadow; set_object moves it. With \
         only `name` or `uuid`, it reads the values.",
    );
    vec![
        tools.reading::<Walk, Tree>(
            "inspect_scene",
            "The scene as a tree of names, uuids, types, transforms, materials and vertex counts. \
             Default values are left out, and whatever the limits cut off is reported.",
        ),
        tools.reading::<Selector, Detail>("get_object", "The state of one object."),
        tools.reading::<Pixel, Picked>(
            "scene_pick",
            "What is at a point of the canvas: its colour, and the visible objects there, nearest \
             first, each with the point that was hit.",
        ),
        set_object.needing(need),
        set_material.needing(need),
        set_light.needing(need),
    ]
}

/// A uuid decides which object changes, so beside one a name proves nothing.
fn need(arguments: &Object) -> Need {
    if arguments.keys().all(|key| ["uuid", "name", "capture"].contains(&key.as_str())) {
        return Need::Nothing;
    }
    let text = |key| arguments.get(key)?.as_str().filter(|text| !text.is_empty());
    let object = text("uuid").or_else(|| text("name"));
    object.map_or(Need::Naming, |object| Need::Targets(vec![Target::Object(object.into())]))
}

/// The rules of a show, unless they open this tool for every object.
fn limits(call: &Call, tool: &str) -> Option<Vec<String>> {
    let rules = call.rules().filter(|rules| !rules.names_tool(tool))?.texts();
    (!rules.iter().any(|rule| rule == "object:*")).then_some(rules)
}

/// A pattern that is meant for names, such as `c*`, fits other objects' uuids by chance.
pub fn refuse_unlisted_uuid(call: &Call, tool: &str, arguments: &Object) -> Result<(), Refusal> {
    let uuid = arguments.get("uuid").and_then(|uuid| uuid.as_str());
    match (uuid, limits(call, tool), need(arguments)) {
        (Some(uuid), Some(rules), Need::Targets(_))
            if !rules.contains(&format!("object:{uuid}")) =>
        {
            Err(show_locked("no rule has that whole uuid; call by name"))
        }
        _ => Ok(()),
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Walk {
    /// How many levels below the root.
    #[serde(default = "default_to::<4>")]
    #[schemars(range(min = 1, max = 20))]
    depth: u32,
    #[serde(default = "default_to::<200>")]
    #[schemars(range(min = 1, max = 2000))]
    max_nodes: u32,
    /// Keeps objects whose name or type contains this, in any case, and their ancestors.
    filter: Option<String>,
}

impl Command for Walk {}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Tree {
    root: Option<Object>,
    /// `total`, `meshes` and `returned`.
    counts: Object,
    truncated: bool,
    #[serde(default)]
    notes: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Outcome {
    pub changed: Option<Vec<String>>,
    /// What was asked for and did not last. `notes` says why.
    pub ignored: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(flatten)]
    more: Object,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Detail {
    uuid: String,
    name: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    /// Its name, or else its uuid.
    parent: Option<String>,
    children: Option<u64>,
    visible: Option<bool>,
    position: Option<Vector>,
    rotation: Option<Vector>,
    scale: Option<Vector>,
    material: Option<String>,
    vertices: Option<Number>,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Placement {
    #[serde(flatten)]
    object: Selector,
    /// Relative to the parent. Axes that are left out stay, here and in rotation and scale.
    #[schemars(length(max = 3))]
    position: Option<Vec<f64>>,
    /// Euler angles in radians.
    #[schemars(length(max = 3))]
    rotation: Option<Vec<f64>>,
    #[schemars(length(max = 3))]
    scale: Option<Vec<f64>>,
    visible: Option<bool>,
}

impl Command for Placement {
    fn check(&self) -> Result<(), Refusal> {
        self.object.check()
    }
}

/// `#rrggbb`, read with or without the sign and from three digits too.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
struct Hex(String);

impl TryFrom<String> for Hex {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let digits = text.trim().trim_start_matches('#').trim_start_matches("0x").to_lowercase();
        match (digits.len(), digits.bytes().all(|digit| digit.is_ascii_hexdigit())) {
            (6, true) => Ok(Self(format!("#{digits}"))),
            (3, true) => Self::try_from(digits.chars().flat_map(|it| [it, it]).collect::<String>()),
            _ => Err(format!("\"{text:.40}\" is not a hex colour such as #ff8800")),
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Paint {
    #[serde(flatten)]
    object: Selector,
    /// As `#rrggbb`.
    color: Option<Hex>,
    /// As `#rrggbb`.
    emissive: Option<Hex>,
    #[schemars(range(min = 0))]
    emissive_intensity: Option<f64>,
    #[schemars(range(min = 0, max = 1))]
    roughness: Option<f64>,
    #[schemars(range(min = 0, max = 1))]
    metalness: Option<f64>,
    /// Below 1, it turns `transparent` on.
    #[schemars(range(min = 0, max = 1))]
    opacity: Option<f64>,
    transparent: Option<bool>,
    wireframe: Option<bool>,
}

impl Command for Paint {
    fn check(&self) -> Result<(), Refusal> {
        self.object.check()
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Painted {
    target: Option<String>,
    meshes: Option<u64>,
    materials: Vec<Object>,
    /// Whether objects outside the target use one of the materials.
    shared: Option<bool>,
    #[serde(flatten)]
    outcome: Outcome,
}

impl Painted {
    fn is_shared(&self) -> bool {
        let users = |material: &Object| material.get("users").and_then(|users| users.as_u64());
        self.shared.unwrap_or_else(|| self.materials.iter().any(|it| users(it) > Some(1)))
    }
}

async fn set_material(scenes: Scenes, call: Call, change: Change<Paint>) -> Changed<Painted> {
    const NAME: &str = "set_material";
    let page = scenes.ready(&call, NAME, &change.asked).await?;
    let (arguments, selector) = (change.asked.to_wire(), change.asked.object.to_wire());
    if limits(&call, NAME).is_some() && arguments != selector {
        if typed::<Painted>(NAME, page.ask(NAME, &selector).await?)?.is_shared() {
            return Err(show_locked("other objects share that material"));
        }
        call.readmit()?;
    }
    let result = typed(NAME, page.ask(NAME, &arguments).await?)?;
    Ok(scenes.done(&page, result, change.capture).await)
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Lighting {
    #[serde(flatten)]
    object: Selector,
    /// As `#rrggbb`.
    color: Option<Hex>,
    /// A hemisphere light's lower colour, as `#rrggbb`.
    ground_color: Option<Hex>,
    #[schemars(range(min = 0))]
    intensity: Option<f64>,
    /// How far it reaches. 0 is without end.
    #[schemars(range(min = 0))]
    distance: Option<f64>,
    #[schemars(range(min = 0))]
    decay: Option<f64>,
    /// Half a spotlight's cone, in radians.
    #[schemars(range(min = 0, max = 1.571))]
    angle: Option<f64>,
    #[schemars(range(min = 0, max = 1))]
    penumbra: Option<f64>,
    /// The world position that a spot or directional light points at.
    target: Option<[f64; 3]>,
    cast_shadow: Option<bool>,
}

impl Command for Lighting {
    fn check(&self) -> Result<(), Refusal> {
        self.object.check()
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Light {
    uuid: String,
    name: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    color: Option<String>,
    intensity: Option<Number>,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Pixel {
    x: f64,
    y: f64,
    #[serde(default)]
    space: Space,
    /// The most objects to list.
    #[serde(default = "default_to::<3>")]
    #[schemars(range(min = 1, max = 50))]
    limit: u32,
}

impl Command for Pixel {}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Picked {
    color: Option<String>,
    hits: Vec<Object>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

pub fn positive(name: &str, value: Option<f64>) -> Result<(), Refusal> {
    match value {
        Some(value) if value <= 0.0 => {
            Err(refusals::bad_arguments(format!("`{name}` is {value}."), "Pass more than 0."))
        }
        _ => Ok(()),
    }
}

//! `hydra_reference`: the engine's own table of transforms, with our notes and the primer.

use std::collections::BTreeMap;
use std::time::Duration;

use engine::Function;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools::{Effect, Refusal};

use super::{Asker, Tools};
use crate::live::Hydra;
use crate::refusals;

const PRIMER: &str = include_str!("../../text/primer.md");
/// One line for each built-in transform: `name | description | example`.
const NOTES: &str = include_str!("../../text/transforms.txt");
const TYPES: [&str; 5] = ["src", "coord", "color", "combine", "combineCoord"];
const RESUME_PATIENCE: Duration = Duration::from_secs(3);

pub fn declare(tools: &mut Tools) {
    tools.add(
        "hydra_reference",
        Effect::Read,
        "Hydra's transforms, read from the engine, custom ones too. With no arguments: all names \
         by type, and a primer. With `name` or `type`: inputs, defaults and an example.",
        reference,
    );
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// One transform, such as `kaleid`.
    #[serde(default)]
    #[schemars(length(max = 200))]
    name: String,
    /// src, coord, color, combine or combineCoord.
    #[serde(default)]
    #[schemars(length(max = 200))]
    r#type: String,
}

#[derive(Default, Serialize, JsonSchema)]
struct Reference {
    /// Every name, by type.
    names: Option<BTreeMap<String, Vec<String>>>,
    primer: Option<&'static str>,
    function: Option<Described>,
    functions: Option<Vec<Described>>,
}

#[derive(Serialize, JsonSchema)]
struct Described {
    #[serde(flatten)]
    function: Function,
    description: Option<&'static str>,
    example: Option<&'static str>,
}

impl From<Function> for Described {
    fn from(function: Function) -> Self {
        let notes = NOTES.lines().find_map(|line| {
            let (name, notes) = line.split_once(" | ")?;
            (function.builtin && name == function.name).then(|| notes.split_once(" | "))?
        });
        let (description, example) = notes.unzip();
        Self { function, description, example }
    }
}

async fn reference(hydra: Hydra, _: Asker, arguments: Arguments) -> Result<Reference, Refusal> {
    hydra.wait_until_resumed(RESUME_PATIENCE).await;
    let functions = hydra.engine.functions().await.map_err(refusals::engine)?;
    match (arguments.name.trim().trim_matches(['.', '(', ')']), arguments.r#type.trim()) {
        ("", "") => {
            let mut names: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for function in functions {
                names.entry(function.r#type).or_default().push(function.name);
            }
            Ok(Reference { names: Some(names), primer: Some(PRIMER), ..Reference::default() })
        }
        ("", wanted) => {
            let Some(kind) = TYPES.into_iter().find(|kind| kind.eq_ignore_ascii_case(wanted))
            else {
                let hint = format!("Choose from: {}.", TYPES.join(", "));
                return Err(Refusal::new(
                    "unknown_type",
                    format!("`{wanted}` is not a type."),
                    hint,
                ));
            };
            let of_kind = functions.into_iter().filter(|it| it.r#type == kind).map(Described::from);
            Ok(Reference { functions: Some(of_kind.collect()), ..Reference::default() })
        }
        (name, _) => match functions.iter().find(|function| function.name == name) {
            Some(found) => {
                Ok(Reference { function: Some(found.clone().into()), ..Reference::default() })
            }
            None => Err(unknown(name, &functions)),
        },
    }
}

fn unknown(name: &str, functions: &[Function]) -> Refusal {
    let nearest = tools::nearest(name, functions.iter().map(|function| function.name.as_str()));
    let hint = match nearest {
        Some(nearest) => format!("Did you mean {nearest}?"),
        None => "Call it with no arguments for every name, and a primer on the rest.".into(),
    };
    Refusal::new("unknown_function", format!("There is no transform called `{name}`."), hint)
        .with("nearest", nearest)
}

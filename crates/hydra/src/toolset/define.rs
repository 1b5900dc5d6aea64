//! `hydra_define`: a custom transform, kept as a block that calls `setFunction`.

use piece::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tools::{Effect, Refusal};

use super::blocks::{needs_block, perform};
use super::{Asker, Tools, WriteResult};
use crate::intent::Intent;
use crate::live::Hydra;
use crate::refusals;
use crate::timing::At;

const BLOCK_PREFIX: &str = "define-";
const MAX_NAME_CHARS: usize = text::MAX_NAME_CHARS - BLOCK_PREFIX.len();

pub fn declare(tools: &mut Tools) {
    tools.add_needing(
        "hydra_define",
        Effect::Edit,
        "Adds or replaces a custom GLSL transform, compiled first and kept as the block \
         `define-NAME`. By type, the body gets and returns: src `_st` -> vec4; coord `_st` -> vec2; \
         color `_c0` -> vec4; combine `_c0`, `_c1` -> vec4; combineCoord `_st`, `_c0` -> vec2. \
         `time` and `resolution` are there too.",
        define,
        |arguments| needs_block(BLOCK_PREFIX, arguments),
    );
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// The name to call it by.
    name: String,
    /// Where in a chain it goes.
    r#type: Kind,
    /// The function's body in GLSL ES 1.00, ending in `return`.
    glsl: String,
    /// Its arguments, in order.
    #[serde(default)]
    #[schemars(length(max = 64))]
    inputs: Vec<Input>,
    /// Replace a person's definition. Only when they asked.
    #[serde(default)]
    take: bool,
    /// Wait for the next beat or bar (4 beats), or for the operator's cue.
    #[serde(default)]
    at: At,
    /// Also return the picture.
    #[serde(default)]
    look: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Kind {
    Src,
    Coord,
    Color,
    Combine,
    CombineCoord,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Input {
    /// Its name in the GLSL.
    name: String,
    /// Its GLSL type.
    #[serde(default)]
    r#type: InputKind,
    /// A number, or a list of numbers for a vector. Left out, it is zero.
    default: Option<Value>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum InputKind {
    #[default]
    Float,
    Vec2,
    Vec3,
    Vec4,
    #[serde(rename = "sampler2D")]
    Sampler2D,
}

async fn define(hydra: Hydra, asker: Asker, arguments: Arguments) -> WriteResult {
    let block = format!("{BLOCK_PREFIX}{}", identifier(&arguments.name)?);
    let code = code(&arguments)?;
    let functions = hydra.engine.functions().await.map_err(refusals::engine)?;
    if !arguments.take && functions.iter().any(|it| it.builtin && it.name == arguments.name.trim())
    {
        let say = format!(
            "{} is one of Hydra's own functions, and every block that uses it would change.",
            arguments.name
        );
        return Err(Refusal::new(
            "builtin",
            say,
            "Choose another name, or pass take=true if that is what the person asked for.",
        ));
    }
    let section = text::Section { name: block, code, first_line: 1 };
    let (writer, intent) =
        (asker.writer(arguments.take, true), Intent::Block { section, seconds: 0.0 });
    perform(&hydra, writer, intent, arguments.at, arguments.look).await
}

/// All of the caller's text goes in as JSON strings.
fn code(Arguments { name, r#type, glsl, inputs, .. }: &Arguments) -> Result<String, Refusal> {
    let mut declared = Vec::new();
    for input in inputs {
        let (name, default) = (identifier(&input.name)?, default_of(input)?);
        declared.push(json!({ "name": name, "type": input.r#type, "default": default }));
    }
    let lines: Vec<_> = glsl.lines().map(|line| format!("    {},", json!(line))).collect();
    Ok(format!(
        "setFunction({{\n  name: {},\n  type: {},\n  inputs: {},\n  glsl: [\n{}\n  ].join(\"\\n\"),\n}})",
        json!(name.trim()),
        json!(r#type),
        json!(declared),
        lines.join("\n"),
    ))
}

fn default_of(input: &Input) -> Result<Value, Refusal> {
    let given = match &input.default {
        Some(Value::String(text)) => Some(serde_json::from_str(text).unwrap_or(json!(text))),
        other => other.clone(),
    };
    let length = match input.r#type {
        InputKind::Sampler2D => return Ok(Value::Null),
        InputKind::Float => 1,
        InputKind::Vec2 => 2,
        InputKind::Vec3 => 3,
        InputKind::Vec4 => 4,
    };
    match given.unwrap_or(json!(0)) {
        number @ Value::Number(_) if length == 1 => Ok(number),
        number @ Value::Number(_) => Ok(vec![number; length].into()),
        Value::Array(list)
            if length > 1 && list.len() == length && list.iter().all(Value::is_number) =>
        {
            Ok(list.into())
        }
        _ => Err(Refusal::new(
            "bad_arguments",
            format!("The default of `{}` does not fit its type.", input.name),
            "Give a number, or for a vector one number for each component.",
        )),
    }
}

fn identifier(name: &str) -> Result<&str, Refusal> {
    let name = name.trim();
    let is_valid = name.len() <= MAX_NAME_CHARS
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_valid {
        return Ok(name);
    }
    let quoted: String = name.chars().take(MAX_NAME_CHARS + 1).collect();
    Err(Refusal::new(
        "bad_name",
        format!("{quoted:?} cannot be a name in GLSL."),
        format!(
            "Use up to {MAX_NAME_CHARS} ASCII letters, digits and `_`, starting with a letter."
        ),
    ))
}

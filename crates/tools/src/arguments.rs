//! Brings arguments, as clients really send them, into the shape that a tool's schema states.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Object, Refusal, nearest, schema};

/// Parses strings where the schema wants something else, treats null as absent, and enforces
/// names, choices and limits.
pub fn conform(schema: &Object, given: Value) -> Result<Object, Refusal> {
    let given = if is_absent(schema, &given) { Object::new().into() } else { given };
    match conform_value(schema, given, "")? {
        Value::Object(arguments) => Ok(arguments),
        other => Err(wrong_kind("", "object", &other)),
    }
}

pub fn typed<A: DeserializeOwned>(arguments: Object) -> Result<A, Refusal> {
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| {
        let say = format!("`{}` is not valid: {}.", error.path(), error.inner());
        bad(say, "Correct it and call again.")
    })
}

fn conform_value(schema: &Object, value: Value, path: &str) -> Result<Value, Refusal> {
    let Some(kind) = schema::kind(schema) else { return Ok(value) };
    let value = match value {
        Value::String(text) if kind != "string" => parse(text),
        // Some clients refuse an argument with no type, so one of any scalar is declared as text.
        Value::Number(_) | Value::Bool(_) if schema.contains_key("x-any-scalar") => {
            value.to_string().into()
        }
        other => other,
    };
    match (kind, value) {
        ("object", Value::Object(fields)) => conform_object(schema, fields, path).map(Value::from),
        ("array", Value::Array(values)) => {
            within(schema, ["minItems", "maxItems"], values.len() as f64, path, " items")?;
            let Some(item) = schema::items(schema) else { return Ok(values.into()) };
            let conform = |(index, value)| conform_value(item, value, &format!("{path}[{index}]"));
            values.into_iter().enumerate().map(conform).collect()
        }
        ("string", Value::String(text)) => {
            let length = text.chars().count() as f64;
            within(schema, ["minLength", "maxLength"], length, path, " characters")?;
            choose(schema, text, path)
        }
        ("number" | "integer", Value::Number(number)) => {
            let real = number.as_f64().unwrap_or_default();
            within(schema, ["minimum", "maximum"], real, path, "")?;
            match kind {
                "integer" if real.fract() != 0.0 => Err(wrong_kind(path, kind, &number.into())),
                "integer" if number.is_f64() => Ok((real as i64).into()),
                _ => Ok(number.into()),
            }
        }
        ("boolean", value @ Value::Bool(_)) => Ok(value),
        (_, other) => Err(wrong_kind(path, kind, &other)),
    }
}

fn parse(text: String) -> Value {
    match text.trim() {
        "True" | "TRUE" => true.into(),
        "False" | "FALSE" => false.into(),
        trimmed => serde_json::from_str(trimmed).unwrap_or(Value::String(text)),
    }
}

fn is_absent(schema: &Object, value: &Value) -> bool {
    let wants_no_text = schema::kind(schema).is_some_and(|kind| kind != "string");
    value.is_null() || wants_no_text && matches!(value.as_str().map(str::trim), Some("" | "null"))
}

fn conform_object(schema: &Object, given: Object, path: &str) -> Result<Object, Refusal> {
    let Some(declared) = schema::properties(schema) else { return Ok(given) };
    let is_open = schema.get("additionalProperties").is_some_and(|other| other != false);
    let path_to = |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
    let mut fields = Object::new();
    for (name, value) in given {
        let value = match declared.get(&name).and_then(Value::as_object) {
            Some(property) if is_absent(property, &value) => continue,
            Some(property) => conform_value(property, value, &path_to(&name))?,
            None if is_open => value,
            None => return Err(unknown(&path_to(&name), &name, declared)),
        };
        fields.insert(name, value);
    }
    match schema::required(schema).find(|name| !fields.contains_key(*name)) {
        Some(missing) => Err(bad(format!("`{}` is missing.", path_to(missing)), takes(declared))),
        None => Ok(fields),
    }
}

fn unknown(path: &str, name: &str, declared: &Object) -> Refusal {
    let meant = nearest(name, declared.keys().map(String::as_str));
    let hint = meant.map_or_else(|| takes(declared), |meant| format!("Did you mean `{meant}`?"));
    bad(format!("There is no argument `{}`.", shortened(path)), hint).with("nearest", meant)
}

fn takes(declared: &Object) -> String {
    let names: Vec<_> = declared.keys().map(String::as_str).collect();
    match names.as_slice() {
        [] => "It takes no arguments.".into(),
        names => format!("It takes: {}.", names.join(", ")),
    }
}

fn choose(schema: &Object, text: String, path: &str) -> Result<Value, Refusal> {
    let Some(Value::Array(choices)) = schema.get("enum") else { return Ok(text.into()) };
    let choices: Vec<&str> = choices.iter().filter_map(Value::as_str).collect();
    if let Some(choice) = choices.iter().find(|choice| choice.eq_ignore_ascii_case(text.trim())) {
        return Ok((*choice).into());
    }
    let say = format!("`{path}` cannot be {}.", shortened(&format!("{text:?}")));
    let meant = nearest(&text, choices.iter().copied());
    Err(bad(say, format!("Choose from: {}.", choices.join(", "))).with("nearest", meant))
}

fn within(
    schema: &Object,
    keywords: [&str; 2],
    amount: f64,
    path: &str,
    unit: &str,
) -> Result<(), Refusal> {
    let (bound, limit) = match keywords.map(|keyword| schema.get(keyword)?.as_f64()) {
        [Some(least), _] if amount < least => ("least", least),
        [_, Some(most)] if amount > most => ("most", most),
        _ => return Ok(()),
    };
    let amount = shortened(&amount.to_string());
    let say = format!("`{path}` is {amount}{unit}, and the {bound} allowed is {limit}.");
    Err(bad(say, format!("Call again with at {bound} {limit}{unit}.")))
}

fn wrong_kind(path: &str, kind: &str, value: &Value) -> Refusal {
    let wanted = match kind {
        "object" => "a JSON object",
        "array" => "a JSON array",
        "integer" => "a whole number",
        "number" => "a number",
        "boolean" => "true or false",
        _ => "a string",
    };
    let subject = if path.is_empty() { "The arguments".into() } else { format!("`{path}`") };
    let say = format!("{subject} must be {wanted}, not {}.", shortened(&value.to_string()));
    bad(say, format!("Call again with {wanted}."))
}

/// Keeps a refusal short, whatever it quotes.
pub fn shortened(text: &str) -> String {
    const MAX_CHARS: usize = 80;
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

fn bad(say: String, hint: impl Into<String>) -> Refusal {
    Refusal::new("bad_arguments", say, hint)
}

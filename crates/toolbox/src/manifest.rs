//! What a tool says of itself: its name, description, argument schema and grants.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tools::Object;

use crate::hosts::Host;

const FORMAT: u32 = 1;
/// Clients put their own prefix before a name, and providers allow 64 characters in all.
const MAX_NAME_BYTES: usize = 40;
const MAX_DESCRIPTION_CHARS: usize = 1024;
const MAX_SCHEMA_BYTES: usize = 16_384;
const MAX_SCHEMA_DEPTH: usize = 6;
const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];

pub fn check_name(name: &str) -> Result<(), String> {
    let is_plain = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'));
    let is_device = matches!(name, "con" | "prn" | "aux" | "nul")
        || matches!(
            name.as_bytes(),
            [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9']
        );
    if !is_plain || name.len() > MAX_NAME_BYTES {
        Err(format!(
            "A tool's name starts with a letter, and has up to {MAX_NAME_BYTES} of a to z, digits, \
             _ and -."
        ))
    } else if is_device {
        Err(format!("Windows allows no file called {name}."))
    } else {
        Ok(())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    /// What `fetch` may reach.
    pub hosts: Vec<Host>,
    /// What `deck.call` may call: names, which may end in `*`.
    pub tools: Vec<String>,
}

impl Grants {
    pub fn allows_tool(&self, name: &str) -> bool {
        let allows =
            |it: &String| it.strip_suffix('*').map_or(it == name, |it| name.starts_with(it));
        self.tools.iter().any(allows)
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.tools.iter().all(|tool| self.allows_tool(tool))
            && other.hosts.iter().all(|host| self.hosts.iter().any(|own| own.covers(host)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Manifest {
    format: u32,
    /// Empty if the module has none.
    pub description: String,
    pub schema: Object,
    pub grants: Grants,
}

impl Manifest {
    /// `exports` are the module's, but for `run`. An error is a sentence.
    pub fn read(exports: Value) -> Result<Self, String> {
        if let Some(format) = exports["format"].as_u64().filter(|it| *it > FORMAT.into()) {
            return Err(format!("It has format {format}, and this release reads format {FORMAT}."));
        }
        let mut manifest: Self = serde_path_to_error::deserialize(exports).map_err(|error| {
            format!("The export `{}` is not valid: {}.", error.path(), error.inner())
        })?;
        if manifest.description.chars().count() > MAX_DESCRIPTION_CHARS {
            return Err(format!("The description is over {MAX_DESCRIPTION_CHARS} characters."));
        }
        if json!(manifest.schema).to_string().len() > MAX_SCHEMA_BYTES {
            return Err(format!("The schema is over {MAX_SCHEMA_BYTES} bytes."));
        }
        let schema = &mut manifest.schema;
        if !schema.contains_key("properties") {
            schema.insert("properties".into(), json!({}));
            schema.entry("additionalProperties").or_insert(true.into());
        }
        if schema.entry("type").or_insert("object".into()) != "object" {
            return Err(r#"`schema.type` must be "object"."#.into());
        }
        check_schema(schema, "schema", 0)?;
        Ok(manifest)
    }

    pub fn with_defaults(&self, arguments: Object) -> Value {
        let mut arguments = arguments.into();
        fill_defaults(&self.schema, &mut arguments);
        arguments
    }
}

fn fill_defaults(schema: &Object, value: &mut Value) {
    let part = |keyword| schema.get(keyword).and_then(Value::as_object);
    match (value, part("properties"), part("items")) {
        (Value::Object(fields), Some(properties), _) => {
            for (name, property) in properties {
                if let Some(default) = property.get("default") {
                    fields.entry(name).or_insert_with(|| default.clone());
                }
                if let Some((property, field)) = property.as_object().zip(fields.get_mut(name)) {
                    fill_defaults(property, field);
                }
            }
        }
        (Value::Array(all), _, Some(item)) => all.iter_mut().for_each(|it| fill_defaults(item, it)),
        _ => {}
    }
}

/// One schema that a provider dislikes fails every request of a client that lists it. So only what
/// all of them take, and the gate enforces, is let in.
fn check_schema(schema: &mut Object, path: &str, depth: usize) -> Result<(), String> {
    if depth > MAX_SCHEMA_DEPTH {
        return Err(format!("`{path}` is nested more than {MAX_SCHEMA_DEPTH} deep."));
    }
    let kind = TYPES.into_iter().find(|kind| schema.get("type").is_some_and(|it| it == kind));
    let kind = kind.ok_or_else(|| format!("`{path}.type` must be one of {}.", TYPES.join(", ")))?;
    if kind == "array" && !schema.contains_key("items") {
        return Err(format!("`{path}` is an array, so it needs `items`."));
    }
    schema.retain(|key, _| !matches!(key.as_str(), "$schema" | "title" | "format" | "examples"));
    // As in a call, null stands for no value.
    schema.retain(|key, value| key != "default" || !value.is_null());
    let declared = schema.get("properties").cloned().unwrap_or_default();
    for (keyword, value) in &mut *schema {
        let path = format!("{path}.{keyword}");
        let is_list_of = |test: &dyn Fn(&str) -> bool| {
            value.as_array().is_some_and(|all| all.iter().all(|it| it.as_str().is_some_and(test)))
        };
        let (is_right, wanted) = match (keyword.as_str(), kind) {
            ("type" | "default", _) => continue,
            ("description", _) => (value.is_string(), "text"),
            ("minimum" | "maximum", "number" | "integer") => (value.is_number(), "a number"),
            ("minLength" | "maxLength", "string") | ("minItems" | "maxItems", "array") => {
                (value.is_u64(), "a whole number")
            }
            ("enum", "string") => (is_list_of(&|_| true) && *value != json!([]), "a list of texts"),
            ("required", "object") => {
                (is_list_of(&|name| declared.get(name).is_some()), "a list of its properties")
            }
            ("additionalProperties", "object") => (value.is_boolean(), "true or false"),
            ("items", "array") => {
                check_schema(object(value, &path)?, &path, depth + 1)?;
                continue;
            }
            ("properties", "object") => {
                check_properties(object(value, &path)?, &path, depth)?;
                continue;
            }
            _ => {
                return Err(format!(
                    "`{path}` is not supported for the type {kind}; check that in `run`."
                ));
            }
        };
        if !is_right {
            return Err(format!("`{path}` must be {wanted}."));
        }
    }
    check_default(schema, path)
}

/// `run` gets a default as it is, so it must be a value that the gate would pass on unchanged.
fn check_default(schema: &Object, path: &str) -> Result<(), String> {
    let Some(default) = schema.get("default") else { return Ok(()) };
    let holder = Object::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), json!({ "default": schema })),
    ]);
    let why = match tools::conform(&holder, json!({ "default": default })) {
        Ok(passed) if passed.get("default") == Some(default) => return Ok(()),
        Ok(passed) => {
            passed.get("default").map_or("Leave it out.".into(), |it| format!("Write {it}."))
        }
        Err(refusal) => refusal.say,
    };
    Err(format!("`{path}.default` does not fit its schema. {why}"))
}

fn check_properties(properties: &mut Object, path: &str, depth: usize) -> Result<(), String> {
    for (name, property) in properties {
        let path = format!("{path}.{name}");
        let is_plain = name.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-.".contains(&c));
        if !is_plain || !(1..=64).contains(&name.len()) {
            return Err(format!("`{path}` must be named with up to 64 of a to z, digits and _."));
        }
        check_schema(object(property, &path)?, &path, depth + 1)?;
    }
    Ok(())
}

fn object<'a>(value: &'a mut Value, path: &str) -> Result<&'a mut Object, String> {
    value.as_object_mut().ok_or_else(|| format!("`{path}` must be an object."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_what_is_wrong_with_a_schema() {
        for (property, fault) in [
            (json!({ "type": "str" }), "`schema.properties.a.type` must be one of"),
            (json!({ "type": ["string", "null"] }), "`schema.properties.a.type` must be one of"),
            (json!({ "type": "array" }), "needs `items`"),
            (json!({ "type": "string", "required": true }), "a.required` is not supported"),
            (json!({ "type": "object", "required": ["b"] }), "must be a list of its properties"),
            (json!({ "type": "number", "minimum": "0" }), "must be a number"),
            (json!("string"), "must be an object"),
            (
                json!({ "type": "number", "default": "4" }),
                "a.default` does not fit its schema. Write 4.",
            ),
            (json!({ "type": "string", "default": 4 }), "must be a string, not 4"),
            (json!({ "type": "integer", "maximum": 3, "default": 4 }), "most allowed is 3"),
            (json!({ "type": "string", "enum": ["x"], "default": "y" }), "cannot be \"y\""),
            (
                json!({ "type": "array", "items": { "type": "boolean" }, "default": [1] }),
                "true or false",
            ),
        ] {
            let read = Manifest::read(json!({ "schema": { "properties": { "a": property } } }));
            assert!(read.as_ref().unwrap_err().contains(fault), "{read:?}");
        }
    }

    #[test]
    fn fills_defaults_in_at_every_depth() {
        let step = json!({ "type": "object", "properties": {
            "bars": { "type": "integer", "default": 4 },
            "name": { "type": "string", "default": null },
        } });
        let schema = json!({ "properties": { "steps": { "type": "array", "items": step } } });
        let given = Object::from_iter([("steps".into(), json!([{}, { "bars": 1 }]))]);
        let filled = Manifest::read(json!({ "schema": schema })).unwrap().with_defaults(given);
        assert_eq!(filled, json!({ "steps": [{ "bars": 4 }, { "bars": 1 }] }));
    }

    #[test]
    fn grants_cover_only_what_they_name() {
        let grants = |tools: &[&str]| Grants {
            tools: tools.iter().map(|it| (*it).into()).collect(),
            hosts: Vec::new(),
        };
        assert!(grants(&["hydra_*"]).covers(&grants(&["hydra_look", "hydra_k*"])));
        assert!(!grants(&["hydra_look"]).covers(&grants(&["hydra_look*"])));
        assert!(!grants(&["hydra_*"]).covers(&grants(&["*"])));
    }
}

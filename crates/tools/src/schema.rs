//! JSON schemas plain enough for every MCP client: an object at the root, one type for each
//! value, and no references or unions.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Value, json};

use crate::Object;

pub fn of_arguments<T: JsonSchema>() -> Object {
    generate::<T>(SchemaSettings::draft07().for_deserialize())
}

pub fn of_result<T: JsonSchema>() -> Object {
    let mut schema = generate::<T>(SchemaSettings::draft07().for_serialize());
    let mut all = Object::from_iter([("ok".into(), json!({ "type": "boolean" }))]);
    all.extend(properties(&schema).cloned().unwrap_or_default());
    schema.insert("properties".into(), all.into());
    schema
}

fn generate<T: JsonSchema>(mut settings: SchemaSettings) -> Object {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let generated = settings.into_generator().into_root_schema_for::<T>().to_value();
    let mut schema = plain(generated).schema;
    schema.shift_remove("description");
    schema.insert("type".into(), "object".into());
    schema.entry("properties").or_insert_with(|| json!({}));
    schema
}

pub fn properties(schema: &Object) -> Option<&Object> {
    schema.get("properties")?.as_object()
}

pub fn items(schema: &Object) -> Option<&Object> {
    schema.get("items")?.as_object()
}

pub fn kind(schema: &Object) -> Option<&str> {
    schema.get("type")?.as_str()
}

pub fn required(schema: &Object) -> impl Iterator<Item = &str> {
    schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

struct Plain {
    schema: Object,
    /// The original allowed null, which the plain schema expresses as "may be absent".
    nullable: bool,
}

fn plain(schema: Value) -> Plain {
    let Value::Object(mut schema) = schema else {
        return Plain { schema: Object::new(), nullable: true };
    };
    let mut nullable = false;
    for keyword in ["title", "format", "$ref", "definitions", "$defs"] {
        schema.shift_remove(keyword);
    }
    if schema.get("default").is_some_and(Value::is_null) {
        schema.shift_remove("default");
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    if let Some(only) = schema.shift_remove("const") {
        schema.insert("enum".into(), json!([only]));
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(Value::Array(mut kinds)) = schema.get("type").cloned() {
        nullable = kinds.contains(&"null".into());
        kinds.retain(|kind| kind != "null");
        match kinds.as_slice() {
            [only] => schema.insert("type".into(), only.clone()),
            _ => schema.shift_remove("type"),
        };
    }
    make_children_plain(&mut schema);
    for keyword in ["oneOf", "anyOf", "allOf"] {
        if let Some(Value::Array(mut variants)) = schema.shift_remove(keyword) {
            let count = variants.len();
            variants.retain(|variant| variant["type"] != "null");
            nullable |= variants.len() < count;
            let variants = variants.into_iter().map(|variant| plain(variant).schema).collect();
            absorb(&mut schema, unite(variants));
        }
    }
    Plain { schema, nullable }
}

fn make_children_plain(schema: &mut Object) {
    if let Some(item) = schema.get_mut("items") {
        *item = plain(item.take()).schema.into();
    }
    if let Some(other @ Value::Object(_)) = schema.get_mut("additionalProperties") {
        *other = plain(other.take()).schema.into();
    }
    let mut optional = Vec::new();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for (name, property) in properties {
            let Plain { schema, nullable } = plain(property.take());
            *property = schema.into();
            if nullable {
                optional.push(Value::from(name.as_str()));
            }
        }
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| !optional.contains(name));
        if required.is_empty() {
            schema.shift_remove("required");
        }
    }
}

/// One schema that allows all that any variant allows.
fn unite(mut variants: Vec<Object>) -> Object {
    if variants.len() == 1 {
        return variants.remove(0);
    }
    let mut united = Object::new();
    let Some(shared) = variants.first().and_then(kind) else { return united };
    if variants.iter().any(|variant| kind(variant) != Some(shared)) {
        return united;
    }
    united.insert("type".into(), shared.into());
    let choices: Option<Vec<&Vec<Value>>> =
        variants.iter().map(|variant| variant.get("enum")?.as_array()).collect();
    if let Some(choices) = choices {
        united.insert("enum".into(), choices.into_iter().flatten().cloned().collect());
    }
    // A flattened enum adds fields, whose types may differ between its variants.
    let mut fields = Object::new();
    for (name, field) in variants.iter().filter_map(properties).flatten() {
        let known = fields.entry(name).or_insert_with(|| field.clone());
        if known != field {
            let both = [&*known, field].into_iter().filter_map(Value::as_object).cloned();
            *known = unite(both.collect()).into();
        }
    }
    if !fields.is_empty() {
        united.insert("properties".into(), fields.into());
    }
    united
}

fn absorb(schema: &mut Object, other: Object) {
    for (keyword, value) in other {
        match (schema.get_mut(&keyword), value) {
            (Some(Value::Object(own)), Value::Object(more)) if keyword == "properties" => {
                own.extend(more);
            }
            (Some(_), _) => {}
            (None, value) => drop(schema.insert(keyword, value)),
        }
    }
}

/// Leaves out the declared fields that are null, since a plain schema has no null.
pub fn drop_nulls(schema: &Object, fields: &mut Object) {
    fn descend(schema: &Object, value: &mut Value) {
        match (value, items(schema)) {
            (Value::Object(fields), _) => drop_nulls(schema, fields),
            (Value::Array(values), Some(item)) => values.iter_mut().for_each(|v| descend(item, v)),
            _ => {}
        }
    }
    let Some(declared) = properties(schema) else { return };
    fields.retain(|name, value| match declared.get(name).and_then(Value::as_object) {
        Some(property) => {
            descend(property, value);
            !value.is_null()
        }
        None => true,
    });
}

//! The tools' reference page, written from their declarations.

use serde_json::Value;

use crate::{Object, Spec, schema};

/// Markdown.
pub fn reference_page(specs: &[Spec]) -> String {
    let mut page = String::from(
        "# Tools\n\n\
         Generated from the tools' declarations by `hydra-deck tools --markdown`. [The API](api.md) \
         says how to call them, and what a refusal looks like. The `touchdesigner` tools also take \
         [`response_format` and `detail`](touchdesigner.md#compact-results).\n",
    );
    for spec in specs.iter().filter(|spec| !spec.is_written) {
        page += &format!("\n## {}\n\n{}\n\n", spec.name, spec.description);
        page += &format!("Toolset `{}`, effect `{}`.\n\n", spec.toolset.name(), spec.effect.name());
        let mut arguments = spec.arguments.clone();
        if let Some(Value::Object(all)) = arguments.get_mut("properties") {
            *all = spec.without_shaping(std::mem::take(all));
        }
        let rows = argument_rows(&arguments, "");
        if !rows.is_empty() {
            page += "| Argument | Type | Default | Meaning |\n|---|---|---|---|\n";
            page += &(rows + "\n");
        }
        let fields = schema::properties(&spec.result).into_iter().flat_map(Object::keys);
        let fields: Vec<_> = fields.map(|name| format!("`{name}`")).collect();
        let pictures = if spec.may_have_pictures { " It can carry a picture." } else { "" };
        page += &format!("The result has {}.{pictures}\n", fields.join(", "));
        if let Some(uri) = &spec.resource {
            page += &format!("MCP also offers it as the resource `{uri}`.\n");
        }
    }
    page
}

fn argument_rows(parent: &Object, prefix: &str) -> String {
    let mut rows = String::new();
    for (name, property) in schema::properties(parent).into_iter().flatten() {
        let Some(property) = property.as_object() else { continue };
        let default = match property.get("default") {
            Some(value) => format!("`{value}`"),
            None if schema::required(parent).any(|needed| needed == name) => "required".into(),
            None => String::new(),
        };
        let meaning = property.get("description").and_then(Value::as_str).unwrap_or_default();
        let meaning = meaning.replace('|', "\\|");
        rows += &format!("| `{prefix}{name}` | {} | {default} | {meaning} |\n", type_of(property));
        rows += &match schema::items(property) {
            Some(item) => argument_rows(item, &format!("{prefix}{name}[].")),
            None => argument_rows(property, &format!("{prefix}{name}.")),
        };
    }
    rows
}

fn type_of(property: &Object) -> String {
    if let Some(Value::Array(choices)) = property.get("enum") {
        let choices = choices.iter().filter_map(Value::as_str).map(|choice| format!("`{choice}`"));
        return choices.collect::<Vec<_>>().join(", ");
    }
    if let Some(item) = schema::items(property) {
        return format!("array of {}", type_of(item));
    }
    if property.contains_key("x-any-scalar") {
        return "string, number or boolean".into();
    }
    let kind = schema::kind(property).unwrap_or("any");
    match ["minimum", "maximum"].map(|keyword| property.get(keyword)?.as_f64()) {
        [Some(least), Some(most)] => format!("{kind}, {least} to {most}"),
        _ => kind.into(),
    }
}

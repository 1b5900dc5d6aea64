//! Edits another program's settings file, keeping its other keys, comments and layout.

use anyhow::{Context, Result};
use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};
use tools::Object;

#[derive(Clone, Copy)]
pub enum Format {
    /// With or without comments.
    Json,
    Toml,
}

impl Format {
    /// Sets what `patch` has, descending into objects, and leaves all else alone.
    pub fn merge(self, text: &str, patch: &Object) -> Result<String> {
        match self {
            Self::Json => {
                let root = CstRootNode::parse(text, &ParseOptions::default())?;
                merge_json(&root.object_value_or_create().context("it is not an object")?, patch)?;
                Ok(root.to_string())
            }
            Self::Toml => {
                let mut document: DocumentMut = text.parse()?;
                merge_toml(document.as_table_mut(), patch)?;
                // toml_edit ends every line with LF.
                let merged = document.to_string();
                let is_crlf = text.contains("\r\n");
                Ok(if is_crlf {
                    merged.replace("\r\n", "\n").replace('\n', "\r\n")
                } else {
                    merged
                })
            }
        }
    }

    /// The file's objects, arrays and strings; null if it cannot be read.
    pub fn read(self, text: &str) -> Value {
        match self {
            Self::Json => CstRootNode::parse(text, &ParseOptions::default())
                .ok()
                .and_then(|root| root.to_serde_value()),
            Self::Toml => {
                text.parse().ok().map(|document: DocumentMut| from_toml(document.as_item()))
            }
        }
        .unwrap_or_default()
    }
}

fn merge_json(target: &CstObject, patch: &Object) -> Result<()> {
    for (key, value) in patch {
        match (target.get(key), value) {
            (None, _) => drop(target.append(key, to_json(value))),
            (Some(old), Value::Object(inner)) => {
                let object =
                    old.object_value().with_context(|| format!("{key:?} is not an object"))?;
                merge_json(&object, inner)?;
            }
            (Some(old), _) if old.to_serde_value().as_ref() == Some(value) => {}
            (Some(old), _) => old.set_value(to_json(value)),
        }
    }
    Ok(())
}

/// Entries hold only objects, arrays and strings.
fn to_json(value: &Value) -> CstInputValue {
    match value {
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, v)| (key.clone(), to_json(v))).collect())
        }
        Value::Array(values) => CstInputValue::Array(values.iter().map(to_json).collect()),
        other => CstInputValue::String(other.as_str().unwrap_or_default().into()),
    }
}

fn merge_toml(target: &mut dyn TableLike, patch: &Object) -> Result<()> {
    for (key, value) in patch {
        if let Value::Object(inner) = value {
            if !target.contains_key(key) {
                let mut table = Table::new();
                table.set_implicit(true);
                target.insert(key, Item::Table(table));
            }
            let table = target.get_mut(key).and_then(Item::as_table_like_mut);
            merge_toml(table.with_context(|| format!("{key:?} is not a table"))?, inner)?;
            continue;
        }
        let mut new = to_toml(value);
        match target.get_mut(key) {
            Some(old) if from_toml(old) == *value => {}
            Some(Item::Value(old)) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            _ => drop(target.insert(key, Item::Value(new))),
        }
    }
    Ok(())
}

fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(values) => values.iter().map(to_toml).collect(),
        other => other.as_str().unwrap_or_default().into(),
    }
}

fn from_toml(item: &Item) -> Value {
    if let Some(table) = item.as_table_like() {
        table.iter().map(|(key, item)| (key, from_toml(item))).collect()
    } else if let Some(values) = item.as_array() {
        values.iter().map(toml_edit::Value::as_str).collect()
    } else {
        item.as_str().into()
    }
}

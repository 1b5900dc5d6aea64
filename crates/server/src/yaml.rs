//! JSON as short YAML that parsers of 1.1 and of 1.2 both read back as the same data. Libraries
//! write one version, in which TouchDesigner's `on`, `off` and `y` may go unquoted.

use std::fmt::Write;

use serde_json::Value;
use tools::Object;

/// Parsers find an unmarked key only within 1,024 characters.
const MAX_PLAIN_KEY: usize = 1000;
const RESERVED: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];

pub fn write(fields: &Object) -> String {
    let mut out = String::new();
    if fields.is_empty() {
        out += "{}\n";
    }
    for (key, value) in fields {
        write_key(&mut out, key, "\n");
        match value {
            // A list of records is easier to read with one on each line.
            Value::Array(items) if items.iter().any(|it| it.is_object() || it.is_array()) => {
                for item in items {
                    out += "\n- ";
                    write_flow(&mut out, item);
                }
            }
            _ => {
                out.push(' ');
                write_flow(&mut out, value);
            }
        }
        out.push('\n');
    }
    out
}

fn write_key(out: &mut String, key: &str, after_long_key: &str) {
    let start = out.len();
    write_text(out, key);
    if out.len() - start > MAX_PLAIN_KEY {
        out.insert_str(start, "? ");
        *out += after_long_key;
    }
    out.push(':');
}

fn write_flow(out: &mut String, value: &Value) {
    match value {
        Value::String(text) => write_text(out, text),
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                *out += if index > 0 { ", " } else { "" };
                write_flow(out, item);
            }
            out.push(']');
        }
        Value::Object(fields) => {
            out.push('{');
            for (index, (key, item)) in fields.iter().enumerate() {
                *out += if index > 0 { ", " } else { "" };
                write_key(out, key, " ");
                out.push(' ');
                write_flow(out, item);
            }
            out.push('}');
        }
        Value::Number(number) => match number.to_string().split_once('e') {
            // YAML 1.1 wants a point, and a sign on the exponent.
            Some((digits, exponent)) => {
                let point = if digits.contains('.') { "" } else { ".0" };
                let sign = if exponent.starts_with(['-', '+']) { "" } else { "+" };
                *out += &format!("{digits}{point}e{sign}{exponent}");
            }
            None => *out += &number.to_string(),
        },
        Value::Null | Value::Bool(_) => *out += &value.to_string(),
    }
}

fn write_text(out: &mut String, text: &str) {
    let is_plain = text.starts_with(|first: char| first.is_alphabetic() || first == '/')
        && text.chars().all(|letter| letter.is_alphanumeric() || " /._-()".contains(letter))
        && !text.ends_with(' ')
        && !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_plain {
        return *out += text;
    }
    out.push('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => out.extend(['\\', letter]),
            '\n' => *out += "\\n",
            '\0'..' ' | '\x7f'..='\u{a0}' | '\u{2028}' | '\u{2029}' | '\u{feff}'..='\u{ffff}' => {
                let _ = write!(out, "\\u{:04x}", u32::from(letter));
            }
            _ => out.push(letter),
        }
    }
    out.push('"');
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::{Value, json};

    use super::write;

    #[test]
    fn quotes_what_yaml_1_1_would_misread() {
        let data = json!({
            "y": "off", "at": "12:30", "tiny": 1e-7, "path": "/a/b é",
            "nodes": [{"name": "No", "size": [1, 2.0]}], "none": [],
        });
        assert_eq!(
            write(data.as_object().unwrap()),
            "\"y\": \"off\"\nat: \"12:30\"\ntiny: 1.0e-7\npath: /a/b é\n\
             nodes:\n- {name: \"No\", size: [1, 2.0]}\nnone: []\n"
        );
    }

    fn text() -> impl Strategy<Value = String> {
        prop_oneof![
            10 => "[a-c/ :#,.?'\"\\\\\n\t\\[\\]{}0-9_~&*!|>%@`=-]{0,6}",
            10 => "(?s).{0,5}",
            5 => "true|Null|inf|nan|1e3|0x1F|---|<<",
            1 => "k{1100}",
        ]
    }

    fn value() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<i64>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            text().prop_map(Value::from),
        ];
        leaf.prop_recursive(3, 20, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000, rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default()
        })]

        #[test]
        fn parses_back_to_the_same_data(fields in prop::collection::vec((text(), value()), 0..4)) {
            let fields = fields.into_iter().collect();
            let yaml = write(&fields);
            prop_assert_eq!(serde_yaml_ng::from_str::<Value>(&yaml).ok(), Some(fields.into()), "{}", yaml);
        }
    }
}

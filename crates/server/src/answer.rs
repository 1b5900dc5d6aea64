//! An outcome in the forms that travel.

use axum::body::Bytes;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use tools::{Object, Outcome, Refusal};

/// The media type of the JSON followed by the raw PNGs, which spares the proxy from base64.
pub(crate) const PACKED: &str = "application/x-hydra-deck-answer";

/// A success or a refusal.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub json: Object,
    /// PNG files.
    pub pictures: Vec<Bytes>,
    /// From a tool that takes `response_format` and `detail`.
    pub(crate) is_shaped: bool,
}

impl Answer {
    pub fn is_ok(&self) -> bool {
        self.json.get("ok") == Some(&Value::Bool(true))
    }

    /// A top-level string, such as `error` or `say`; empty if there is none.
    pub fn text(&self, field: &str) -> &str {
        self.json.get(field).and_then(Value::as_str).unwrap_or_default()
    }

    /// The JSON alone, compact.
    pub(crate) fn json_text(&self) -> String {
        serde_json::to_string(&self.json).expect("a JSON object can always be written")
    }

    /// The JSON, with the pictures in it as base64.
    pub(crate) fn into_inlined(mut self) -> String {
        if !self.pictures.is_empty() {
            let inline =
                |png| json!({ "mime_type": "image/png", "data": BASE64_STANDARD.encode(png) });
            self.json.insert("pictures".into(), self.pictures.iter().map(inline).collect());
        }
        self.json_text()
    }

    /// The pictures' lengths, comma-separated, and the body.
    pub(crate) fn pack(&self) -> (String, Vec<u8>) {
        let lengths: Vec<_> = self.pictures.iter().map(|png| png.len().to_string()).collect();
        let mut body = self.json_text().into_bytes();
        self.pictures.iter().for_each(|png| body.extend_from_slice(png));
        (lengths.join(","), body)
    }

    pub(crate) fn unpack(lengths: &str, mut body: Bytes) -> Option<Self> {
        let mut pictures = Vec::new();
        for length in lengths.rsplit(',').filter(|length| !length.is_empty()) {
            let start = body.len().checked_sub(length.parse().ok()?)?;
            pictures.insert(0, body.split_off(start));
        }
        Some(Self { json: serde_json::from_slice(&body).ok()?, pictures, is_shaped: false })
    }
}

impl From<Refusal> for Answer {
    fn from(refusal: Refusal) -> Self {
        Self { json: refusal.to_json(), pictures: Vec::new(), is_shaped: false }
    }
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Ok(success) => Self {
                json: success.to_json(),
                pictures: success.pictures.into_iter().map(Bytes::from).collect(),
                is_shaped: false,
            },
            Err(refusal) => refusal.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_keeps_the_pictures_and_their_order() {
        let pictures = vec![b"first}".to_vec(), vec![], b"third".to_vec()];
        let answer = Answer::from(Ok(tools::Success { fields: Object::new(), pictures }));
        let (lengths, body) = answer.pack();
        assert_eq!(Answer::unpack(&lengths, body.clone().into()), Some(answer));
        assert_eq!(Answer::unpack("9999", body.into()), None);
    }
}

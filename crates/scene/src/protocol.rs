//! OHZI's protocol 1, as frames. `/scene.js` adds deadlines, `started` and binary replies.

use axum::body::Bytes;
use serde_json::{Value, json};
use tools::Object;

pub const VERSION: u64 = 1;

#[derive(Debug, PartialEq)]
pub struct Hello {
    pub is_script: bool,
    pub app: Object,
}

/// Why a first frame is turned away.
#[derive(Debug, PartialEq)]
pub enum Unwelcome {
    Malformed,
    Version(serde_json::Number),
    Full(usize),
}

impl Unwelcome {
    pub fn reason(&self) -> String {
        match self {
            Self::Malformed => "The first message was not a hello.".into(),
            Self::Version(theirs) => format!(
                "The page speaks protocol {theirs}, and hydra-deck speaks {VERSION}. Update the \
                 older of the two."
            ),
            Self::Full(most) => format!("{most} pages are connected already. Close some."),
        }
    }

    pub fn frame(&self) -> String {
        let theirs = match self {
            Self::Malformed => Value::Null,
            Self::Version(theirs) => theirs.clone().into(),
            Self::Full(_) => VERSION.into(),
        };
        json!({
            "event": "refused",
            "reason": self.reason(),
            "server_protocol": VERSION,
            "client_protocol": theirs,
        })
        .to_string()
    }
}

pub fn welcome() -> String {
    json!({"event": "welcome", "protocol": VERSION}).to_string()
}

/// `None` for what is not JSON, which the protocol ignores.
pub fn read_hello(frame: &[u8]) -> Option<Result<Hello, Unwelcome>> {
    let mut hello: Value = serde_json::from_slice(frame).ok()?;
    let Some(version) = hello["protocol"].as_number().filter(|_| hello["event"] == "hello") else {
        return Some(Err(Unwelcome::Malformed));
    };
    if version.as_f64() != Some(VERSION as f64) {
        return Some(Err(Unwelcome::Version(version.clone())));
    }
    Some(match hello["app"].take() {
        Value::Object(app) => Ok(Hello { is_script: hello["script"] == true, app }),
        _ => Err(Unwelcome::Malformed),
    })
}

#[derive(Debug, PartialEq)]
pub struct Reply {
    pub result: Value,
    pub attachment: Bytes,
}

#[derive(Debug, PartialEq)]
pub struct Failure {
    pub code: String,
    pub message: String,
}

#[derive(Debug, PartialEq)]
pub enum Report {
    Started,
    Ended(Result<Reply, Failure>),
}

/// A command's id, and what became of it. JSON holds no zero byte, so one starts the attachment.
pub fn read_report(frame: Bytes) -> Option<(String, Report)> {
    let end = frame.iter().position(|byte| *byte == 0).unwrap_or(frame.len());
    let mut report: Value = serde_json::from_slice(&frame[..end]).ok()?;
    let id = report["id"].as_str()?.to_owned();
    if report["event"] == "started" {
        return Some((id, Report::Started));
    }
    let outcome = if report["ok"].as_bool()? {
        let attachment = frame.slice(frame.len().min(end + 1)..);
        Ok(Reply { result: report["result"].take(), attachment })
    } else {
        // A DOMException's code is a number.
        let text =
            |field: &str, absent: &str| report["error"][field].as_str().unwrap_or(absent).into();
        let message = text("message", "The app gave no reason.");
        Err(Failure { code: text("code", "handler_failed"), message })
    };
    Some((id, Report::Ended(outcome)))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn judges_a_first_frame() {
        let welcome = || Some(Ok(Hello { is_script: false, app: Object::new() }));
        for (frame, verdict) in [
            (r#"{"event":"hello","protocol":1,"app":{},"more":1}"#, welcome()),
            (r#"{"event":"hello","protocol":1.0,"app":{}}"#, welcome()),
            (r#"{"event":"hello","protocol":2}"#, Some(Err(Unwelcome::Version(2.into())))),
            (r#"{"event":"hello","protocol":"1","app":{}}"#, Some(Err(Unwelcome::Malformed))),
            (r#"{"event":"hello","protocol":1}"#, Some(Err(Unwelcome::Malformed))),
            ("[]", Some(Err(Unwelcome::Malformed))),
            ("hello", None),
        ] {
            assert_eq!(read_hello(frame.as_bytes()), verdict, "{frame}");
        }
    }

    #[test]
    fn takes_loose_replies() {
        let read = |frame: &'static str| read_report(frame.into()).map(|(_, report)| report);
        let empty = Reply { result: Value::Null, attachment: Bytes::new() };
        assert_eq!(read(r#"{"id":"c1","ok":true}"#), Some(Report::Ended(Ok(empty))));
        let failure = Failure { code: "handler_failed".into(), message: "no".into() };
        let numeric = r#"{"id":"c1","ok":false,"error":{"code":18,"message":"no"}}"#;
        assert_eq!(read(numeric), Some(Report::Ended(Err(failure))));
        for ignored in [r#"{"id":1,"ok":true}"#, r#"{"id":"c1"}"#, "[1]", "3", ""] {
            assert_eq!(read(ignored), None, "{ignored}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn an_attachment_arrives_whole(text in "[\\x00a\"é]*", bytes in prop::collection::vec(0..3_u8, 0..20)) {
            let head = json!({"id": "c1", "ok": true, "result": text}).to_string();
            let frame = [head.as_bytes(), &[0], &bytes].concat();
            let reply = Reply { result: text.into(), attachment: bytes.into() };
            prop_assert_eq!(read_report(frame.into()), Some(("c1".into(), Report::Ended(Ok(reply)))));
        }
    }
}

//! One tab's socket, from its hello to its end.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{self, WebSocket};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use engine::LiveFrame;
use serde_json::{Value, json};
use server::{Answer, MAX_BODY_BYTES};
use tokio::sync::{Semaphore, mpsc};
use tools::{Caller, Door};

use crate::protocol::{Hello, Message, Packet, Question, Role};
use crate::{Heard, Site, Tab, assets, epoch_milliseconds};

const HELLO_PATIENCE: Duration = Duration::from_secs(10);
/// A tab that takes nothing for this long is dropped. It connects again when it wakes.
const SEND_PATIENCE: Duration = Duration::from_secs(30);
const MAX_OPEN_QUESTIONS: usize = 512;

struct Connection {
    site: Arc<Site>,
    tab: Arc<Tab>,
    socket: WebSocket,
    /// The version of each topic that the tab has.
    sent: HashMap<&'static str, u64>,
    questions: Arc<Semaphore>,
}

pub async fn serve(site: Arc<Site>, origin: String, mut socket: WebSocket) {
    let Ok(Some(Ok(ws::Message::Text(hello)))) =
        tokio::time::timeout(HELLO_PATIENCE, socket.recv()).await
    else {
        return;
    };
    let Ok(hello) = serde_json::from_str::<Hello>(&hello) else { return };
    let offered = |secret: &Option<String>| secret.clone().unwrap_or_default();
    let key = site.access.unlock(&origin, &offered(&hello.key), &offered(&hello.ticket));
    let is_outdated = hello.version != assets::VERSION;
    let welcome = json!({
        "type": "welcome",
        "key": key.map(|key| key.expose()),
        "outdated": is_outdated,
        "command": if origin == site.access.page_origin() { &site.command } else { server::NAME },
        "media": format!("{}/media/", site.access.stage_origin()),
    });
    let Some((tab, unsent)) = site.tabs.join(&hello, origin, key.is_some()) else { return };
    let questions = Arc::new(Semaphore::new(MAX_OPEN_QUESTIONS));
    let mut connection = Connection { site, tab, socket, sent: HashMap::new(), questions };
    connection.run(welcome, unsent).await;
    connection.site.tabs.leave(&connection.tab);
}

impl Connection {
    async fn send(&mut self, text: impl Into<ws::Utf8Bytes>) -> Option<()> {
        tokio::time::timeout(SEND_PATIENCE, self.socket.send(ws::Message::Text(text.into())))
            .await
            .ok()?
            .ok()
    }

    async fn send_topics(&mut self) -> Option<()> {
        let topics = self.site.tabs.0.topics.borrow().clone();
        for (name, topic) in topics {
            if (self.tab.is_operator || !topic.is_private)
                && self.sent.insert(name, topic.version) != Some(topic.version)
            {
                self.send(topic.message).await?;
            }
        }
        Some(())
    }

    async fn run(&mut self, welcome: Value, mut unsent: mpsc::Receiver<Value>) -> Option<()> {
        let (mut topics, mut tabs) =
            (self.site.tabs.0.topics.subscribe(), self.site.tabs.0.tabs.subscribe());
        topics.mark_changed();
        tabs.mark_changed();
        self.send(welcome.to_string()).await?;
        loop {
            tokio::select! {
                received = self.socket.recv() => match received?.ok()? {
                    ws::Message::Text(text) => self.hear(&text),
                    ws::Message::Binary(bytes) => self.take(&bytes),
                    _ => {}
                },
                Some(message) = unsent.recv() => {
                    // So that a look comes after the change that it is to show.
                    self.send_topics().await?;
                    self.send(message.to_string()).await?;
                }
                Ok(()) = topics.changed() => self.send_topics().await?,
                Ok(()) = tabs.changed() => {
                    let count = tabs.borrow().len();
                    self.send(json!({"type": "role", "role": self.role(), "tabs": count}).to_string()).await?;
                }
            }
        }
    }

    fn role(&self) -> Role {
        self.site.tabs.role_of(&self.tab)
    }

    fn take(&self, bytes: &[u8]) {
        let feeds = &self.site.tabs.0.feeds;
        match Packet::parse(bytes) {
            Some(Packet::Shot { id, frame }) => self.tab.take_shot(id, frame),
            Some(Packet::Frame(frame)) if self.role() == Role::Primary => {
                feeds.frames.send_replace(Some(Arc::new(LiveFrame::new(
                    frame.size,
                    frame.time,
                    frame.rgba.into(),
                ))));
            }
            Some(Packet::Sound { rate, samples }) if self.role() == Role::Primary => {
                let sample = |bytes: &[u8; 4]| {
                    Some(f32::from_le_bytes(*bytes)).filter(|it| it.is_finite()).unwrap_or(0.0)
                };
                // Nobody may be listening.
                let _ = feeds.sound.send(Heard::Samples {
                    rate,
                    mono: samples.as_chunks().0.iter().map(sample).collect(),
                });
            }
            _ => {}
        }
    }

    fn hear(&self, text: &str) {
        let parsed =
            Some(text).filter(|text| text.len() <= MAX_BODY_BYTES).map(serde_json::from_str);
        match parsed {
            Some(Ok(Message::Status(status))) => self.tab.set_status(status),
            Some(Ok(Message::Reply { id, result, error })) => {
                self.tab.take_reply(id, error.map_or(Ok(result.unwrap_or_default()), Err))
            }
            Some(Ok(Message::Problems { problems })) if self.role() == Role::Primary => {
                // A flood is dropped.
                problems
                    .into_iter()
                    .for_each(|problem| drop(self.site.tabs.0.problems.try_send(problem)));
            }
            Some(Ok(Message::Ask { id, question })) => {
                let (site, tab) = (Arc::clone(&self.site), Arc::clone(&self.tab));
                let permit = Arc::clone(&self.questions).try_acquire_owned();
                tokio::spawn(async move {
                    let answered = match permit {
                        Ok(_held) => answer(&site, tab.is_operator, question).await,
                        Err(_) => Err("too many questions are open".into()),
                    };
                    tab.tell(json!({"type": "answer", "id": id, "result": answered.as_ref().ok(), "error": answered.as_ref().err()}));
                });
            }
            Some(Err(error)) => tracing::debug!("a tab's message cannot be read: {error}"),
            _ => {}
        }
    }
}

async fn answer(site: &Site, is_operator: bool, question: Question) -> Result<Value, String> {
    match question {
        Question::Outline { text } => {
            piece::text::outline(&text).map(|spans| json!(spans)).map_err(|error| error.to_string())
        }
        Question::Locate { kind, target } => {
            site.tabs.locate(&kind, target, is_operator).await.map(Value::from)
        }
        Question::Script { name } => Ok(json!(assets::asset(&name).map(|(_, text)| text))),
        _ if !is_operator => Err("only the deck's own page, with the key, may do that".into()),
        Question::Call { deadline, .. } if deadline < epoch_milliseconds() => {
            Err("the call came too late, and did not run".into())
        }
        Question::Call { tool, arguments, .. } => {
            let caller = Caller::new(tools::Role::Operator, Door::Page, None);
            let Answer { mut json, pictures, .. } =
                site.gate.call(caller, &tool, arguments).await.into();
            if !pictures.is_empty() {
                json.insert(
                    "pictures".into(),
                    pictures.iter().map(|png| BASE64_STANDARD.encode(png)).collect(),
                );
            }
            Ok(json.into())
        }
        Question::Thumbnail { name } => {
            let name = piece::library::sketch_name(&name).map_err(|error| error.to_string())?;
            let png = tokio::fs::read(site.sketches.join(format!("{name}.png"))).await;
            Ok(json!(png.ok().map(|png| BASE64_STANDARD.encode(png))))
        }
    }
}

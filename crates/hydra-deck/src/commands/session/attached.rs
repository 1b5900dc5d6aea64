//! The terminal as one client of a session.

use std::{
    io::{IsTerminal, stdin},
    process::ExitCode,
};

use ahp::{
    SubscriptionEvent,
    reducers::{apply_action_to_chat, apply_action_to_session},
};
use ahp_types::{
    ActionEnvelope, StateAction,
    state::{ChatState, SessionState, SessionStatus, TurnState},
};
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use sessions::{AGENT_KEY, ROOT, SETTING_PREFIX, items, new_id, now, session_id, text};

use super::{Remote, view::View};
use crate::{
    console::{self, Console, Input, Output},
    home::Home,
};

const TURNS_SHOWN: usize = 20;
const HELP: &str = "\
A line prompts the agent, or steers it while it works. Ctrl-C cancels; /quit leaves it running.
  /yes  /no  /pick N    answer a request      /queue TEXT   send after this turn
  /model [ID]           show or choose        /unqueue      drop what waits
  /set [NAME VALUE]     the agent's settings  /agent ID     switch agents
  /fork  /side  /new    another chat          /chat [N]     show or choose a chat
  /title TEXT           rename                /done         mark done, and leave";

struct Attached {
    remote: Remote,
    uri: String,
    session: SessionState,
    chat: ChatState,
    /// The numbers of the last actions in the two snapshots.
    seen: (u64, u64),
    view: View,
    /// For the next message.
    model: Option<String>,
    sent: i64,
    /// How many of this client's actions the host has still to answer.
    unanswered: usize,
    has_failed: bool,
}

async fn state<T: serde::de::DeserializeOwned>(remote: &Remote, channel: &str) -> Result<(T, u64)> {
    let (state, seen) = remote.snapshot(channel, Some(TURNS_SHOWN)).await?;
    Ok((serde_json::from_value(state)?, seen))
}

pub async fn run(
    home: &Home,
    remote: Remote,
    uri: &str,
    first: Option<String>,
    model: Option<String>,
) -> Result<ExitCode> {
    let mut events = remote.client.events();
    let is_typed = stdin().is_terminal();
    remote.snapshot(ROOT, None).await?;
    let (session, session_seen): (SessionState, _) = state(&remote, uri).await?;
    if let Some(error) = &session.creation_error {
        bail!("{}", error.message);
    }
    let (chat, chat_seen) =
        state(&remote, session.default_chat.as_deref().unwrap_or_default()).await?;
    let (uri, seen, view) = (uri.into(), (session_seen, chat_seen), View::new(is_typed));
    let mut attached = Attached {
        remote,
        uri,
        session,
        chat,
        seen,
        view,
        model,
        sent: 0,
        unanswered: 0,
        has_failed: false,
    };
    let mut console = Console::open(Some(home.path().join("chat-history.txt")))?;
    attached.greet(&mut console.output).await?;
    if let Some(first) = first {
        attached.say(&first, "steering").await?;
    }
    let mut is_leaving = false;
    let mut has_input = true;
    loop {
        // Between a switch of agents and the move, nothing may go to the old URI.
        let config = attached.session.config.as_ref();
        let is_moving = config.is_some_and(|it| it.values[AGENT_KEY] != attached.session.provider);
        let is_working = attached.chat.active_turn.is_some() || is_moving;
        if attached.unanswered == 0 && (is_leaving || !has_input && !is_working) {
            console.output.end_line();
            return Ok(crate::terminal::exit_code(is_typed || !attached.has_failed));
        }
        // A script's next line waits for its turn.
        let is_due = attached.unanswered == 0
            && (!is_working || attached.view.request(&attached.chat).is_some());
        let input = tokio::select! {
            biased;
            () = console::interrupted() => Input::Interrupt,
            input = console.read("you> "), if has_input && !is_leaving && (is_typed || is_due) => input,
            event = events.recv() => {
                let event = event.context("the deck has gone; the session is kept")?;
                attached.hear(event.event, &mut console.output).await?;
                continue;
            }
        };
        let outcome = match input {
            Input::Line(line) => {
                if attached.view.request(&attached.chat).is_some() {
                    console.output.note("That is sent once the request has its /yes or /no.");
                }
                attached.say(&line, "steering").await
            }
            Input::Interrupt if is_working => {
                attached.command("cancel", "", &mut console.output).await
            }
            Input::Interrupt if is_typed => Err(anyhow!("/quit or Ctrl-D leaves.")),
            end @ (Input::End | Input::Interrupt) => {
                // At the end of a script, the running turn is still followed to its end.
                (has_input, is_leaving) = (false, is_typed || end == Input::Interrupt);
                continue;
            }
            Input::Command { name, rest } => {
                is_leaving = matches!(name.as_str(), "quit" | "exit" | "done");
                attached.command(&name, &rest, &mut console.output).await
            }
        };
        attached.view.was_replaced = false;
        if let Err(error) = outcome {
            attached.has_failed = true;
            console.output.note(&format!("{error:#}"));
        }
    }
}

impl Attached {
    async fn greet(&mut self, output: &mut Output) -> Result<()> {
        let SessionState { provider, title, .. } = &self.session;
        output.note(&format!(
            "{:.8} with {provider}: {title}. /help lists the commands.",
            session_id(&self.uri)
        ));
        if self.chat.turns_next_cursor.is_some() {
            output.aside(&format!("Only the last {TURNS_SHOWN} turns are shown."));
        }
        self.view = View::new(self.view.wraps);
        self.show(output).await
    }

    async fn show(&mut self, output: &mut Output) -> Result<()> {
        self.view.show(&self.chat, output);
        let is_unread = self.chat.status & SessionStatus::IsRead.bits() == 0;
        if is_unread && self.view.wraps && self.chat.active_turn.is_none() && self.unanswered == 0 {
            self.tell_chat(json!({"type": "chat/isReadChanged", "isRead": true})).await?;
        }
        Ok(())
    }

    async fn open_chat(&mut self, uri: &str, output: &mut Output) -> Result<()> {
        self.remote.client.unsubscribe(self.chat.resource.clone()).await?;
        (self.chat, self.seen.1) = state(&self.remote, uri).await?;
        self.greet(output).await
    }

    async fn hear(&mut self, event: SubscriptionEvent, output: &mut Output) -> Result<()> {
        match event {
            SubscriptionEvent::Action(envelope) => self.apply(envelope, output).await,
            SubscriptionEvent::SessionRemoved(removed) if removed.session == self.uri => {
                // Switching agents moves a session to another URI.
                let config = json!(self.session.config);
                self.uri =
                    format!("{}:/{}", text(&config["values"][AGENT_KEY]), session_id(&self.uri));
                let moved = state(&self.remote, &self.uri).await;
                (self.session, self.seen.0) = moved.ok().context("the session has been deleted")?;
                self.model = None;
                self.open_chat(&self.session.default_chat.clone().unwrap_or_default(), output).await
            }
            _ => Ok(()),
        }
    }

    async fn apply(&mut self, envelope: ActionEnvelope, output: &mut Output) -> Result<()> {
        let ActionEnvelope { channel, action, server_seq, origin, rejection_reason } = envelope;
        if origin.is_some_and(|origin| origin.client_id == self.remote.id) {
            self.unanswered = self.unanswered.saturating_sub(1);
        }
        if let Some(reason) = rejection_reason {
            self.has_failed = true;
            output.note(&reason);
        } else if channel == self.chat.resource && server_seq > self.seen.1 {
            let turns = self.chat.turns.len();
            apply_action_to_chat(&mut self.chat, &action);
            self.has_failed |=
                self.chat.turns.iter().skip(turns).any(|turn| turn.state != TurnState::Complete);
            self.show(output).await?;
        } else if channel == self.uri && server_seq > self.seen.0 {
            apply_action_to_session(&mut self.session, &action);
            match action {
                StateAction::SessionChatRemoved(removal) if removal.chat == self.chat.resource => {
                    self.open_chat(&self.session.default_chat.clone().unwrap_or_default(), output)
                        .await?;
                }
                StateAction::SessionCreationFailed(failure) if self.chat.turns.is_empty() => {
                    bail!("{}", failure.error.message)
                }
                _ => {}
            }
        }
        Ok(())
    }

    async fn tell(&mut self, channel: String, action: Value) -> Result<()> {
        self.sent += 1;
        self.unanswered += 1;
        let params = json!({"channel": channel, "clientSeq": self.sent, "action": action});
        Ok(self.remote.client.notify("dispatchAction", params).await?)
    }

    async fn tell_chat(&mut self, action: Value) -> Result<()> {
        self.tell(self.chat.resource.clone(), action).await
    }

    async fn tell_session(&mut self, action: Value) -> Result<()> {
        self.tell(self.uri.clone(), action).await
    }

    /// `kind` is what the message becomes while a turn runs.
    async fn say(&mut self, words: &str, kind: &str) -> Result<()> {
        self.view.typed = (kind == "steering").then(|| words.into());
        let model = self.model.take().map(|id| json!({"id": id}));
        let (id, message) =
            (new_id(), json!({"text": words, "origin": {"kind": "user"}, "model": model}));
        if self.chat.active_turn.is_some() {
            return self.tell_chat(json!({"type": "chat/pendingMessageSet", "kind": kind, "id": id, "message": message})).await;
        }

        self.tell_chat(json!({"type": "chat/turnStarted", "turnId": id, "startedAt": now(), "message": message})).await
    }

    async fn command(&mut self, name: &str, rest: &str, output: &mut Output) -> Result<()> {
        let nth = rest.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        match (name, rest) {
            ("quit" | "exit", _) => {}
            ("cancel", _) => {
                let turn = self.chat.active_turn.as_ref().context("No turn is running.")?;
                self.tell_chat(json!({"type": "chat/turnCancelled", "turnId": turn.id})).await?;
            }
            ("yes" | "y" | "no" | "n" | "pick", _) => self.answer(name, nth).await?,
            ("queue", words) => self.say(words, "queued").await?,
            ("unqueue", _) => {
                for waiting in self.chat.queued_messages.clone().context("No message waits.")? {
                    self.tell_chat(json!({"type": "chat/pendingMessageRemoved", "kind": "queued", "id": waiting.id})).await?;
                }
            }
            ("model", "") => {
                let root = self.remote.snapshot(ROOT, None).await?.0;
                let agent =
                    items(&root["agents"]).filter(|it| it["provider"] == self.session.provider);
                agent
                    .flat_map(|it| items(&it["models"]))
                    .for_each(|model| output.line(text(&model["id"])));
            }
            ("model", id) => self.model = Some(id.into()),
            ("set", _) => self.set(rest, output).await?,
            ("agent", id) => {
                let config = json!({AGENT_KEY: id.to_lowercase()});
                self.tell_session(json!({"type": "session/configChanged", "config": config}))
                    .await?;
            }
            ("title", title) => {
                self.tell_session(json!({"type": "session/titleChanged", "title": title})).await?
            }
            ("done", _) => {
                self.tell_session(json!({"type": "session/isArchivedChanged", "isArchived": true}))
                    .await?
            }
            ("fork" | "side" | "new", _) => {
                let last = self.chat.turns.last().map(|turn| &turn.id);
                ensure!(name == "new" || last.is_some(), "There is no turn to start from.");
                let kind = if name == "fork" { "fork" } else { "sideChat" };
                let source = (name != "new")
                    .then(|| json!({"kind": kind, "chat": self.chat.resource, "turnId": last}));
                let chat = format!("ahp-chat:/{}", new_id());
                self.remote
                    .call(
                        "createChat",
                        json!({"channel": self.uri, "chat": chat, "source": source}),
                    )
                    .await?;
                self.open_chat(&chat, output).await?;
            }
            ("chat", "") => {
                for (index, chat) in self.session.chats.iter().enumerate() {
                    let mark = if chat.resource == self.chat.resource { '*' } else { ' ' };
                    output.line(&format!("{mark} {} {}", index + 1, chat.title));
                }
            }
            ("chat", _) => {
                let chat = nth
                    .and_then(|nth| self.session.chats.get(nth))
                    .context("/chat lists the chats.")?;
                self.open_chat(&chat.resource.clone(), output).await?;
            }
            _ => output.note(HELP),
        }
        Ok(())
    }

    async fn answer(&mut self, word: &str, nth: Option<usize>) -> Result<()> {
        let call = self.view.request(&self.chat).context("Nothing waits for an answer.")?;
        ensure!(
            !self.view.was_replaced,
            "An earlier request was settled elsewhere, so nothing was sent. Read the last one, \
             and answer again."
        );
        let mut answer = json!({"type": "chat/toolCallConfirmed", "toolCallId": call.tool_call_id,
                                "approved": word.starts_with('y'), "confirmed": "user-action"});
        if word == "pick" {
            let option = json!(
                nth.and_then(|nth| call.options.as_ref()?.get(nth))
                    .context("There is no such option.")?
            );
            answer["approved"] = (option["kind"] == "approve").into();
            answer["selectedOptionId"] = option["id"].clone();
        }
        self.view.is_answered = true;
        self.tell_chat(answer).await
    }

    async fn set(&mut self, words: &str, output: &mut Output) -> Result<()> {
        let config = json!(self.session.config);
        let pickers = &config["schema"]["properties"];
        let Some((name, value)) = words.split_once(char::is_whitespace) else {
            for (key, value) in config["values"].as_object().into_iter().flatten() {
                let choices: Vec<_> = items(&pickers[key]["enum"]).map(text).collect();
                if let Some(name) = key.strip_prefix(SETTING_PREFIX) {
                    output.line(&format!("{name} = {value}  {}", choices.join(" | ")));
                }
            }
            return Ok(());
        };
        let (key, value) = (format!("{SETTING_PREFIX}{name}"), value.trim());
        let is_switch = config["values"][&key].is_boolean();
        let value =
            value.parse().ok().filter(|_| is_switch).map_or_else(|| value.into(), Value::Bool);
        self.tell_session(json!({"type": "session/configChanged", "config": {key: value}})).await
    }
}

//! Making, listing, moving and deleting sessions and their chats.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Instant,
};

use ahp_types::{
    common::JsonObject,
    state::{ChatOrigin, ChatSummary, Message, SessionState},
};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use serde_json::{Value, json};

use crate::{
    AGENT_KEY, Client, Fault, Hub, file_uri,
    hub::{ACTIVITY, Chat, DONE, IDLE, READ, Session, no_session},
    new_id, now, prompt, session_id,
    store::{ChatFacts, Record, SessionFacts, Transcript},
    text,
};

pub const UNTITLED: &str = "New session";
const MAX_CHATS: usize = 50;
const MAX_URI_BYTES: usize = 512;

pub struct NewSession<'a> {
    pub uri: &'a str,
    pub agent: Option<&'a str>,
    pub folder: PathBuf,
    /// The commit that its folder's repository is at.
    pub base: Option<String>,
    pub settings: JsonObject,
}

/// Where a session works, and what it has changed there.
pub struct Workplace {
    pub folder: PathBuf,
    pub base: Option<String>,
    pub edited: BTreeSet<PathBuf>,
}

/// VS Code works this name out for itself.
fn default_chat(session: &str) -> String {
    format!("ahp-chat://default/{}", BASE64_URL_SAFE_NO_PAD.encode(session))
}

fn chat_summary(uri: &str, title: &str, origin: Option<ChatOrigin>) -> ChatSummary {
    let summary = json!({"resource": uri, "title": title, "status": IDLE | READ,
                         "modifiedAt": now(), "origin": origin});
    serde_json::from_value(summary).expect("it has a summary's shape")
}

/// Version 0.9 has no chats in a summary.
fn for_version(mut summary: Value, is_older: bool) -> Value {
    if let Some(fields) = summary.as_object_mut().filter(|_| is_older) {
        fields.retain(|name, _| name != "chats" && name != "defaultChat");
    }
    summary
}

impl Session {
    pub fn summary(&self) -> Value {
        let state = &self.state;
        // Waiting for input outranks running, which outranks an error.
        let activity = state.chats.iter().map(|chat| chat.status & ACTIVITY).max().unwrap_or(IDLE);
        let chats = state.chats.iter();
        let chats = chats
            .map(|it| json!({"resource": it.resource, "title": it.title, "status": it.status}));
        json!({
            "resource": self.uri,
            "provider": state.provider,
            "title": state.title,
            "status": activity | state.status & !ACTIVITY,
            "createdAt": self.facts.created_at,
            "modifiedAt": state.chats.iter().map(|chat| &chat.modified_at).max(),
            "workingDirectories": state.working_directories,
            "chats": chats.collect::<Vec<_>>(),
            "defaultChat": state.default_chat,
        })
    }
}

impl Hub {
    pub fn create_session(&mut self, new: NewSession) -> Result<(), Fault> {
        let NewSession { uri, agent, folder, base, mut settings } = new;
        let id = session_id(uri);
        let is_plain = id.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_.".contains(&c));
        if id == uri || id.is_empty() || !is_plain || uri.len() > MAX_URI_BYTES {
            return Err(Fault::invalid(format!("A session's URI is like agent:/id, not {uri:?}.")));
        }
        if self.has(uri)
            || self.has(&default_chat(uri))
            || self.sessions.keys().any(|it| session_id(it) == id)
        {
            return Err(Fault::new(Fault::SESSION_EXISTS, format!("{uri} exists already.")));
        }
        self.refresh_agents();
        let agent = self.agent(agent)?.clone();
        let scope = folder.canonicalize().ok().filter(|scope| scope.is_dir());
        let scope = scope
            .ok_or_else(|| Fault::invalid(format!("{} is not a folder.", folder.display())))?;
        settings.retain(|key, _| key.starts_with(crate::SETTING_PREFIX));
        let chat = default_chat(uri);
        let chat_facts = ChatFacts { file: new_id(), model: agent.model, ..ChatFacts::default() };
        let (created_at, edited) = (now(), BTreeSet::new());
        let record = Record {
            resource: uri.into(),
            agent: agent.id,
            title: UNTITLED.into(),
            settings,
            facts: SessionFacts { created_at, folder, scope, base, edited, is_named: false },
            chats: vec![(chat_summary(&chat, "", None), chat_facts)],
        };
        let session = self.install(record, self.store_folder().join(new_id()));
        session.state.lifecycle = ahp_types::state::SessionLifecycle::Creating;
        self.chats.entry(chat.clone()).and_modify(|chat| chat.is_loaded = true);
        self.wake(&chat);
        Ok(())
    }

    pub(crate) fn store_folder(&self) -> PathBuf {
        self.settings.home.join("sessions")
    }

    /// Puts a session in place, cold and with its transcripts unread.
    pub(crate) fn install(&mut self, record: Record, store: PathBuf) -> &mut Session {
        let Record { resource, agent, title, mut settings, facts, chats } = record;
        settings.insert(AGENT_KEY.into(), agent.as_str().into());
        let changeset = |kind: &str, label: &str| json!({"label": label, "uriTemplate": format!("{resource}/changeset/{kind}"), "changeKind": kind});
        let changesets = facts.base.as_ref().map(|_| {
            [
                changeset("session", "Session Changes"),
                changeset("uncommitted", "Uncommitted Changes"),
            ]
        });
        let marks = chats.iter().fold(READ | DONE, |marks, (chat, _)| marks & chat.status);
        let mut state: SessionState = serde_json::from_value(json!({
            "provider": agent, "title": title, "status": IDLE | marks, "lifecycle": "ready",
            "workingDirectories": [file_uri(&facts.folder)], "activeClients": [], "chats": [],
            "defaultChat": chats.first().map(|(chat, _)| &chat.resource), "changesets": changesets,
            "config": {"schema": {"type": "object", "properties": {}}, "values": settings},
        }))
        .expect("it has a session's shape");
        for (summary, facts) in chats {
            self.install_chat(&resource, &store, &summary, facts);
            state.chats.push(summary);
        }
        let session = Session { uri: resource.clone(), state, facts, store, listed: None };
        self.sessions.entry(resource).insert_entry(session).into_mut()
    }

    fn install_chat(
        &mut self,
        session: &str,
        store: &Path,
        summary: &ChatSummary,
        facts: ChatFacts,
    ) -> &mut Chat {
        let mut state = json!(summary);
        state["turns"] = json!([]);
        let chat = Chat {
            session: session.into(),
            state: serde_json::from_value(state).expect("a chat is its summary and its turns"),
            transcript: Transcript::new(store, &facts),
            facts,
            is_loaded: false,
            is_unsaved: false,
            used: Instant::now(),
            run: None,
        };
        self.chats.entry(summary.resource.clone()).insert_entry(chat).into_mut()
    }

    pub(crate) fn record_of(&self, uri: &str) -> Option<Record> {
        let Session { state, facts, .. } = self.sessions.get(uri)?;
        let with_facts =
            |it: &ChatSummary| Some((it.clone(), self.chats.get(&it.resource)?.facts.clone()));
        Some(Record {
            resource: uri.into(),
            agent: state.provider.clone(),
            title: state.title.clone(),
            settings: state.config.as_ref()?.values.clone(),
            facts: facts.clone(),
            chats: state.chats.iter().filter_map(with_facts).collect(),
        })
    }

    /// Tells the list's watchers of a session that is new or has changed.
    pub(crate) fn list(&mut self, uri: &str) {
        let Some(session) = self.sessions.get_mut(uri) else { return };
        let summary = session.summary();
        let shaped = |is_older| for_version(summary.clone(), is_older);
        match session.listed.replace(summary.clone()) {
            None => {
                self.audience.announce("root/sessionAdded", |it| json!({"summary": shaped(it)}))
            }
            Some(before) if before == summary => {}
            Some(_) => self.audience.announce("root/sessionSummaryChanged", |is_older| {
                let mut changes = shaped(is_older);
                if let Some(fields) = changes.as_object_mut() {
                    fields.retain(|name, _| {
                        !["resource", "provider", "createdAt"].contains(&name.as_str())
                    });
                }
                json!({"session": uri, "changes": changes})
            }),
        }
        self.save(uri);
    }

    /// Newest first, as JSON text. A cursor is the last item's time and URI.
    pub fn list_sessions(
        &self,
        client: &Client,
        limit: Option<usize>,
        cursor: Option<&str>,
    ) -> String {
        let listed = self.sessions.values().filter_map(|session| session.listed.as_ref());
        let keyed = listed.map(|it| ((text(&it["modifiedAt"]), text(&it["resource"])), it));
        let after = cursor.and_then(|cursor| cursor.split_once(' '));
        let mut page: Vec<_> = keyed.filter(|(key, _)| after.is_none_or(|it| *key < it)).collect();
        page.sort_unstable_by(|a, b| b.0.cmp(&a.0));
        let limit = limit.unwrap_or(usize::MAX).max(1);
        let next = page.get(limit - 1).filter(|_| page.len() > limit);
        let next = next.map_or_else(String::new, |((time, uri), _)| {
            format!(r#","nextCursor":{}"#, Value::from(format!("{time} {uri}")))
        });
        let is_older = self.audience.is_older(client);
        let item = |(_, it): (_, &Value)| {
            if is_older { for_version(it.clone(), true).to_string() } else { it.to_string() }
        };
        let items: Vec<_> = page.into_iter().take(limit).map(item).collect();
        format!(r#"{{"items":[{}]{next}}}"#, items.join(","))
    }

    /// Takes a session out of memory. Its agents end with their chats.
    fn uninstall(&mut self, uri: &str) -> Option<Session> {
        let session = self.sessions.remove(uri)?;
        for chat in &session.state.chats {
            self.chats.remove(&chat.resource);
            self.audience.forget(&chat.resource);
        }
        self.audience.forget(uri);
        self.audience.announce("root/sessionRemoved", |_| json!({"session": uri}));
        Some(session)
    }

    pub fn dispose_session(&mut self, uri: &str) -> Result<(), Fault> {
        let session = self.uninstall(uri).ok_or_else(|| no_session(uri))?;
        self.chores().removals.push(session.store);
        Ok(())
    }

    /// Moves an idle session to another agent's URI. That agent is told what has been said.
    pub(crate) fn switch_agent(&mut self, old: &str, agent: &str) {
        let (Some(mut record), Some(session), Ok(agent)) =
            (self.record_of(old), self.sessions.get(old), self.agent(Some(agent)).cloned())
        else {
            return;
        };
        let (store, was_listed) = (session.store.clone(), session.listed.is_some());
        let new = format!("{}:/{}", agent.id, session_id(old));
        let (old_end, new_end) =
            (BASE64_URL_SAFE_NO_PAD.encode(old), BASE64_URL_SAFE_NO_PAD.encode(&new));
        let renamed = |chat: &str| {
            chat.strip_suffix(&old_end).map_or(chat.into(), |it| format!("{it}{new_end}"))
        };
        for (summary, facts) in &mut record.chats {
            summary.resource = renamed(&summary.resource);
            if let Some(ChatOrigin::Fork { chat, .. } | ChatOrigin::SideChat { chat, .. }) =
                &mut summary.origin
            {
                *chat = renamed(chat);
            }
            (facts.agent_session, facts.model) = (None, agent.model.clone());
        }
        (record.resource, record.agent, record.settings) =
            (new.clone(), agent.id, JsonObject::new());
        self.uninstall(old);
        self.install(record, store);
        if was_listed {
            self.list(&new);
        }
    }

    /// The source's chat, if there is one, must have been loaded.
    pub fn create_chat(
        &mut self,
        session: &str,
        uri: &str,
        source: &Value,
        first: Option<Message>,
    ) -> Result<(), Fault> {
        let owner = self.sessions.get(session).ok_or_else(|| no_session(session))?;
        if self.has(uri) {
            return Err(Fault::new(Fault::EXISTS, format!("{uri} exists already.")));
        }
        if !uri.starts_with("ahp-chat:") || uri.len() > MAX_URI_BYTES {
            return Err(Fault::invalid(format!("A chat's URI begins ahp-chat:, unlike {uri:?}.")));
        }
        if owner.state.chats.len() >= MAX_CHATS {
            return Err(Fault::invalid(format!("A session holds at most {MAX_CHATS} chats.")));
        }
        let from =
            source["chat"].as_str().or(owner.state.default_chat.as_deref()).unwrap_or_default();
        let parent = self.chats.get(from).filter(|chat| chat.session == session);
        let parent = parent.ok_or_else(|| no_session(from))?;
        let model = parent.facts.model.clone();
        let mut facts = ChatFacts { file: new_id(), model, ..ChatFacts::default() };
        let origin: Option<ChatOrigin> = serde_json::from_value(source.clone()).unwrap_or_default();
        let up_to = |id: &str| match parent.state.turns.iter().position(|turn| turn.id == id) {
            Some(last) => Ok(&parent.state.turns[..=last]),
            None if parent.active_id() == Some(id) => Ok(&parent.state.turns[..]),
            None => Err(Fault::invalid(format!("{from} has no turn {id:?}."))),
        };
        let (title, turns) = match &origin {
            None => ("", Vec::new()),
            Some(ChatOrigin::Fork { turn_id, .. }) => {
                facts.background.clone_from(&parent.facts.background);
                ("Fork", up_to(turn_id)?.to_vec())
            }
            Some(ChatOrigin::SideChat { turn_id, selection, .. }) => {
                let active = parent.state.active_turn.as_ref().filter(|turn| turn.id == *turn_id);
                facts.background = prompt::recap(&parent.facts.background, up_to(turn_id)?, active);
                if let Some(selection) = selection {
                    facts.background += &format!("User, pointing at: {:.4000}\n\n", selection.text);
                }
                ("Side chat", Vec::new())
            }
            Some(_) => return Err(Fault::invalid("A chat's source is a fork or a sideChat.")),
        };
        let (summary, store) = (chat_summary(uri, title, origin), owner.store.clone());
        let chat = self.install_chat(session, &store, &summary, facts);
        (chat.state.turns, chat.is_loaded) = (turns, true);
        if !chat.state.turns.is_empty() {
            self.store_turns(uri, true);
        }
        self.emit(session, json!({"type": "session/chatAdded", "summary": summary}));
        self.gather_marks(session);
        if let Some(message) = first {
            self.start_turn(uri, &new_id(), message, None, None);
        }
        Ok(())
    }

    /// The last chat takes its session with it.
    pub fn dispose_chat(&mut self, uri: &str) -> Result<(), Fault> {
        let session = self.chats.get(uri).ok_or_else(|| no_session(uri))?.session.clone();
        let state = &self.sessions[&session].state;
        let Some(heir) = state.chats.iter().find(|chat| chat.resource != uri) else {
            return self.dispose_session(&session);
        };
        if state.default_chat.as_deref() == Some(uri) {
            self.emit(
                &session,
                json!({"type": "session/defaultChatChanged", "defaultChat": heir.resource}),
            );
        }
        self.withdraw_requests(uri);
        if let Some(Chat { transcript, .. }) = self.chats.remove(uri) {
            self.chores().removals.extend([transcript.turns, transcript.live]);
        }
        self.audience.forget(uri);
        self.emit(&session, json!({"type": "session/chatRemoved", "chat": uri}));
        self.gather_marks(&session);
        Ok(())
    }

    /// Of a session, or of the one that holds a chat.
    pub fn workplace(&self, channel: &str) -> Option<Workplace> {
        let uri = self.chats.get(channel).map_or(channel, |chat| &chat.session);
        let SessionFacts { scope, base, edited, .. } = self.sessions.get(uri)?.facts.clone();
        Some(Workplace { folder: scope, base, edited })
    }

    /// Whether a resolved path is in some session's folder, or is a file that one has edited.
    pub fn is_in_scope(&self, path: &Path) -> bool {
        let mut facts = self.sessions.values().map(|session| &session.facts);
        facts.any(|facts| path.starts_with(&facts.scope) || facts.edited.contains(path))
    }

    pub fn is_starting(&self, session: &str) -> bool {
        let creating = ahp_types::state::SessionLifecycle::Creating;
        self.sessions.get(session).is_some_and(|session| session.state.lifecycle == creating)
    }
}

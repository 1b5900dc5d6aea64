//! Making, moving and deleting sessions.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Instant,
};

use ahp_types::{
    common::JsonObject,
    state::{ChatOrigin, ChatSummary, SessionState},
};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use serde_json::json;

use crate::{
    AGENT_KEY, Fault, Hub, Roster, file_uri,
    hub::{Chat, DONE, IDLE, READ, Session, no_session},
    new_id, now, session_id,
    store::{ChatFacts, Record, SessionFacts, Transcript},
};

pub const UNTITLED: &str = "New session";
pub const MAX_URI_BYTES: usize = 512;

pub struct NewSession<'a> {
    pub uri: &'a str,
    pub agent: Option<&'a str>,
    /// In place of the agent's usual one.
    pub model: Option<String>,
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

pub fn chat_summary(uri: &str, title: &str, origin: Option<ChatOrigin>) -> ChatSummary {
    let summary = json!({"resource": uri, "title": title, "status": IDLE | READ,
                         "modifiedAt": now(), "origin": origin});
    serde_json::from_value(summary).expect("it has a summary's shape")
}

impl Hub {
    pub fn create_session(&mut self, new: NewSession) -> Result<(), Fault> {
        let NewSession { uri, agent, model, folder, base, mut settings } = new;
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
        Roster::load(&self.settings.home).map_err(Fault::invalid)?;
        self.refresh_agents();
        let agent = self.agent(agent)?.clone();
        let scope = folder.canonicalize().ok().filter(|scope| scope.is_dir());
        let scope = scope
            .ok_or_else(|| Fault::invalid(format!("{} is not a folder.", folder.display())))?;
        settings.retain(|key, _| key.starts_with(crate::SETTING_PREFIX));
        let chat = default_chat(uri);
        let model = model.or(agent.model);
        let chat_facts = ChatFacts { file: new_id(), model, ..ChatFacts::default() };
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

    pub(crate) fn install_chat(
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
        self.chores().removals.push(session.store.clone());
        // An agent that is ending may still write to its home in there.
        let sessions = self.handle();
        tokio::spawn(async move {
            tokio::time::sleep(2 * crate::process::GRACE).await;
            sessions.lock().chores().removals.push(session.store);
        });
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

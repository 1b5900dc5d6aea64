//! The state of every channel, and the one way in which it changes.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::PathBuf,
    sync::{Arc, Weak},
    time::Instant,
};

use ahp::reducers::{self, ReduceOutcome};
use ahp_types::{
    StateAction,
    state::{ChangesetState, ChatState, RootState, SessionState, SessionStatus, TerminalState},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{Notify, watch};

use crate::{
    Agent, Fault, Origin, ROOT, Sessions, Settings,
    audience::Audience,
    offer::Offer,
    run::Run,
    store::{self, ChatFacts, SessionFacts, Transcript},
};

pub const READ: u32 = SessionStatus::IsRead.bits();
pub const DONE: u32 = SessionStatus::IsArchived.bits();
pub const IDLE: u32 = SessionStatus::Idle.bits();
pub const RUNNING: u32 = SessionStatus::InProgress.bits();
/// The bits of a status that say what is going on, and are not marks.
pub const ACTIVITY: u32 = READ - 1;

pub struct Session {
    pub uri: String,
    pub state: SessionState,
    pub facts: SessionFacts,
    pub store: PathBuf,
    /// As clients last heard it. A session is listed and stored from its first prompt on.
    pub listed: Option<Value>,
}

pub struct Chat {
    pub session: String,
    pub state: ChatState,
    pub facts: ChatFacts,
    pub transcript: Transcript,
    /// Until then `state` lacks its turns and its pending messages.
    pub is_loaded: bool,
    /// A write failed, so memory holds more than the files do.
    pub is_unsaved: bool,
    pub used: Instant,
    /// `None` while it is cold.
    pub run: Option<Run>,
}

/// A channel that another crate drives.
pub enum Guest {
    Terminal(Box<TerminalState>),
    Changeset(Box<ChangesetState>),
}

/// What the keeper has still to do on disk.
#[derive(Default)]
pub struct Chores {
    pub records: HashSet<String>,
    pub flushes: HashSet<PathBuf>,
    pub removals: Vec<PathBuf>,
    pub offers: bool,
}

pub struct Hub {
    pub(crate) me: Weak<Mutex<Hub>>,
    pub(crate) settings: Settings,
    pub(crate) audience: Audience,
    pub(crate) root: RootState,
    pub(crate) agents: Vec<Agent>,
    /// What each agent offered when it last opened a session.
    pub(crate) offers: BTreeMap<String, Offer>,
    pub(crate) sessions: HashMap<String, Session>,
    pub(crate) chats: HashMap<String, Chat>,
    pub(crate) guests: HashMap<String, Guest>,
    /// A sentence for each stored session that cannot be read.
    pub(crate) unreadable: Vec<String>,
    pub(crate) chores: Chores,
    pub(crate) has_chores: Arc<Notify>,
    /// Held while chores are done, so that an older record never replaces a newer one.
    pub(crate) disk: Arc<Mutex<()>>,
    /// Every worker holds a receiver.
    pub(crate) is_stopping: watch::Sender<bool>,
}

pub fn no_session(uri: &str) -> Fault {
    Fault::new(Fault::NO_SESSION, format!("There is nothing at {uri}."))
}

impl Hub {
    pub(crate) fn handle(&self) -> Sessions {
        Sessions(self.me.upgrade().expect("its holder has locked it"))
    }

    pub(crate) fn chores(&mut self) -> &mut Chores {
        self.has_chores.notify_one();
        &mut self.chores
    }

    pub(crate) fn save(&mut self, session: &str) {
        self.chores().records.insert(session.into());
    }

    pub fn has(&self, channel: &str) -> bool {
        channel == ROOT
            || self.sessions.contains_key(channel)
            || self.chats.contains_key(channel)
            || self.guests.contains_key(channel)
    }

    pub fn host(&mut self, channel: &str, guest: Guest) {
        self.guests.insert(channel.into(), guest);
    }

    pub fn guest(&mut self, channel: &str) -> Option<&mut Guest> {
        self.guests.get_mut(channel)
    }

    pub fn evict(&mut self, channel: &str) {
        if self.guests.remove(channel).is_some() {
            self.audience.forget(channel);
        }
    }

    /// An action of the host's own.
    pub fn emit(&mut self, channel: &str, action: Value) {
        self.apply(channel, &crate::action(action), None);
    }

    /// Reduces an action, stores it, and sends it to the channel's subscribers.
    pub fn apply(&mut self, channel: &str, action: &StateAction, origin: Option<Origin>) {
        let outcome = if let Some(chat) = self.chats.get_mut(channel) {
            reducers::apply_action_to_chat(&mut chat.state, action)
        } else if let Some(session) = self.sessions.get_mut(channel) {
            reducers::apply_action_to_session(&mut session.state, action)
        } else {
            match self.guests.get_mut(channel) {
                Some(Guest::Terminal(state)) => reducers::apply_action_to_terminal(state, action),
                Some(Guest::Changeset(state)) => reducers::apply_action_to_changeset(state, action),
                None if channel == ROOT => reducers::apply_action_to_root(&mut self.root, action),
                None => return,
            }
        };
        let line = store::line(action);
        if !matches!(outcome, ReduceOutcome::Applied | ReduceOutcome::NoOp) {
            return tracing::error!("an action does not fit {channel} ({outcome:?}): {line:.200}");
        }
        self.record(channel, action, &line);
        self.audience.broadcast(channel, &line, origin);
        if !matches!(action, StateAction::ChatDelta(_) | StateAction::ChatReasoning(_)) {
            self.mirror(channel);
        }
    }

    fn record(&mut self, channel: &str, action: &StateAction, line: &str) {
        use StateAction::*;
        let Some(chat) = self.chats.get_mut(channel) else { return };
        chat.used = Instant::now();
        let written = match action {
            ChatDraftChanged(_) | ChatIsReadChanged(_) | ChatIsArchivedChanged(_) => return,
            ChatTurnComplete(_) | ChatTurnCancelled(_) | ChatError(_) => {
                return self.store_turns(channel, false);
            }
            ChatTruncated(_) => return self.store_turns(channel, true),
            _ => store::append(&chat.transcript.live, line),
        };
        chat.note(written);
    }

    /// Stores the last turn or all of them, and leaves only pending messages in the live file.
    pub(crate) fn store_turns(&mut self, channel: &str, all: bool) {
        let Some(chat) = self.chats.get_mut(channel) else { return };
        let (Transcript { turns, live }, state) = (chat.transcript.clone(), &chat.state);
        let written = match state.turns.last() {
            Some(last) if !all && !chat.is_unsaved => store::append(&turns, &store::line(last)),
            _ => store::rewrite_durably(&turns, state.turns.iter().map(store::line)),
        };
        let steering = state.steering_message.iter().map(|it| ("steering", it));
        let queued = state.queued_messages.iter().flatten().map(|it| ("queued", it));
        let pending = steering.chain(queued).map(|(kind, it)| {
            json!({"type": "chat/pendingMessageSet", "kind": kind, "id": it.id, "message": it.message})
                .to_string()
        });
        let written = written.and_then(|()| store::rewrite(&live, pending));
        chat.is_unsaved &= written.is_err();
        chat.note(written);
        self.chores().flushes.insert(turns);
    }

    /// Carries a chat's status up to its session, and a session's to the list.
    pub(crate) fn mirror(&mut self, channel: &str) {
        if let Some(chat) = self.chats.get(channel) {
            let (uri, status, time) =
                (chat.session.clone(), chat.state.status, &chat.state.modified_at);
            let mut summaries = self.sessions.get(&uri).into_iter().flat_map(|it| &it.state.chats);
            if summaries
                .any(|it| it.resource == channel && (it.status, &it.modified_at) != (status, time))
            {
                let changes = json!({"status": status, "modifiedAt": time});
                self.emit(
                    &uri,
                    json!({"type": "session/chatUpdated", "chat": channel, "changes": changes}),
                );
                self.gather_marks(&uri);
            }
        } else if self.sessions.get(channel).is_some_and(|session| session.listed.is_some()) {
            self.list(channel);
        }
    }

    /// A session is read, or done, when all of its chats are.
    pub(crate) fn gather_marks(&mut self, uri: &str) {
        for mark in [READ, DONE] {
            let Some(Session { state, .. }) = self.sessions.get(uri) else { return };
            let is_set = state.chats.iter().all(|chat| chat.status & mark != 0);
            if is_set != (state.status & mark != 0) {
                self.emit(uri, marking("session", mark, is_set));
            }
        }
    }

    pub(crate) fn mark_chat(&mut self, uri: &str, mark: u32, is_set: bool) {
        if self.chats.get(uri).is_some_and(|chat| (chat.state.status & mark != 0) != is_set) {
            self.emit(uri, marking("chat", mark, is_set));
        }
    }
}

fn marking(scope: &str, mark: u32, is_set: bool) -> Value {
    let field = if mark == READ { "isRead" } else { "isArchived" };
    json!({"type": format!("{scope}/{field}Changed"), field: is_set})
}

impl Chat {
    fn note(&mut self, written: std::io::Result<()>) {
        if let Err(error) = written
            && !std::mem::replace(&mut self.is_unsaved, true)
        {
            tracing::error!("cannot store {}: {error}", self.transcript.turns.display());
        }
    }

    pub fn active_id(&self) -> Option<&str> {
        self.state.active_turn.as_ref().map(|turn| turn.id.as_str())
    }
}

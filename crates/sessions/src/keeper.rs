//! Brings sessions in from disk, writes them back, and lets go of those that nobody uses.

use std::{
    collections::BTreeMap,
    fs,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use ahp::reducers::apply_action_to_chat;
use ahp_types::{StateAction, state::Turn};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::task::spawn_blocking;

use crate::{
    Fault, Hub, Roster, Sessions, Settings, age,
    audience::Audience,
    hub::{ACTIVITY, IDLE, RUNNING},
    offer::Offer,
    store::{self, RECORD_FILE, Record},
    turns::Ending,
};

const OFFERS_FILE: &str = "offers.json";
const TIDY_INTERVAL: Duration = Duration::from_secs(1);
const TRANSCRIPT_IN_MEMORY: Duration = Duration::from_secs(300);
const UNPROMPTED_LIFE: Duration = Duration::from_secs(2 * 24 * 3600);
const CLIENT_ABSENCE: Duration = Duration::from_secs(30);
const STOP_PATIENCE: Duration = Duration::from_secs(2);
const INTERRUPTED: &str = "The deck ended during this turn.";

#[derive(Default, Serialize, Deserialize)]
struct Offers {
    agents: BTreeMap<String, Offer>,
}

impl Sessions {
    /// Reads the records and no transcript, except of turns that the last deck left running.
    pub async fn open(settings: Settings) -> Self {
        let sessions = Self(Arc::new_cyclic(|me| {
            Mutex::new(Hub {
                me: me.clone(),
                agents: Roster::default().agents(&settings.built_in),
                settings,
                audience: Audience::new(),
                root: serde_json::from_value(json!({"agents": []})).expect("it has a root's shape"),
                offers: Default::default(),
                sessions: Default::default(),
                chats: Default::default(),
                guests: Default::default(),
                unreadable: Default::default(),
                chores: Default::default(),
                has_chores: Default::default(),
                disk: Default::default(),
                is_stopping: Default::default(),
            })
        }));
        let interrupted = sessions.lock().read_records();
        for chat in interrupted {
            if let Err(fault) = sessions.load(&chat).await {
                tracing::warn!("{fault}");
            }
        }
        tokio::spawn(sessions.clone().keep());
        sessions
    }

    /// Reads a chat's transcript, unless it is in memory or the channel is no chat.
    pub async fn load(&self, channel: &str) -> Result<(), Fault> {
        let unread = self.lock().chats.get_mut(channel).and_then(|chat| {
            chat.used = Instant::now();
            (!chat.is_loaded).then(|| chat.transcript.clone())
        });
        let Some(transcript) = unread else { return Ok(()) };
        let read = spawn_blocking(move || transcript.read()).await.map_err(Fault::internal)?;
        let (turns, live) = read.map_err(Fault::internal)?;
        self.lock().take_transcript(channel, turns, &live);
        Ok(())
    }

    async fn keep(self) {
        let has_chores = self.lock().has_chores.clone();
        let mut ticks = tokio::time::interval(TIDY_INTERVAL);
        loop {
            tokio::select! {
                () = has_chores.notified() => self.flush().await,
                _ = ticks.tick() => self.lock().tidy(),
            }
        }
    }

    /// Returns once all that has changed is on disk.
    pub async fn flush(&self) {
        let sessions = self.clone();
        if let Err(error) = spawn_blocking(move || sessions.do_chores()).await {
            tracing::error!("cannot store the sessions: {error}");
        }
    }

    fn do_chores(&self) {
        let disk = self.lock().disk.clone();
        let _held = disk.lock();
        let mut hub = self.lock();
        let chores = std::mem::take(&mut hub.chores);
        let listed = chores.records.iter().filter_map(|uri| hub.sessions.get(uri));
        let listed = listed.filter(|session| session.listed.is_some());
        let records: Vec<_> =
            listed.filter_map(|it| Some((it.store.clone(), hub.record_of(&it.uri)?))).collect();
        let offers = chores.offers.then(|| Offers { agents: hub.offers.clone() });
        let root = hub.store_folder();
        drop(hub);

        let check = |path: &PathBuf, outcome: std::io::Result<()>| match outcome {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                tracing::error!("cannot write {}: {error}", path.display());
            }
            _ => {}
        };
        for (folder, record) in records {
            let write = |()| piece::write_side_file(&folder.join(RECORD_FILE), &record);
            check(&folder, store::make_folder(&folder).and_then(write));
        }
        if let Some(offers) = offers {
            let write = |()| piece::write_side_file(&root.join(OFFERS_FILE), &offers);
            check(&root, store::make_folder(&root).and_then(write));
        }
        for path in &chores.flushes {
            check(path, fs::File::options().append(true).open(path).and_then(|it| it.sync_data()));
        }
        for path in &chores.removals {
            check(
                path,
                if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) },
            );
        }
    }

    /// Ends running turns with an error, and every agent.
    pub async fn shutdown(&self) {
        let workers = {
            let mut hub = self.lock();
            hub.is_stopping.send_replace(true);
            let warm = hub.chats.iter().filter(|(_, chat)| chat.run.is_some());
            let warm: Vec<_> = warm.map(|(uri, _)| uri.clone()).collect();
            warm.iter().for_each(|chat| hub.fail(chat, INTERRUPTED));
            hub.is_stopping.clone()
        };
        self.flush().await;
        let _ = tokio::time::timeout(STOP_PATIENCE, workers.closed()).await;
    }
}

impl Hub {
    /// Returns the chats that were running. A record that cannot be read is left as it is.
    fn read_records(&mut self) -> Vec<String> {
        let root = self.store_folder();
        // Agents say it all again when they next start.
        self.offers =
            piece::read_versioned::<Offers>(&root.join(OFFERS_FILE)).unwrap_or_default().agents;
        let folders = fs::read_dir(&root).into_iter().flatten().flatten().map(|entry| entry.path());
        for folder in folders.filter(|path| path.is_dir()) {
            let path = folder.join(RECORD_FILE);
            match piece::read_versioned::<Record>(&path) {
                Ok(record) if record.chats.is_empty() || self.has(&record.resource) => {
                    self.unreadable
                        .push(format!("{} has no chat, or is a copy of another", path.display()));
                }
                Ok(record) => {
                    let session = self.install(record, folder);
                    session.listed = Some(session.summary());
                }
                Err(error) if error.is_missing() => {}
                Err(error) => self.unreadable.push(format!("{} {error}", path.display())),
            }
        }
        self.unreadable.iter().for_each(|fault| tracing::warn!("{fault}"));
        let running = self.chats.iter().filter(|(_, chat)| chat.state.status & RUNNING != 0);
        running.map(|(uri, _)| uri.clone()).collect()
    }

    fn take_transcript(&mut self, uri: &str, turns: Vec<Turn>, live: &[StateAction]) {
        let Some(chat) = self.chats.get_mut(uri).filter(|chat| !chat.is_loaded) else { return };
        let state = &mut chat.state;
        (state.turns, chat.is_loaded) = (turns, true);
        let marks = state.status & !ACTIVITY;
        for action in live {
            apply_action_to_chat(state, action);
        }
        // The deck may have ended between storing a turn and clearing its actions.
        let last = state.turns.last().map(|turn| &turn.id);
        let was_stored = state.active_turn.take_if(|turn| Some(&turn.id) == last).is_some();
        if state.active_turn.is_some() {
            self.end_turn(uri, Ending::Failed(INTERRUPTED.into()), None);
        } else if state.status & RUNNING != 0 {
            state.status = marks | IDLE;
            if was_stored {
                self.store_turns(uri, true);
            }
            self.mirror(uri);
        }
    }

    fn tidy(&mut self) {
        let mut idle = Vec::new();
        for (uri, chat) in self.chats.iter_mut().filter(|(_, chat)| chat.is_loaded) {
            let (state, unused) = (&mut chat.state, chat.used.elapsed());
            let is_needed = chat.is_unsaved
                || state.steering_message.is_some()
                || state.queued_messages.is_some();
            if chat.run.is_some() {
                idle.extend((unused > self.settings.idle).then(|| uri.clone()));
            } else if unused > TRANSCRIPT_IN_MEMORY && !is_needed && !self.audience.is_watched(uri)
            {
                (state.turns, chat.is_loaded) = (Vec::new(), false);
            }
        }
        idle.iter().for_each(|chat| self.cool(chat));

        let (mut unwanted, mut absent) = (Vec::new(), Vec::new());
        for (uri, session) in &self.sessions {
            if session.listed.is_none()
                && age(&session.facts.created_at) > UNPROMPTED_LIFE
                && !self.is_watched(uri)
            {
                unwanted.push(uri.clone());
            }
            let clients = session.state.active_clients.iter().map(|client| &client.client_id);
            let gone = clients.filter(|id| !self.audience.was_here(id, CLIENT_ABSENCE));
            absent.extend(gone.map(|id| {
                (uri.clone(), json!({"type": "session/activeClientRemoved", "clientId": id}))
            }));
        }
        absent.into_iter().for_each(|(uri, removal)| self.emit(&uri, removal));
        unwanted.iter().for_each(|uri| drop(self.dispose_session(uri)));
    }
}

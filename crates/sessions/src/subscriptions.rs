//! Snapshots, replay and paging. Results are JSON text, since a transcript can be large.

use ahp_types::state::Turn;
use serde_json::{Value, json};

use crate::{Client, Fault, Guest, Hub, Origin, ROOT, hub::no_session, store::line};

const TURNS_A_PAGE: usize = 100;

impl Hub {
    /// Returns the number of the last action.
    pub fn join(&mut self, client: &Client, is_older: bool) -> u64 {
        self.refresh_agents();
        self.audience.join(client, is_older);
        self.audience.sequence
    }

    pub fn leave(&mut self, client: &Client) {
        self.audience.leave(client);
    }

    pub fn unsubscribe(&mut self, client: &Client, channel: &str) {
        self.audience.unsubscribe(client, channel);
    }

    pub fn is_watched(&self, channel: &str) -> bool {
        self.audience.is_watched(channel)
    }

    pub fn was_here(&self, client_id: &str, within: std::time::Duration) -> bool {
        self.audience.was_here(client_id, within)
    }

    pub fn reject(&self, origin: Origin, channel: &str, action: &Value, reason: &str) {
        self.audience.reject(origin, channel, action, reason);
    }

    /// The snapshot, with the last `turns` turns of a chat. Send it before this lock is let go.
    pub fn subscribe(
        &mut self,
        client: &Client,
        channel: &str,
        turns: Option<usize>,
    ) -> Result<String, Fault> {
        self.audience.unsubscribe(client, channel);
        self.refresh_pickers(channel);
        let state = if let Some(chat) = self.chats.get_mut(channel).filter(|it| it.is_loaded) {
            let state = &mut chat.state;
            let first = turns.map_or(0, |turns| state.turns.len().saturating_sub(turns.max(1)));
            let shown = state.turns.split_off(first);
            state.turns_next_cursor = cursor(first, &shown);
            let mut older = std::mem::replace(&mut state.turns, shown);
            let text = line(state);
            older.append(&mut state.turns);
            (state.turns, state.turns_next_cursor) = (older, None);
            text
        } else if let Some(session) = self.sessions.get(channel) {
            line(&session.state)
        } else {
            match self.guests.get(channel) {
                Some(Guest::Terminal(state)) => line(state),
                Some(Guest::Changeset(state)) => line(state),
                None if channel == ROOT => line(&self.root),
                None => return Err(no_session(channel)),
            }
        };
        let (resource, from) = (Value::from(channel), self.audience.sequence);
        self.audience.subscribe(client, channel, from);
        Ok(format!(r#"{{"resource":{resource},"fromSeq":{from},"state":{state}}}"#))
    }

    /// The snapshots of those channels that exist, as a JSON array.
    pub fn subscribe_all(&mut self, client: &Client, channels: &[&str]) -> String {
        let snapshots = channels.iter().flat_map(|channel| self.subscribe(client, channel, None));
        format!("[{}]", snapshots.collect::<Vec<_>>().join(","))
    }

    /// `refused` are channels that the client named and may not have.
    pub fn reconnect(
        &mut self,
        client: &Client,
        seen: u64,
        channels: &[&str],
        refused: &[&str],
    ) -> Result<String, Fault> {
        let forgotten = || Fault::new(Fault::NOT_FOUND, "The client is unknown; initialize again.");
        let had = self.audience.rejoin(client).ok_or_else(forgotten)?;
        let (present, mut missing): (Vec<_>, Vec<_>) = channels.iter().partition(|it| self.has(it));
        missing.extend(refused);
        // A replay from before a snapshot would apply some actions twice.
        let can_replay = present.iter().all(|it: &&str| had.get(*it).is_some_and(|at| *at <= seen));
        let Some(actions) = self.audience.missed(seen, &present).filter(|_| can_replay) else {
            let snapshots = self.subscribe_all(client, &present);
            return Ok(format!(r#"{{"type":"snapshot","snapshots":{snapshots}}}"#));
        };
        let (actions, missing) = (actions.join(","), json!(missing));
        present.iter().for_each(|channel| self.audience.subscribe(client, channel, seen));
        Ok(format!(r#"{{"type":"replay","actions":[{actions}],"missing":{missing}}}"#))
    }

    /// Sends one client the turns before the one that the cursor names.
    pub fn fetch_turns(
        &mut self,
        client: &Client,
        channel: &str,
        before: Option<&str>,
    ) -> Result<(), Fault> {
        let turns = &self.chats.get(channel).ok_or_else(|| no_session(channel))?.state.turns;
        let Some(before) = before else { return Ok(()) };
        let end = turns.iter().rposition(|turn| turn.id == before);
        let end = end.ok_or_else(|| Fault::invalid("The cursor names no turn of this chat."))?;
        let first = end.saturating_sub(TURNS_A_PAGE);
        let page = &turns[first..end];
        let mut action = json!({"type": "chat/turnsLoaded", "turns": page});
        if let Some(next) = cursor(first, page) {
            action["turnsNextCursor"] = next.into();
        }
        self.audience.whisper(client, channel, &action.to_string());
        Ok(())
    }
}

fn cursor(first: usize, page: &[Turn]) -> Option<String> {
    page.first().filter(|_| first > 0).map(|turn| turn.id.clone())
}

//! The clients, what each has subscribed to, and the actions that one may have missed.

use std::{
    collections::{HashMap, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant, SystemTime},
};

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

use crate::{Fault, ROOT, rpc};

/// A client that is this far behind is dropped.
const MAX_BACKLOG_BYTES: usize = 16 << 20;
const MAX_REPLAY_BYTES: usize = 8 << 20;
const MAX_REMEMBERED_CLIENTS: usize = 512;
const ACTION_OPENING: &str = r#"{"jsonrpc":"2.0","method":"action","params":"#;

/// The way to one connection. Sending never waits.
#[derive(Clone)]
pub struct Outbox {
    frames: mpsc::UnboundedSender<Bytes>,
    waiting_bytes: Arc<AtomicUsize>,
    is_closed: watch::Sender<bool>,
}

/// What waits to be written to a connection.
pub struct Backlog {
    frames: mpsc::UnboundedReceiver<Bytes>,
    waiting_bytes: Arc<AtomicUsize>,
}

impl Outbox {
    pub fn open() -> (Self, Backlog) {
        let (sender, frames) = mpsc::unbounded_channel();
        let (waiting_bytes, is_closed) = <(Arc<AtomicUsize>, _)>::default();
        let backlog = Backlog { frames, waiting_bytes: waiting_bytes.clone() };
        (Self { frames: sender, waiting_bytes, is_closed }, backlog)
    }

    fn send(&self, frame: Bytes) {
        if self.waiting_bytes.fetch_add(frame.len(), Relaxed) > MAX_BACKLOG_BYTES {
            if !self.is_closed.send_replace(true) {
                tracing::warn!("dropped a client that was {} MiB behind", MAX_BACKLOG_BYTES >> 20);
            }
        } else if !*self.is_closed.borrow() {
            // The connection may have ended.
            let _ = self.frames.send(frame);
        }
    }

    pub fn reply(&self, id: &Value, outcome: Result<Value, Fault>) {
        self.send(rpc::response(id, outcome).to_string().into());
    }

    /// For a result that is JSON text already.
    pub fn reply_text(&self, id: &Value, result: &str) {
        self.send(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#).into());
    }

    pub async fn closed(&self) {
        let _ = self.is_closed.subscribe().wait_for(|is_closed| *is_closed).await;
    }
}

impl Backlog {
    /// Waits for frames, and takes several if there are several.
    pub async fn take(&mut self) -> Vec<Bytes> {
        let mut frames = Vec::new();
        self.frames.recv_many(&mut frames, 64).await;
        self.waiting_bytes.fetch_sub(frames.iter().map(Bytes::len).sum(), Relaxed);
        frames
    }
}

#[derive(Clone)]
pub struct Client {
    /// What it logged in with. One holder cannot pass for another's client.
    pub holder: String,
    pub id: String,
    pub outbox: Outbox,
}

impl Client {
    fn key(&self) -> (String, String) {
        (self.holder.clone(), self.id.clone())
    }
}

/// A client, and its own number for an action.
pub type Origin<'a> = (&'a Client, i64);

struct Member {
    outbox: Outbox,
    left: Option<Instant>,
    /// It speaks 0.9.
    is_older: bool,
    /// The number at which each snapshot was taken.
    channels: HashMap<String, u64>,
}

pub struct Audience {
    pub sequence: u64,
    members: HashMap<(String, String), Member>,
    replay: VecDeque<(u64, String, Bytes)>,
    replay_bytes: usize,
    /// All that came after this number is in `replay`.
    replay_floor: u64,
}

impl Audience {
    /// Counts on from the clock, so that no number of an earlier run means anything in this one.
    pub fn new() -> Self {
        let sequence = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        let (members, replay) = Default::default();
        Self { sequence, members, replay, replay_bytes: 0, replay_floor: sequence }
    }

    pub fn join(&mut self, client: &Client, is_older: bool) {
        let outbox = client.outbox.clone();
        let member = Member { outbox, left: None, is_older, channels: HashMap::new() };
        if let Some(former) = self.members.insert(client.key(), member) {
            former.outbox.is_closed.send_replace(true);
        }
        let gone = self.members.iter().filter_map(|(key, member)| Some((member.left?, key)));
        if self.members.len() > MAX_REMEMBERED_CLIENTS
            && let Some((_, oldest)) = gone.min()
        {
            self.members.remove(&oldest.clone());
        }
    }

    /// Returns what it had subscribed to, or `None` for a client that has been forgotten.
    pub fn rejoin(&mut self, client: &Client) -> Option<HashMap<String, u64>> {
        let member = self.members.get_mut(&client.key())?;
        let (channels, is_older) = (std::mem::take(&mut member.channels), member.is_older);
        self.join(client, is_older);
        Some(channels)
    }

    /// `None` once a newer connection has taken its name.
    fn member(&mut self, client: &Client) -> Option<&mut Member> {
        let member = self.members.get_mut(&client.key());
        member.filter(|member| member.outbox.frames.same_channel(&client.outbox.frames))
    }

    pub fn leave(&mut self, client: &Client) {
        if let Some(member) = self.member(client) {
            member.left = Some(Instant::now());
        }
    }

    pub fn is_older(&self, client: &Client) -> bool {
        self.members.get(&client.key()).is_some_and(|member| member.is_older)
    }

    pub fn was_here(&self, id: &str, within: Duration) -> bool {
        let is_recent = |member: &Member| member.left.is_none_or(|left| left.elapsed() < within);
        self.members.iter().any(|((_, known), member)| known == id && is_recent(member))
    }

    pub fn subscribe(&mut self, client: &Client, channel: &str, from: u64) {
        if let Some(member) = self.member(client) {
            member.channels.insert(channel.into(), from);
        }
    }

    pub fn unsubscribe(&mut self, client: &Client, channel: &str) {
        if let Some(member) = self.member(client) {
            member.channels.remove(channel);
        }
    }

    /// For a channel that has gone, or has changed in a way that no action tells.
    pub fn forget(&mut self, channel: &str) {
        for member in self.members.values_mut() {
            member.channels.remove(channel);
        }
    }

    fn watchers(&self, channel: &str) -> impl Iterator<Item = &Member> {
        self.members
            .values()
            .filter(move |it| it.left.is_none() && it.channels.contains_key(channel))
    }

    pub fn is_watched(&self, channel: &str) -> bool {
        self.watchers(channel).next().is_some()
    }

    fn frame(&self, channel: &str, action: &str, origin: Option<Origin>, more: &str) -> Bytes {
        let origin = origin.map_or_else(String::new, |(client, number)| {
            format!(r#","origin":{}"#, json!({"clientId": client.id, "clientSeq": number}))
        });
        let (channel, sequence) = (Value::from(channel), self.sequence);
        let fields = format!(r#""channel":{channel},"serverSeq":{sequence}{origin}{more}"#);
        format!(r#"{ACTION_OPENING}{{{fields},"action":{action}}}}}"#).into()
    }

    pub fn broadcast(&mut self, channel: &str, action: &str, origin: Option<Origin>) {
        self.sequence += 1;
        let frame = self.frame(channel, action, origin, "");
        self.watchers(channel).for_each(|member| member.outbox.send(frame.clone()));
        // The sender waits for its echo, whether it has subscribed or not.
        if let Some((client, _)) = origin
            && self.member(client).is_some_and(|member| !member.channels.contains_key(channel))
        {
            client.outbox.send(frame.clone());
        }
        self.replay_bytes += frame.len();
        self.replay.push_back((self.sequence, channel.into(), frame));
        while self.replay_bytes > MAX_REPLAY_BYTES
            && let Some((sequence, _, frame)) = self.replay.pop_front()
        {
            self.replay_bytes -= frame.len();
            self.replay_floor = sequence;
        }
    }

    /// An action that changes one client's view alone.
    pub fn whisper(&mut self, client: &Client, channel: &str, action: &str) {
        self.sequence += 1;
        client.outbox.send(self.frame(channel, action, None, ""));
    }

    pub fn reject(&self, origin: Origin, channel: &str, action: &Value, reason: &str) {
        let reason = format!(r#","rejectionReason":{}"#, Value::from(reason));
        origin.0.outbox.send(self.frame(channel, &action.to_string(), Some(origin), &reason));
    }

    /// A notification about the list of sessions. `params` is told whether the client speaks 0.9.
    pub fn announce(&self, method: &str, params: impl Fn(bool) -> Value) {
        for member in self.watchers(ROOT) {
            let mut params = params(member.is_older);
            params["channel"] = ROOT.into();
            member.outbox.send(rpc::notification(method, params).to_string().into());
        }
    }

    /// The envelopes after `seen`, if they are all still here.
    pub fn missed(&self, seen: u64, channels: &[&str]) -> Option<Vec<&str>> {
        let missed = self.replay.iter().filter(|it| it.0 > seen && channels.contains(&&*it.1));
        let envelopes = missed.filter_map(|(_, _, frame)| {
            std::str::from_utf8(&frame[ACTION_OPENING.len()..frame.len() - 1]).ok()
        });
        (self.replay_floor..=self.sequence).contains(&seen).then(|| envelopes.collect())
    }
}

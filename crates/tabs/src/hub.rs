//! The connected tabs, their roles, and the topics that they all get.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use axum::extract::ws::Utf8Bytes;
use engine::{Folders, Problem};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

use crate::Tab;
use crate::clock::Handover;
use crate::feeds::Feeds;
use crate::media::Media;
use crate::protocol::{Hello, Role, Status, TabState};

const MAX_TABS: usize = 64;
const MAX_UNREAD_PROBLEMS: usize = 64;

#[derive(Clone)]
pub(crate) struct Topic {
    pub version: u64,
    pub message: Utf8Bytes,
    pub is_private: bool,
}

pub(crate) struct Hub {
    /// Oldest first.
    pub tabs: watch::Sender<Vec<Arc<Tab>>>,
    pub topics: watch::Sender<BTreeMap<&'static str, Topic>>,
    pub problems: mpsc::Sender<Problem>,
    pub media: Mutex<Media>,
    pub feeds: Feeds,
    pub handover: Mutex<Handover>,
    topic_versions: AtomicU64,
    last_tab_id: AtomicU64,
    last_change: AtomicU64,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Tabs(pub(crate) Arc<Hub>);

impl Tabs {
    /// Also returns what live code in the primary tab throws or warns of.
    pub fn new(folders: Folders) -> (Self, mpsc::Receiver<Problem>) {
        let (problems, reported) = mpsc::channel(MAX_UNREAD_PROBLEMS);
        let (tabs, topics, feeds, topic_versions, last_tab_id, last_change) = Default::default();
        let media = Mutex::new(Media::new(folders));
        (
            Self(Arc::new(Hub {
                tabs,
                topics,
                problems,
                media,
                feeds,
                handover: Mutex::new(Handover::OpenSince(Instant::now())),
                topic_versions,
                last_tab_id,
                last_change,
            })),
            reported,
        )
    }

    /// Every tab gets the latest value of each topic, now or when it connects.
    pub fn share(&self, topic: &'static str, value: impl Serialize) {
        self.publish(topic, json!(value), false);
    }

    /// As [`Self::share`]. What tabs have said of their sources before `change` no longer holds.
    pub fn share_piece(&self, change: u64, piece: impl Serialize) {
        self.0.last_change.store(change, Relaxed);
        self.share("piece", piece);
    }

    fn status_of(&self, tab: &Tab) -> Status {
        let mut status = tab.status();
        if status.change != Some(self.0.last_change.load(Relaxed)) {
            status.sources.clear();
        }
        status
    }

    /// As [`Self::share`], for the operator's pages alone.
    pub fn share_with_operator(&self, topic: &'static str, value: impl Serialize) {
        self.publish(topic, json!(value), true);
    }

    fn publish(&self, topic: &'static str, value: Value, is_private: bool) {
        let message = json!({"type": "topic", "topic": topic, "value": value}).to_string().into();
        let version = self.0.topic_versions.fetch_add(1, Relaxed);
        self.0.topics.send_modify(|topics| {
            drop(topics.insert(topic, Topic { version, message, is_private }))
        });
    }

    /// Says which files tabs without the key may load: those in `loads`, or quoted in `code`.
    pub fn allow_media(&self, is_draft: bool, loads: Vec<String>, code: String) {
        self.0.media.lock().allow(is_draft, loads, code);
    }

    /// The newest tab that asked to be primary, or else the oldest that did not ask to mirror.
    pub fn primary(&self) -> Option<Arc<Tab>> {
        let tabs = self.0.tabs.borrow();
        let asked = tabs.iter().rfind(|tab| tab.wanted_role == Some(Role::Primary));
        asked.or_else(|| tabs.iter().find(|tab| tab.wanted_role.is_none())).cloned()
    }

    pub fn visible_primary(&self) -> Option<Arc<Tab>> {
        self.primary().filter(|tab| tab.is_visible())
    }

    pub(crate) fn role_of(&self, tab: &Tab) -> Role {
        if self.primary().is_some_and(|primary| primary.id == tab.id) {
            Role::Primary
        } else {
            Role::Mirror
        }
    }

    pub fn list(&self) -> Vec<TabState> {
        let tabs = self.0.tabs.borrow().clone();
        let describe = |tab: &Arc<Tab>| TabState {
            id: tab.id,
            role: self.role_of(tab),
            adapter: tab.adapter,
            origin: tab.origin.clone(),
            status: self.status_of(tab),
        };
        tabs.iter().map(describe).collect()
    }

    /// The id of a tab that has frozen.
    pub fn frozen(&self) -> Option<u64> {
        self.0.tabs.borrow().iter().find(|tab| tab.is_frozen()).map(|tab| tab.id)
    }

    pub fn is_empty(&self) -> bool {
        self.0.tabs.borrow().is_empty()
    }

    pub async fn wait_for_one(&self) {
        // The sender is in `self`, so this cannot fail.
        let _ = self.0.tabs.subscribe().wait_for(|tabs| !tabs.is_empty()).await;
    }

    pub(crate) fn join(
        &self,
        hello: &Hello,
        origin: String,
        is_operator: bool,
    ) -> Option<(Arc<Tab>, mpsc::Receiver<Value>)> {
        if let Some(clock) = hello.clock {
            self.offer_clock(clock);
        }
        let id = self.0.last_tab_id.fetch_add(1, Relaxed) + 1;
        let (tab, unsent) = Tab::new(id, hello.adapter, origin, hello.role, is_operator);
        let has_joined = self.0.tabs.send_if_modified(|tabs| {
            let has_room = tabs.len() < MAX_TABS;
            tabs.extend(has_room.then(|| Arc::clone(&tab)));
            has_room
        });
        has_joined.then_some((tab, unsent))
    }

    pub(crate) fn leave(&self, tab: &Tab) {
        self.0.tabs.send_modify(|tabs| tabs.retain(|other| other.id != tab.id));
    }
}

//! The connected pages, and which of them is driven.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{mpsc, watch},
    time::Instant,
};

use crate::{
    page::Page,
    protocol::{Hello, Unwelcome},
};

const MAX_PAGES: usize = 32;
/// How long a page that is reloading keeps its place, so that no other gets its commands.
const RELOAD_GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub struct Roster {
    /// Oldest first.
    pub pages: Vec<Arc<Page>>,
    pub selected: Option<u64>,
    /// Why the last page that tried was turned away, unless one has connected since.
    pub turned_away: Option<TurnedAway>,
    last_id: u64,
    expecting_until: Option<Instant>,
}

#[derive(Clone)]
pub struct TurnedAway {
    pub is_mismatch: bool,
    pub reason: String,
}

impl Roster {
    pub fn driven(&self) -> Option<&Arc<Page>> {
        self.pages.iter().find(|page| Some(page.id) == self.selected).or(self.pages.last())
    }
}

#[derive(Default)]
pub struct Pages(watch::Sender<Roster>);

impl Pages {
    pub fn roster(&self) -> Roster {
        self.0.borrow().clone()
    }

    /// The roster, once a page that is expected has come or is overdue.
    pub async fn settled(&self) -> Roster {
        let mut changes = self.0.subscribe();
        let until = changes.borrow().expecting_until;
        if let Some(until) = until {
            let arrival = changes.wait_for(|roster| roster.expecting_until.is_none());
            let _ = tokio::time::timeout_at(until, arrival).await;
        }
        self.roster()
    }

    pub fn expect_one_within(&self, wait: Duration) {
        self.0.send_modify(|roster| {
            if roster.pages.is_empty() {
                roster.expecting_until = Some(Instant::now() + wait);
            }
        });
    }

    pub fn has_had_one(&self) -> bool {
        self.0.borrow().last_id > 0
    }

    pub fn join(
        &self,
        hello: Hello,
        origin: Option<String>,
    ) -> Result<(Arc<Page>, mpsc::Receiver<String>), Unwelcome> {
        let mut joined = Err(Unwelcome::Full(MAX_PAGES));
        self.0.send_modify(|roster| {
            if roster.pages.len() < MAX_PAGES {
                roster.last_id += 1;
                let (page, frames) = Page::new(roster.last_id, hello, origin);
                let page = Arc::new(page);
                roster.pages.push(Arc::clone(&page));
                (roster.expecting_until, roster.turned_away) = (None, None);
                joined = Ok((page, frames));
            }
        });
        joined
    }

    pub fn leave(&self, page: &Page) {
        self.0.send_modify(|roster| {
            if roster.driven().is_some_and(|driven| driven.id == page.id) {
                roster.selected = None;
                roster.expecting_until = Some(Instant::now() + RELOAD_GRACE);
            }
            roster.pages.retain(|other| other.id != page.id);
        });
        page.close();
    }

    pub fn turn_away(&self, why: TurnedAway) {
        self.0.send_modify(|roster| roster.turned_away = Some(why));
    }

    /// `None` goes back to the newest. Returns whether there is such a page.
    pub fn select(&self, id: Option<u64>) -> bool {
        self.0.send_if_modified(|roster| {
            let exists = id.is_none_or(|id| roster.pages.iter().any(|page| page.id == id));
            if exists {
                (roster.selected, roster.expecting_until) = (id, None);
            }
            exists
        })
    }
}

//! Which pages may connect, and which of them is the operator's.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use server::Secret;

pub const OFFICIAL_EDITOR: &str = "https://hydra.ojack.xyz";
const TICKET_LIFE: Duration = Duration::from_secs(120);
const MAX_TICKETS: usize = 16;

/// Lets in the extension that this home wrote out. It grants nothing else.
pub fn extension_pass(operator_key: &Secret) -> Secret {
    operator_key.derive("extension")
}

pub struct Access {
    pub(crate) port: u16,
    origins: Vec<String>,
    /// What a browser keeps in place of the operator's key. It works only from the deck's own page.
    page_key: Secret,
    pass: Secret,
    tickets: Mutex<VecDeque<(Secret, Instant)>>,
}

impl Access {
    pub fn new(
        port: u16,
        operator_key: &Secret,
        origins: &[String],
        extension_ids: &[String],
    ) -> Self {
        let extensions = extension_ids.iter().map(|id| format!("chrome-extension://{}", id.trim()));
        Self {
            port,
            origins: origins
                .iter()
                .cloned()
                .chain(extensions)
                .chain([OFFICIAL_EDITOR.into()])
                .collect(),
            page_key: operator_key.derive("page"),
            pass: extension_pass(operator_key),
            tickets: Mutex::default(),
        }
    }

    pub(crate) fn page_origin(&self) -> String {
        self.origin("127.0.0.1")
    }

    /// Another site to the browser, so sketches get another process and none of the page's storage.
    pub(crate) fn stage_origin(&self) -> String {
        self.origin("localhost")
    }

    fn origin(&self, host: &str) -> String {
        if self.port == 80 {
            format!("http://{host}")
        } else {
            format!("http://{host}:{}", self.port)
        }
    }

    pub(crate) fn admits(&self, origin: &str, pass: &str) -> bool {
        let is_listed = origin == self.page_origin()
            || self.origins.iter().any(|listed| listed.eq_ignore_ascii_case(origin));
        let is_our_extension =
            origin.starts_with("chrome-extension://") && self.pass.matches(pass.as_bytes());
        (is_listed || is_our_extension) && origin != self.stage_origin()
    }

    /// Good for one page or terminal, for two minutes.
    pub(crate) fn new_ticket(&self) -> std::io::Result<Secret> {
        let ticket = Secret::random()?;
        let mut tickets = self.tickets.lock();
        tickets.push_front((ticket.clone(), Instant::now()));
        tickets.truncate(MAX_TICKETS);
        Ok(ticket)
    }

    /// Whether the ticket was good. It is no longer.
    pub fn take_ticket(&self, ticket: &str) -> bool {
        let mut tickets = self.tickets.lock();
        let used = tickets.iter().position(|(known, _)| known.matches(ticket.as_bytes()));
        used.and_then(|index| tickets.remove(index))
            .is_some_and(|(_, made)| made.elapsed() < TICKET_LIFE)
    }

    /// The page's key, if the page has it already or brings a ticket for it.
    pub fn unlock(&self, origin: &str, key: &str, ticket: &str) -> Option<&Secret> {
        if origin != self.page_origin() {
            return None;
        }
        (self.take_ticket(ticket) || self.page_key.matches(key.as_bytes()))
            .then_some(&self.page_key)
    }
}

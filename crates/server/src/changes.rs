//! How the stdio proxy learns that the deck's tools have changed.

use std::{sync::Arc, time::Duration};

use axum::{
    Json,
    body::Bytes,
    extract::{Query, State},
    http::Request,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::{Address, Connection, http::Shared};

const LONGEST_WAIT: Duration = Duration::from_secs(50);

#[derive(Deserialize)]
pub struct Known {
    since: Option<u64>,
}

/// `GET /deck/revision` answers once the tools' revision is not `since`, or after a while.
pub async fn revision(
    State(shared): State<Arc<Shared>>,
    Query(known): Query<Known>,
) -> Json<Value> {
    let mut revision = shared.deck.gate.revision();
    tokio::select! {
        _ = revision.wait_for(|revision| Some(*revision) != known.since) => {}
        () = tokio::time::sleep(LONGEST_WAIT) => {}
        () = shared.closed() => {}
    }
    Json(json!({ "ok": true, "revision": *revision.borrow() }))
}

/// Rises whenever the tools may have changed. It follows each deck that `decks` names, and never
/// starts one, or `hydra-deck stop` would not last.
pub fn follow(mut decks: watch::Receiver<Option<Address>>) -> watch::Receiver<u64> {
    let (sender, changes) = watch::channel(0);
    tokio::spawn(async move {
        let mut has_seen_one = false;
        loop {
            let address = decks.borrow_and_update().clone();
            if let Some(address) = address {
                let announce = || sender.send_modify(|count| *count += 1);
                if std::mem::replace(&mut has_seen_one, true) {
                    announce();
                }
                follow_one(address, announce).await;
            }
            if decks.changed().await.is_err() {
                return;
            }
        }
    });
    changes
}

/// Returns when the deck has gone.
async fn follow_one(address: Address, announce: impl Fn()) -> Option<()> {
    let mut connection = Connection::open(address).await.ok()?;
    let mut known = None;
    loop {
        let query = known.map_or(String::new(), |since| format!("?since={since}"));
        let request = Request::get(format!("/deck/revision{query}"));
        let answer = connection.send(request, Bytes::new()).await.ok()?;
        let revision = answer.json.get("revision")?.as_u64()?;
        if known.replace(revision).is_some_and(|known| known != revision) {
            announce();
        }
    }
}

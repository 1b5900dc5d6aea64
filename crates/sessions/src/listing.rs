//! The list of sessions, and the news of its changes.

use serde_json::{Value, json};

use crate::{
    Client, Hub,
    hub::{ACTIVITY, IDLE, Session},
    text,
};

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
        let meta = json!({"unreadable": self.unreadable});
        format!(r#"{{"items":[{}],"_meta":{meta}{next}}}"#, items.join(","))
    }
}

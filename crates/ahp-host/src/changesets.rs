//! A session's two changesets, which are kept up to date while somebody watches.

use std::{collections::BTreeMap, io, path::Path, sync::Arc};

use serde_json::{Value, json};
use sessions::{Fault, Guest, Workplace, file_uri};
use tokio::task::spawn_blocking;

use crate::{Host, Level, files, git};

const MAX_FILES: usize = 5000;
/// A new file that is larger gets no count of its lines, which each refresh would have to repeat.
const MAX_COUNTED_BYTES: u64 = 1 << 20;

/// The session, and whether only its own edits count.
fn parse(channel: &str) -> Option<(&str, bool)> {
    let (session, kind) = channel.rsplit_once("/changeset/")?;
    matches!(kind, "session" | "uncommitted").then_some((session, kind == "session"))
}

fn entry(path: &Path, base: Option<&str>, added: Option<u64>, removed: Option<u64>) -> Value {
    let uri = file_uri(path);
    let before = base.map(|base| json!({"uri": uri, "content": {"uri": git::uri(path, base)}}));
    let now = path.symlink_metadata().ok();
    let after =
        now.map(|it| json!({"uri": uri, "content": {"uri": uri, "nonce": files::etag(&it)}}));
    json!({"id": uri, "edit": {"before": before, "after": after, "diff": {"added": added, "removed": removed}}})
}

/// By id.
fn changes(place: &Workplace, is_own: bool) -> io::Result<BTreeMap<String, Value>> {
    let root = git::root(&place.folder)?;
    let base = place.base.clone().filter(|_| is_own).map_or_else(|| git::head(&root), Ok)?;
    let diff = |form: &[&str]| {
        let options = ["diff", "-z", "--no-renames", "--no-ext-diff", "--no-textconv"];
        git::fields(&root, &[&options, form, &[&base, "--"]].concat())
    };
    let counts =
        |name: &str| Some(root.join(name)).filter(|it| !is_own || place.edited.contains(it));
    let new: std::collections::HashSet<_> =
        diff(&["--name-only", "--diff-filter=A"])?.into_iter().collect();
    let tracked = diff(&["--numstat"])?.into_iter().filter_map(|row| {
        let [added, removed, name] = row.splitn(3, '\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        let base = Some(base.as_str()).filter(|_| !new.contains(name));
        Some(entry(&counts(name)?, base, added.parse().ok(), removed.parse().ok()))
    });
    let untracked = git::fields(&root, &["ls-files", "-z", "--others", "--exclude-standard"])?;
    let untracked = untracked.iter().filter_map(|name| counts(name)).map(|path| {
        let text = Some(&path)
            .filter(|it| {
                it.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_COUNTED_BYTES)
            })
            .and_then(|it| files::read_file(it).ok());
        let lines = text
            .filter(|it| !it.contains(&0))
            .map(|it| it.split_inclusive(|c| *c == b'\n').count() as u64);
        entry(&path, None, lines, Some(0))
    });
    let files: Vec<_> = tracked.chain(untracked).take(MAX_FILES + 1).collect();
    if files.len() > MAX_FILES {
        return Err(io::Error::other(format!(
            "over {MAX_FILES} files have changed, which is the limit"
        )));
    }
    Ok(files.into_iter().map(|file| (sessions::text(&file["id"]).into(), file)).collect())
}

impl Host {
    /// Makes the channel, if it is a changeset's.
    pub(crate) fn open_changeset(
        self: &Arc<Self>,
        level: Level,
        channel: &str,
    ) -> Result<(), Fault> {
        let Some((session, is_own)) = parse(channel) else { return Ok(()) };
        let place = self.sessions.lock().workplace(session).filter(|place| place.base.is_some());
        let Some(place) = place else { return Ok(()) };
        if !is_own && level != Level::Full {
            // It names files all over the repository, which may be wider than the session's folder.
            let root = place.folder.ancestors().find(|it| it.join(".git").exists());
            self.readable(level, root.unwrap_or(&place.folder))?;
        }
        let mut hub = self.sessions.lock();
        if !hub.has(channel) {
            let state = serde_json::from_value(json!({"status": "computing", "files": []}));
            hub.host(channel, Guest::Changeset(state.map_err(Fault::internal)?));
            tokio::spawn(self.clone().watch(channel.into(), session.into(), is_own));
        }
        Ok(())
    }

    async fn watch(self: Arc<Self>, channel: String, session: String, is_own: bool) {
        let (mut shown, mut status) = (BTreeMap::<String, Value>::new(), Value::Null);
        loop {
            let place = self.sessions.lock().workplace(&session);
            let Some(place) = place else { return self.sessions.lock().evict(&channel) };
            let found = spawn_blocking(move || changes(&place, is_own)).await;
            let mut actions = Vec::new();
            let now = match found.unwrap_or_else(|error| Err(error.into())) {
                Ok(files) => {
                    let gone = shown.keys().filter(|id| !files.contains_key(*id));
                    actions.extend(
                        gone.map(|id| json!({"type": "changeset/fileRemoved", "fileId": id})),
                    );
                    let changed = files.iter().filter(|(id, file)| shown.get(*id) != Some(file));
                    actions.extend(
                        changed.map(|(_, file)| json!({"type": "changeset/fileSet", "file": file})),
                    );
                    shown = files;
                    json!({"type": "changeset/statusChanged", "status": "ready"})
                }
                Err(error) => json!({"type": "changeset/statusChanged", "status": "error",
                                     "error": {"errorType": "git", "message": error.to_string()}}),
            };
            if now != status {
                status = now;
                actions.push(status.clone());
            }
            actions.into_iter().for_each(|action| self.sessions.lock().emit(&channel, action));
            tokio::time::sleep(self.settings.poll).await;
            let mut hub = self.sessions.lock();
            if !hub.is_watched(&channel) {
                return hub.evict(&channel);
            }
        }
    }
}

//! Files for tabs. A tab gets an unguessable address for one file that a sketch names, and no other.

use std::collections::VecDeque;
use std::path::PathBuf;

use engine::{Folders, LoadKind};
use server::Secret;

use crate::{Tabs, copies};

const MAX_ADDRESSES: usize = 1024;

#[derive(Default)]
struct Named {
    loads: Vec<String>,
    code: String,
}

impl Named {
    /// The engine stops at a sketch's first use of the browser, so it has not seen later loads.
    fn has(&self, target: &str) -> bool {
        let quoted = [
            format!("'{target}'"),
            format!("`{target}`"),
            serde_json::Value::from(target).to_string(),
        ];
        self.loads.iter().any(|load| load == target)
            || quoted.iter().any(|it| self.code.contains(it))
    }
}

pub(crate) struct Media {
    folders: Folders,
    /// By the piece that plays, and by the last draft.
    named: [Named; 2],
    addresses: VecDeque<(String, PathBuf)>,
}

impl Media {
    pub fn new(folders: Folders) -> Self {
        Self { folders, named: Default::default(), addresses: VecDeque::new() }
    }

    pub fn allow(&mut self, is_draft: bool, loads: Vec<String>, code: String) {
        self.named[usize::from(is_draft)] = Named { loads, code };
    }

    pub fn file(&self, address: &str) -> Option<PathBuf> {
        self.addresses.iter().find(|(known, _)| known == address).map(|(_, path)| path.clone())
    }

    fn address(&mut self, path: PathBuf) -> std::io::Result<String> {
        let known = self.addresses.iter().position(|(_, other)| *other == path);
        let address = match known.and_then(|index| self.addresses.remove(index)) {
            Some((address, _)) => address,
            None => Secret::random()?.expose().to_owned(),
        };
        self.addresses.push_front((address.clone(), path));
        self.addresses.truncate(MAX_ADDRESSES);
        Ok(address)
    }
}

impl Tabs {
    /// The operator's page may ask for whatever a sketch in the engine could read.
    pub(crate) async fn locate(
        &self,
        kind: &str,
        target: String,
        is_operator: bool,
    ) -> Result<String, String> {
        let wants_copy = kind == "video copy";
        let kind = match kind {
            "script" => LoadKind::Script,
            "image" => LoadKind::Image { flipped: false },
            "video" | "video copy" => LoadKind::Video,
            other => return Err(format!("the deck serves no {other:?}")),
        };
        let folders = {
            let media = self.0.media.lock();
            if !is_operator && !media.named.iter().any(|named| named.has(&target)) {
                return Err("the piece does not name it".into());
            }
            media.folders.clone()
        };
        let cache = folders.cache.clone();
        let located = tokio::task::spawn_blocking(move || engine::locate(&folders, kind, &target));
        let mut path = located.await.map_err(|error| error.to_string())??;
        if wants_copy {
            path = copies::playable_copy(&cache, &path).await.map_err(|error| {
                format!("the browser cannot decode it, and it could not be converted: {error}")
            })?;
        }
        self.0.media.lock().address(path).map_err(|error| error.to_string())
    }
}

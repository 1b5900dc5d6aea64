//! Keeps the registry's shelf the same as the folder, whoever writes to that.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use tools::{Refusal, blocking};

use crate::{
    Toolbox,
    folder::{File, Folder},
    manifest::{self, Manifest},
    protocol::{Failure, Fault, ToChild},
    python,
    sandbox::Answering,
};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// For a module's top level, which should only declare things.
const LOAD_LIMIT: Duration = Duration::from_secs(3);

/// A tool's code, checked.
#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub code: String,
    pub manifest: Manifest,
}

/// A tool as it was loaded from its file.
pub struct Written {
    pub source: Source,
    pub file: File,
    pub version: Option<u32>,
    /// A repair that waits for the next call, and how many have been tried.
    pub untried: Mutex<Option<(Source, u32)>>,
}

#[derive(Clone)]
pub struct Entry {
    pub file: File,
    /// Or a sentence on why it does not load.
    pub tool: Result<Arc<Written>, String>,
    /// It may have failed only because the machine was busy, so a call tries it again.
    is_in_doubt: bool,
}

pub struct Stock {
    pub folder: Folder,
    pub entries: BTreeMap<String, Entry>,
    is_watched: bool,
}

impl Stock {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder: Folder(folder), entries: BTreeMap::new(), is_watched: false }
    }
}

impl Toolbox {
    pub(crate) fn folder(&self) -> Folder {
        self.0.stock.lock().folder.clone()
    }

    pub(crate) fn entry(&self, name: &str) -> Option<Entry> {
        self.0.stock.lock().entries.get(name).cloned()
    }

    /// A tool that has not changed costs one look at its file.
    pub(crate) async fn refresh(self, name: Option<String>) {
        match name.and_then(|name| Some((self.entry(&name)?, name))) {
            Some((entry, name)) if entry.is_in_doubt => self.mark_stale(&name),
            Some((Entry { file, .. }, _))
                if File::at(file.path.clone()).as_ref() == Some(&file) =>
            {
                return;
            }
            _ => {}
        }
        // A task of its own, so that a client that hangs up leaves nothing half done.
        let _ = tokio::spawn(async move {
            let _turn = self.0.turn.lock().await;
            self.scan().await;
        })
        .await;
    }

    /// Has the next scan load the tool again.
    pub(crate) fn mark_stale(&self, name: &str) {
        if let Some(entry) = self.0.stock.lock().entries.get_mut(name) {
            entry.file.modified = SystemTime::UNIX_EPOCH;
        }
    }

    pub(crate) async fn use_folder(&self, path: PathBuf) {
        let _turn = self.0.turn.lock().await;
        let folder = Folder(path);
        if std::mem::replace(&mut self.0.stock.lock().folder, folder.clone()) != folder {
            seed(folder).await;
        }
        self.scan().await;
    }

    /// The caller holds the turn.
    pub(crate) async fn scan(&self) {
        let folder = self.folder();
        let is_first = !std::mem::replace(&mut self.0.stock.lock().is_watched, true);
        if is_first {
            seed(folder.clone()).await;
            self.watch();
        }
        let mut files = blocking(move || folder.files()).await;
        let mut has_changed = false;
        self.0.stock.lock().entries.retain(|name, entry| {
            let Some(file) = files.get(name) else {
                self.shelf().remove(name);
                has_changed = true;
                return false;
            };
            if *file == entry.file {
                files.remove(name);
            }
            true
        });
        for (name, file) in files {
            let loaded = self.load(&name, &file).await.map(Arc::new);
            let is_in_doubt = loaded.as_ref().is_err_and(|it| it.fault != Fault::Threw);
            let tool = loaded.map_err(|failure| described(&failure));
            has_changed = true;
            self.shelf().put(&name, file.modified, tool.clone().map(|it| self.declare(it)));
            self.0.stock.lock().entries.insert(name, Entry { file, tool, is_in_doubt });
        }
        // Whoever asked first is about to be told.
        if has_changed && !is_first {
            self.shelf().announce();
        }
    }

    /// Polls, which also works on network drives and whichever way an editor saves.
    fn watch(&self) {
        let toolbox = self.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(POLL_INTERVAL).await;
                toolbox.0.sandbox.retire_idle();
                let _turn = toolbox.0.turn.lock().await;
                toolbox.scan().await;
            }
        });
    }

    async fn load(&self, name: &str, file: &File) -> Result<Written, Failure> {
        self.check_name(name).map_err(invalid)?;
        let reading = file.clone();
        let code = blocking(move || reading.read()).await.map_err(invalid)?;
        let source = match self.0.settings.python() {
            _ if !file.is_python() => self.inspect(name, code).await?,
            Some(python) => {
                let exports = python::describe(&python, name, &code).await?;
                Source {
                    name: name.into(),
                    code,
                    manifest: Manifest::read(exports).map_err(invalid)?,
                }
            }
            None => return Err(invalid(python::IS_OFF.into())),
        };
        if source.manifest.description.trim().is_empty() {
            return Err(invalid("It exports no `description`.".into()));
        }
        let (folder, kept) = (self.folder(), (name.to_owned(), file.clone()));
        let version = blocking(move || folder.keep_version(&kept.0, &kept.1, false)).await;
        let version =
            version.inspect_err(|error| tracing::warn!("no version of {name} is kept: {error}"));
        Ok(Written { source, file: file.clone(), version: version.ok(), untried: Mutex::default() })
    }

    pub(crate) fn check_name(&self, name: &str) -> Result<(), String> {
        if self.shelf().is_built_in(name) {
            return Err(format!("{name} is the name of a built-in tool."));
        }
        manifest::check_name(name)
    }

    /// Evaluates a module in the sandbox, with no grants, to read its exports.
    pub(crate) async fn inspect(&self, name: &str, code: String) -> Result<Source, Failure> {
        let refuse = |_| -> Answering {
            let say = "A tool can reach nothing while it loads.";
            Box::pin(std::future::ready(Err(Refusal::new("loading", say, "Do that in `run`."))))
        };
        let _place = self.0.sandbox.loading.acquire().await;
        let job = ToChild::Job { name: name.into(), code: code.clone(), arguments: None };
        let exports = self.0.sandbox.run(&job, Instant::now() + LOAD_LIMIT, refuse).await?.result;
        Ok(Source { name: name.into(), code, manifest: Manifest::read(exports).map_err(invalid)? })
    }
}

async fn seed(folder: Folder) {
    if let Err(error) = blocking(move || folder.seed()).await {
        tracing::warn!("the starter tools cannot be installed: {error}");
    }
}

pub fn invalid(sentence: String) -> Failure {
    Failure::new(Fault::Threw, sentence)
}

/// The failure, and the first place in its trace.
pub fn described(failure: &Failure) -> String {
    match failure.trace.lines().next() {
        Some(place) => format!("{} ({}).", failure.message.trim_end_matches('.'), place.trim()),
        None => failure.sentence(),
    }
}

//! What all the tools share: the engine, the stored piece, and whose turn it is to write.

use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use engine::{Engine, Transition};
use parking_lot::{Mutex, MutexGuard};
use piece::library::Library;
use piece::{Entry, Hand, Piece, Stamp, Store};
use show::Show;
use tokio::sync::{Notify, Semaphore, watch};
use tools::{Refusal, blocking};

use crate::cues::Cues;
use crate::health::Checkup;
use crate::log::Log;
use crate::surfaces::Showing;
use crate::turn::Turn;
use crate::write::{Edit, Writer};
use crate::{MEDIA, SKETCHES, folders};

pub(crate) const MAX_WAITING_WRITES: usize = 1024;
/// The least time between two writes of `document.json`.
const DOCUMENT_PAUSE: Duration = Duration::from_millis(500);
const WELCOME: &str = include_str!("../text/welcome.txt");

/// The Hydra side of a deck. Cheap to clone.
#[derive(Clone)]
pub struct Hydra(Arc<Shared>);

pub struct Shared {
    pub(crate) home: PathBuf,
    pub(crate) engine: Engine,
    pub inputs: inputs::Inputs,
    pub tabs: tabs::Tabs,
    pub show: Show,
    pub(crate) cues: tokio::sync::Mutex<Cues>,
    pub(crate) showing: Mutex<Showing>,
    pub(crate) clock_is_stale: Notify,
    pub(crate) library: Library,
    /// Held from the dry run to the store, so that what was tested is what plays and is kept.
    pub(crate) turn: Arc<tokio::sync::Mutex<()>>,
    pub(crate) agents_line: Arc<tokio::sync::Mutex<()>>,
    /// Agents' checks and knob moves queue here, and not in the engine ahead of a person's write.
    pub(crate) checks_line: tokio::sync::Mutex<()>,
    pub(crate) moves_line: tokio::sync::Mutex<()>,
    pub(crate) queue: Semaphore,
    /// Signalled by each hush, which ends every write that began before it.
    pub(crate) hushes: watch::Sender<()>,
    /// Whether the stored piece has been handed to the engine.
    pub(crate) resumed: watch::Sender<bool>,
    present: Mutex<Present>,
    log: Mutex<Log>,
    document_is_stale: Notify,
    writing_document: Mutex<()>,
}

#[derive(Clone)]
pub(crate) struct Present {
    /// The store's piece, except after a hush that could not be stored.
    pub piece: Arc<Piece>,
    pub store: Store,
}

#[derive(Debug, thiserror::Error)]
#[error("the piece in {} cannot be opened: {cause}", home.display())]
pub struct OpenError {
    home: PathBuf,
    cause: io::Error,
}

impl Deref for Hydra {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Hydra {
    /// Opens the piece stored under `home` and starts it playing, without waiting for the engine.
    pub async fn open(home: &Path, show: &Show) -> Result<Self, OpenError> {
        let failed = |cause| OpenError { home: home.into(), cause };
        let home = std::path::absolute(home).map_err(failed)?;
        std::fs::create_dir_all(home.join(MEDIA)).map_err(failed)?;
        let (engine, events) = Engine::start(folders(&home, &home.join(MEDIA)));
        let (tabs, tab_problems) = tabs::Tabs::new(folders(&home, &home.join(MEDIA)));
        let folder = home.clone();
        let opened = blocking(move || Store::open(&folder, SystemTime::now())).await;
        let (store, mut damage) = opened.map_err(failed)?;
        let cues = Cues::open(&home, &mut damage);
        tabs.share_with_operator("cues", cues.list());
        let hydra = Self(Arc::new(Shared {
            inputs: inputs::Inputs::open(&engine),
            show: show.clone(),
            cues: cues.into(),
            showing: Mutex::default(),
            clock_is_stale: Notify::new(),
            log: Mutex::new(Log::new(damage, tabs.clone())),
            tabs,
            library: Library::new(home.join(SKETCHES)),
            home,
            engine,
            turn: Arc::default(),
            agents_line: Arc::default(),
            checks_line: tokio::sync::Mutex::default(),
            moves_line: tokio::sync::Mutex::default(),
            queue: Semaphore::new(MAX_WAITING_WRITES),
            hushes: watch::Sender::new(()),
            resumed: watch::Sender::new(false),
            present: Mutex::new(Present { piece: Arc::clone(store.piece()), store }),
            document_is_stale: Notify::new(),
            writing_document: Mutex::default(),
        }));
        hydra.show_in_tabs(Transition::Cut, false);
        tokio::spawn(hydra.clone().follow_tabs(tab_problems));
        let turn = Turn::first(&hydra).await;
        tokio::spawn(hydra.clone().resume(turn));
        tokio::spawn(hydra.clone().share_clock());
        tokio::spawn(hydra.clone().follow_engine(events));
        tokio::spawn(hydra.clone().keep_document_fresh());
        tokio::spawn(crate::toolset::controls::run(hydra.clone()));
        tokio::spawn(hydra.clone().share_banner());
        show.watch(Checkup::new(&hydra));
        Ok(hydra)
    }

    pub fn register(&self, registry: &mut tools::Registry) {
        crate::toolset::register(self, registry);
    }

    /// Plays a starter picture, if nothing has ever been played in this home.
    pub async fn play_welcome_if_new(&self) {
        if self.present().store.last_id() > 0 {
            return;
        }
        let writer = Writer::bookkeeping(Hand::DECK.author, "welcome");
        let welcome = self.write(writer, |present: &Present| {
            if present.store.last_id() > 0 {
                return Err(Refusal::new("not_new", "Someone played first.", ""));
            }
            let piece = present.piece.with_block("welcome", WELCOME.trim_end(), Hand::DECK);
            Ok(Edit::new(piece.map_err(crate::refusals::edit)?, Transition::Cut))
        });
        if let Err(refusal) = welcome.await {
            tracing::warn!("the starter picture is not playing: {}", refusal.say);
        }
    }

    pub fn sketches_folder(&self) -> &Path {
        self.library.folder()
    }

    pub async fn shutdown(&self) {
        // A write that is stuck in a load must not keep the deck from ending.
        _ = tokio::time::timeout(Duration::from_secs(2), self.store_knobs()).await;
        self.write_document().await;
        self.engine.shutdown().await;
    }

    pub(crate) fn present(&self) -> Present {
        self.present.lock().clone()
    }

    pub(crate) fn piece(&self) -> Arc<Piece> {
        Arc::clone(&self.present.lock().piece)
    }

    pub(crate) fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock()
    }

    /// Makes `piece` the present one without storing it.
    pub(crate) fn adopt(&self, _turn: &Turn, piece: Arc<Piece>) {
        self.present.lock().piece = piece;
    }

    /// Stores `piece` durably, and only then makes it the present one.
    pub(crate) async fn commit(
        &self,
        _turn: &Turn,
        piece: Arc<Piece>,
        stamp: Stamp,
    ) -> io::Result<Entry> {
        let mut store = self.present().store;
        let (store, entry) =
            blocking(move || store.commit(piece, stamp).map(|entry| (store, entry))).await?;
        *self.present.lock() = Present { piece: Arc::clone(store.piece()), store };
        self.document_is_stale.notify_one();
        Ok(entry)
    }

    async fn keep_document_fresh(self) {
        loop {
            self.write_document().await;
            tokio::time::sleep(DOCUMENT_PAUSE).await;
            self.document_is_stale.notified().await;
        }
    }

    async fn write_document(&self) {
        let hydra = self.clone();
        let written = blocking(move || {
            let _writing = hydra.writing_document.lock();
            hydra.present().store.write_document()
        });
        if let Err(error) = written.await {
            tracing::warn!("document.json is behind the history: {error}");
        }
    }
}

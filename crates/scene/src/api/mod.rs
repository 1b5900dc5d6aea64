//! A project's own type declarations: finding them, and keeping their index fresh.

mod index;
mod parse;
mod source;
mod symbol;

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    num::NonZeroUsize,
    path::{MAIN_SEPARATOR, Path, PathBuf},
    sync::Arc,
    thread,
};

pub use index::{Index, Match};
use lru::LruCache;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use symbol::{Kind, Member, Role, Symbol};
use walkdir::{DirEntry, WalkDir};

const PACKAGES_KEPT: NonZeroUsize = NonZeroUsize::new(16).unwrap();
const MAX_ENTRIES: usize = 20_000;
const MAX_FILE_BYTES: u64 = 4 << 20;
/// The parser recurses, and a chain such as `a = a = …` nests without brackets. A stack that
/// overflows would end the deck, and one that is not used costs only addresses.
const STACK_PER_BYTE: usize = 2048;
/// Files up to this size share a thread.
const USUAL_FILE_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Name {
    #[serde(rename = "ohzi-core")]
    Core,
    #[serde(rename = "ohzi-components")]
    Components,
    #[serde(rename = "pit-js")]
    Pit,
    #[serde(rename = "three")]
    Three,
}

/// Where each package may be, in order of preference.
pub const PLACES: [(Name, &[&str]); 4] = [
    (Name::Core, &["core/types", "node_modules/ohzi-core/types"]),
    (Name::Components, &["components/types", "node_modules/ohzi-components/types"]),
    (Name::Pit, &["pit/types", "node_modules/pit-js/types"]),
    (Name::Three, &["node_modules/@types/three"]),
];

pub struct Package {
    pub name: Name,
    pub folder: PathBuf,
    pub symbols: Vec<Symbol>,
    /// Files that could not be read, each with its reason.
    pub problems: Vec<String>,
    stamp: u64,
}

pub struct Library(Mutex<LruCache<PathBuf, Arc<Package>>>);

impl Default for Library {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(PACKAGES_KEPT)))
    }
}

impl Library {
    /// The packages of the project that `folder` is in. Like Node.js, it looks upwards.
    pub fn index(&self, folder: &Path) -> Index {
        let found = PLACES.iter().filter_map(|(name, places)| {
            let mut all =
                folder.ancestors().flat_map(|root| places.iter().map(move |it| (root, it)));
            let (root, place) = all.find(|(root, place)| root.join(place).is_dir())?;
            Some(self.package(*name, root.join(place), place.starts_with("node_modules")))
        });
        Index(found.collect())
    }

    fn package(&self, name: Name, folder: PathBuf, is_installed: bool) -> Arc<Package> {
        let stamp = stamp(&folder, is_installed);
        if let Some(known) = self.0.lock().get(&folder).filter(|known| known.stamp == stamp) {
            return Arc::clone(known);
        }
        let mut package =
            Package { name, folder, symbols: Vec::new(), problems: Vec::new(), stamp };
        package.read();
        let package = Arc::new(package);
        self.0.lock().put(package.folder.clone(), Arc::clone(&package));
        package
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> {
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|it| it.depth() == 0 || it.file_name() != "node_modules");
    entries.flatten().take(MAX_ENTRIES)
}

fn is_declaration(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    entry.file_type().is_file() && name.ends_with(".d.ts")
}

/// Changes when the declarations do. An installed package changes only with its `package.json`,
/// unless it is a link to somebody's checkout.
fn stamp(folder: &Path, is_installed: bool) -> u64 {
    let is_in_store = || {
        let real = fs::canonicalize(folder).unwrap_or_default();
        real.components().any(|part| part.as_os_str() == "node_modules")
    };
    let manifests = folder.ancestors().take(2).map(|it| it.join("package.json"));
    let manifest = manifests.filter(|_| is_installed).find(|it| it.is_file() && is_in_store());
    let mut hasher = DefaultHasher::new();
    let mut add = |path: PathBuf| {
        let state =
            fs::metadata(&path).ok().map(|it| (it.len(), it.modified().ok(), it.created().ok()));
        (path, state).hash(&mut hasher);
    };
    match manifest {
        Some(manifest) => add(manifest),
        None => entries(folder).filter(is_declaration).map(DirEntry::into_path).for_each(add),
    }
    hasher.finish()
}

fn with_stack_for<T: Send>(bytes: usize, work: impl FnOnce() -> T + Send) -> Result<T, String> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(bytes * STACK_PER_BYTE);
        let thread = thread.spawn_scoped(scope, work).map_err(|error| error.to_string())?;
        thread.join().map_err(|_| "the parser failed".into())
    })
}

impl Package {
    fn read(&mut self) {
        let (folder, all) = (self.folder.clone(), entries(&self.folder).collect::<Vec<_>>());
        if all.len() == MAX_ENTRIES {
            let problem =
                format!("Only the first {MAX_ENTRIES} files of {} were read.", folder.display());
            self.problems.push(problem);
        }
        let files = all.iter().filter(|entry| is_declaration(entry));
        let work = || files.for_each(|entry| self.read_file(entry.path()));
        if let Err(why) = with_stack_for(USUAL_FILE_BYTES, work) {
            self.problems.push(format!("{} was not read whole: {why}.", folder.display()));
        }
    }

    fn read_file(&mut self, path: &Path) {
        let file = path.strip_prefix(&self.folder).unwrap_or(path).to_string_lossy();
        let file = file.replace(MAIN_SEPARATOR, "/");
        let read = || {
            if fs::metadata(path).is_ok_and(|it| it.len() > MAX_FILE_BYTES) {
                return Err(format!("it is larger than {} MB", MAX_FILE_BYTES >> 20));
            }
            let bytes = fs::read(path).map_err(|error| error.to_string())?;
            let text = encoding_rs::UTF_8.decode(&bytes).0;
            let parse = || parse::symbols(&text, &file);
            if text.len() > USUAL_FILE_BYTES { with_stack_for(text.len(), parse)? } else { parse() }
        };
        match read() {
            Ok(symbols) => self.symbols.extend(symbols),
            Err(why) => self.problems.push(format!("{} was skipped: {why}.", path.display())),
        }
    }
}

//! A project's own type declarations: finding them, and keeping their index fresh.

mod index;
mod parse;
mod source;
mod symbol;

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    num::NonZeroUsize,
    path::{Path, PathBuf},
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
const MAX_FILES: usize = 20_000;
const MAX_FILE_BYTES: u64 = 4 << 20;
/// The parser recurses, and a chain such as `() => () => …` nests without brackets.
const STACK_PER_BYTE: u64 = 256;
const BASE_STACK: u64 = 16 << 20;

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

fn declarations(folder: &Path) -> impl Iterator<Item = DirEntry> {
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|it| it.depth() == 0 || it.file_name() != "node_modules");
    entries.flatten().take(MAX_FILES).filter(|entry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        entry.file_type().is_file() && name.ends_with(".d.ts")
    })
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
        None => declarations(folder).map(DirEntry::into_path).for_each(add),
    }
    hasher.finish()
}

impl Package {
    fn read(&mut self) {
        let size = |entry: &DirEntry| entry.metadata().map_or(0, |it| it.len());
        let files: Vec<_> =
            declarations(&self.folder).map(|it| (size(&it), it.into_path())).collect();
        let largest = files.iter().map(|(size, _)| *size).max().unwrap_or(0).min(MAX_FILE_BYTES);
        let stack = (BASE_STACK + largest * STACK_PER_BYTE) as usize;
        let failure = thread::scope(|scope| {
            let work = || files.iter().for_each(|(size, path)| self.read_file(path, *size));
            thread::Builder::new().stack_size(stack).spawn_scoped(scope, work).err()
        });
        self.problems.extend(failure.map(|error| format!("{}: {error}", self.folder.display())));
    }

    fn read_file(&mut self, path: &Path, size: u64) {
        let file = path.strip_prefix(&self.folder).unwrap_or(path).to_string_lossy();
        let read = || {
            if size > MAX_FILE_BYTES {
                return Err(format!("it is larger than {} MB", MAX_FILE_BYTES >> 20));
            }
            let bytes = fs::read(path).map_err(|error| error.to_string())?;
            parse::symbols(&encoding_rs::UTF_8.decode(&bytes).0, &file)
        };
        match read() {
            Ok(symbols) => self.symbols.extend(symbols),
            Err(why) => self.problems.push(format!("{} was skipped: {why}.", path.display())),
        }
    }
}

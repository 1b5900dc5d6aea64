//! The toolbox folder: one file for each tool, and every version that there has been.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

pub const MAX_SOURCE_BYTES: u64 = 256 << 10;
const VERSIONS: &str = ".versions";
/// There once the starter tools have been installed, so that a removed one stays removed.
const SEEDED: &str = ".seeded";

macro_rules! seeds {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../seeds/", $name, ".js")))),*] };
}

const SEEDS: [(&str, &str); 9] = seeds![
    "fetch_webpage",
    "wiki_summary",
    "currency_convert",
    "scrape_hacker_news",
    "hash_text",
    "url_unshorten",
    "build_and_drop",
    "palette_from_picture",
    "block_variations"
];

/// A tool's file, and enough of its state to notice an edit.
#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub path: PathBuf,
    pub modified: SystemTime,
    bytes: u64,
}

impl File {
    pub fn at(path: PathBuf) -> Option<Self> {
        let metadata = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        Some(Self { path, modified: metadata.modified().ok()?, bytes: metadata.len() })
    }

    pub fn is_python(&self) -> bool {
        extension(&self.path) == "py"
    }

    /// An error is a sentence.
    pub fn read(&self) -> Result<String, String> {
        if self.bytes > MAX_SOURCE_BYTES {
            return Err(format!(
                "It is {} bytes, and the limit is {MAX_SOURCE_BYTES}.",
                self.bytes
            ));
        }
        let bytes = fs::read(&self.path).map_err(|error| format!("It cannot be read: {error}."))?;
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
            _ => Err("It is not UTF-8 text; save it as UTF-8.".into()),
        }
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

#[derive(Clone, PartialEq)]
pub struct Folder(pub PathBuf);

impl Folder {
    /// By name, in lower case. JavaScript hides Python of the same name.
    pub fn files(&self) -> BTreeMap<String, File> {
        self.all_files().collect()
    }

    /// Each comes after those that it hides.
    fn all_files(&self) -> impl Iterator<Item = (String, File)> {
        let paths = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|it| it.path());
        let mut paths: Vec<_> = paths.filter(|it| matches!(&*extension(it), "js" | "py")).collect();
        paths.sort_by_cached_key(|path| (extension(path) == "js", path.clone()));
        let named = |path: PathBuf| {
            let name = path.file_stem()?.to_string_lossy().to_lowercase();
            (!name.starts_with(['.', '_'])).then_some((name, File::at(path)?))
        };
        paths.into_iter().filter_map(named)
    }

    pub fn seed(&self) -> io::Result<()> {
        let is_declined =
            std::env::var("HYDRA_NO_SEED").is_ok_and(|it| !matches!(it.trim(), "" | "0"));
        if is_declined || self.0.join(SEEDED).exists() {
            return Ok(());
        }
        let files = self.files();
        for (name, code) in SEEDS {
            if files.get(name).is_none_or(File::is_python) {
                replace(&self.path_for(name), code.as_bytes(), true)?;
            }
        }
        replace(&self.0.join(SEEDED), b"", false)
    }

    fn path_for(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}.js"))
    }

    /// What is there is kept as a version first, whatever it is.
    pub fn write(&self, name: &str, code: &str, old: Option<&File>) -> io::Result<()> {
        old.map(|old| self.keep_version(name, old, true)).transpose()?;
        let path = old.filter(|old| !old.is_python()).map(|old| fs::canonicalize(&old.path));
        replace(&path.unwrap_or_else(|| Ok(self.path_for(name)))?, code.as_bytes(), true)
    }

    /// Takes hidden namesakes too, or one would be the tool. Returns the version that it is kept as.
    pub fn remove(&self, name: &str) -> io::Result<u32> {
        let files = self.all_files().filter(|(own, _)| own == name).map(|(_, file)| file);
        let (files, mut version) = (files.collect::<Vec<_>>(), 0);
        for file in &files {
            version = self.keep_version(name, file, true)?;
        }
        files.iter().try_for_each(|file| fs::remove_file(&file.path))?;
        Ok(version)
    }

    pub fn versions(&self, name: &str) -> BTreeMap<u32, PathBuf> {
        let entries =
            fs::read_dir(self.0.join(VERSIONS).join(name)).into_iter().flatten().flatten();
        let numbered = |path: PathBuf| Some((path.file_stem()?.to_str()?.parse().ok()?, path));
        entries.filter_map(|entry| numbered(entry.path())).collect()
    }

    /// Copies the file unless the last version is the same, and returns its number.
    pub fn keep_version(&self, name: &str, file: &File, durably: bool) -> io::Result<u32> {
        let bytes = fs::read(&file.path)?;
        let (last, path) = self.versions(name).pop_last().unwrap_or_default();
        if fs::read(&path).is_ok_and(|kept| kept == bytes) {
            if durably {
                fs::File::options().append(true).open(path)?.sync_all()?;
            }
            return Ok(last);
        }
        let kept = format!("{}.{}", last + 1, extension(&file.path));
        replace(&self.0.join(VERSIONS).join(name).join(kept), &bytes, durably)?;
        Ok(last + 1)
    }
}

fn replace(path: &Path, bytes: &[u8], durably: bool) -> io::Result<()> {
    let folder = path.parent().expect("it is inside the toolbox folder");
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().prefix(".writing-").tempfile_in(folder)?;
    draft.write_all(bytes)?;
    if durably {
        draft.as_file().sync_all()?;
    }
    draft.persist(path)?;
    Ok(())
}

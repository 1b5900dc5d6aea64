//! Which local files a sketch may name.

use std::path::{Path, PathBuf};

use super::Kind;
use crate::Folders;

const OPEN_FOLDERS: [&str; 2] = ["media", "sketches"];

/// The real path of a file that the sketch may read. Links are followed before anything is judged.
pub fn resolve(folders: &Folders, named: &Path, kind: Kind) -> Result<PathBuf, String> {
    let wanted = folders.base.join(tilde::expand(named));
    let path = wanted
        .canonicalize()
        .map_err(|error| format!("cannot open {}: {error}", wanted.display()))?;
    if !path.is_file() {
        return Err("it is not a file".into());
    }
    let private = folders.private.canonicalize().ok();
    if let Some(inside) = private.and_then(|private| path.strip_prefix(private).ok())
        && !OPEN_FOLDERS.iter().any(|folder| inside.starts_with(folder))
    {
        return Err(
            "in the deck's home, sketches can read only the media and sketches folders".into()
        );
    }
    // A syntax error quotes the text, so other kinds of file must not be run.
    let is_script = path
        .extension()
        .is_some_and(|ending| ["js", "mjs"].iter().any(|js| ending.eq_ignore_ascii_case(js)));
    if kind == Kind::Script && !is_script {
        return Err("a local script must be a .js file".into());
    }
    Ok(path)
}

//! What is asked of git. It only reads, and it blocks.

use std::{
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use sessions::file_uri;

use crate::files::check_size;

const SCHEME: &str = "deck-git:";

fn run(folder: &Path, arguments: &[&str]) -> io::Result<Vec<u8>> {
    let mut git = Command::new("git");
    // Watching must not take the index's lock from under the person or the agent.
    git.args([
        "--no-optional-locks",
        "-c",
        "core.fsmonitor=false",
        "-c",
        "diff.autoRefreshIndex=false",
    ]);
    child::keep_apart(&mut git);
    let output = git.args(arguments).current_dir(folder).stdin(Stdio::null()).output()?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::new(io::ErrorKind::NotFound, complaint.trim()));
    }
    Ok(output.stdout)
}

fn line(folder: &Path, arguments: &[&str]) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&run(folder, arguments)?).trim_end_matches(['\r', '\n']).into())
}

/// The fields of an output that was asked for with `-z`.
pub fn fields(folder: &Path, arguments: &[&str]) -> io::Result<Vec<String>> {
    let output = run(folder, arguments)?;
    Ok(String::from_utf8_lossy(&output).split_terminator('\0').map(String::from).collect())
}

pub fn root(folder: &Path) -> io::Result<PathBuf> {
    Path::new(&line(folder, &["rev-parse", "--show-toplevel"])?).canonicalize()
}

/// The current commit, or the empty tree in a repository that has none.
pub fn head(folder: &Path) -> io::Result<String> {
    let root = root(folder)?;
    line(&root, &["rev-parse", "--verify", "HEAD"])
        .or_else(|_| line(&root, &["hash-object", "-t", "tree", "--stdin"]))
}

/// Names a file as it was at a commit.
pub fn uri(path: &Path, commit: &str) -> String {
    format!("{}?{commit}", file_uri(path).replacen("file:", SCHEME, 1))
}

/// The file's own URI, and the commit.
pub fn parse_uri(uri: &str) -> Option<(String, &str)> {
    let (path, commit) = uri.strip_prefix(SCHEME)?.rsplit_once('?')?;
    let is_hash = commit.len() >= 40 && commit.bytes().all(|c| c.is_ascii_hexdigit());
    is_hash.then(|| (format!("file:{path}"), commit))
}

pub fn show(path: &Path, commit: &str) -> io::Result<Vec<u8>> {
    // The file's own folder may have been deleted with it.
    let folder = path.ancestors().skip(1).find(|it| it.is_dir()).unwrap_or(path);
    let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy();
    let object = format!("{commit}:./{}", name.replace(std::path::MAIN_SEPARATOR, "/"));
    check_size(line(folder, &["cat-file", "-s", &object])?.parse().unwrap_or_default())?;
    run(folder, &["cat-file", "blob", &object])
}

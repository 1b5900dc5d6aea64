//! Copies of videos that ffmpeg reads and browsers do not, such as ProRes, Hap and GIF.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use tokio::sync::Mutex;

const MAX_COPIES: usize = 64;
/// VP8 is quick to make, every browser has it, and it keeps transparency.
const ENCODING: &str = "-map 0:V:0 -c:v libvpx -pix_fmt yuva420p -auto-alt-ref 0 -g 15 \
    -deadline realtime -cpu-used 8 -crf 6 -b:v 40M -threads 2 -colorspace smpte170m \
    -vf scale=out_color_matrix=bt601 -f webm -y";

/// One at a time, so that a show keeps its cores and two tabs share one copy.
static CONVERTING: Mutex<()> = Mutex::const_new(());

pub async fn playable_copy(cache: &Path, video: &Path) -> io::Result<PathBuf> {
    let (facts, mut hasher) = (video.metadata()?, DefaultHasher::new());
    (video, facts.len(), facts.modified()?).hash(&mut hasher);
    let folder = cache.join("videos-for-tabs");
    let copy = folder.join(format!("{:016x}.webm", hasher.finish()));
    if !copy.exists() {
        let _turn = CONVERTING.lock().await;
        if !copy.exists() {
            std::fs::create_dir_all(&folder)?;
            make_room(&folder)?;
            convert(video, &copy).await?;
        }
    }
    Ok(copy)
}

async fn convert(video: &Path, copy: &Path) -> io::Result<()> {
    let part = copy.with_extension(format!("{}.part", std::process::id()));
    let mut command = ffmpeg::ffmpeg().map_err(io::Error::other)?;
    command.args(ffmpeg::Input::file(video)?.args()).args(ENCODING.split_whitespace());
    command.arg(ffmpeg::file_argument(&part)?);
    let output = tokio::process::Command::from(command).kill_on_drop(true).output().await?;
    if output.status.success() {
        return std::fs::rename(part, copy);
    }
    // It may not have been made.
    let _ = std::fs::remove_file(part);
    let complaints = String::from_utf8_lossy(&output.stderr);
    Err(io::Error::other(complaints.lines().next().unwrap_or("ffmpeg failed").to_owned()))
}

fn make_room(folder: &Path) -> io::Result<()> {
    let mut files = std::fs::read_dir(folder)?
        .map(|entry| entry.and_then(|entry| Ok((entry.metadata()?.modified()?, entry.path()))))
        .collect::<io::Result<Vec<_>>>()?;
    files.sort();
    for (_, oldest) in files.iter().rev().skip(MAX_COPIES - 1) {
        // Windows keeps a file that a tab is playing.
        let _ = std::fs::remove_file(oldest);
    }
    Ok(())
}

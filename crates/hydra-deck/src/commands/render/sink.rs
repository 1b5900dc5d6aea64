//! Where rendered frames go.

use std::{
    fs::File,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};
use engine::{Frame, Size};
use outputs::movie::{Abort, Encoder, Settings};

use crate::{cli::block_on, commands::serve, files::Replacement};

pub enum Format {
    Png,
    Raw,
    Movie(Settings),
}

enum Destination {
    File { draft: Replacement, path: PathBuf, may_overwrite: bool },
    Stdout(File),
}

pub struct Sink {
    /// Comes first, so that ffmpeg ends before its draft is removed.
    encoder: Option<Encoder>,
    abort: Abort,
    to: Destination,
    format: Format,
    size: Option<Size>,
}

/// Rust's own stdout would search every frame for line ends.
fn unbuffered_stdout() -> io::Result<File> {
    #[cfg(unix)]
    let stdout = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let stdout = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    stdout.map(File::from)
}

impl Sink {
    pub fn open(output: &Path, format: Format, may_overwrite: bool) -> Result<Self> {
        let abort = Abort::default();
        let to = if output == Path::new("-") {
            if io::stdout().is_terminal() {
                bail!("raw frames would flood the terminal; pipe them to a program or a file");
            }
            Destination::Stdout(unbuffered_stdout()?)
        } else {
            if !may_overwrite && output.is_file() {
                bail!("it exists. Pass --overwrite to replace it");
            }
            let draft = Replacement::begin(output)?;
            remove_when_interrupted(draft.draft_path().into(), abort.clone());
            Destination::File { draft, path: output.into(), may_overwrite }
        };
        Ok(Self { encoder: None, abort, to, format, size: None })
    }

    /// Of the frames written so far.
    pub fn size(&self) -> Option<Size> {
        self.size
    }

    pub fn take(&mut self, frame: &Frame) -> io::Result<()> {
        let Some(rgba) = frame.rgba else { return Ok(()) };
        if self.size.replace(frame.size).is_some_and(|before| before != frame.size) {
            let fault = "the sketch changed its size midway, which a video cannot; pass --size";
            return Err(io::Error::other(fault));
        }
        let draft = match &mut self.to {
            Destination::File { draft, .. } => draft,
            Destination::Stdout(stdout) => return stdout.write_all(rgba),
        };
        match (&self.format, &mut self.encoder) {
            (Format::Png, _) => draft.write(&engine::encode_png(frame.size, rgba)),
            (Format::Raw, _) => draft.write(rgba),
            (Format::Movie(_), Some(encoder)) => encoder.write(rgba),
            (Format::Movie(settings), unstarted) => {
                let abort = self.abort.clone();
                let encoder = Encoder::start(settings, frame.size, draft.draft_path(), abort)?;
                unstarted.insert(encoder).write(rgba)
            }
        }
    }

    pub fn finish(mut self) -> Result<()> {
        self.encoder.as_mut().map_or(Ok(()), Encoder::finish)?;
        match self.to {
            Destination::File { draft, path, may_overwrite: false } if path.exists() => {
                bail!("it appeared meanwhile, so the render is in {}", draft.keep()?.display())
            }
            Destination::File { draft, .. } => Ok(draft.finish()?),
            Destination::Stdout(_) => Ok(()),
        }
    }
}

/// A half-written file can be gigabytes.
fn remove_when_interrupted(draft: PathBuf, encoder: Abort) {
    const INTERRUPTED: i32 = 130;
    std::thread::spawn(move || {
        block_on::<()>(async {
            serve::interruption()?.await;
            encoder.abort(|| {
                let _ = std::fs::remove_file(draft);
                std::process::exit(INTERRUPTED)
            })
        })
    });
}

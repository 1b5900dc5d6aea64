//! `render`: a sketch to a file.

use std::{
    fs::File,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail};
use engine::{Frame, MAX_SIDE, RenderError, RenderJob, Size};
use hydra::SketchFile;
use indicatif::{ProgressBar, ProgressStyle};

use super::{check, serve};
use crate::{cli::block_on, diagnostics, files::Replacement, home::Home, terminal};

const MAX_FPS: f64 = 1000.0;
const MAX_FRAMES: u64 = 100_000_000;

#[derive(clap::Args)]
pub struct Options {
    /// A .js sketch or a saved piece
    file: PathBuf,
    /// A .png for the last frame, a .rgba for every frame (raw, top row first), or - for that on
    /// stdout
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// [default: what the sketch sets, or 1280x720]
    #[arg(long, value_name = "WxH", value_parser = size)]
    size: Option<Size>,
    /// Hydra's clock advances by 1/fps before each frame
    #[arg(long, default_value_t = 60.0, value_parser = fps)]
    fps: f64,
    /// How many frames to draw
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=MAX_FRAMES))]
    frames: u64,
    /// How long to draw for, in place of --frames
    #[arg(long, conflicts_with = "frames", value_parser = positive)]
    seconds: Option<f64>,
}

pub fn run(home: &Home, options: &Options) -> Result<ExitCode> {
    let frames = options.frame_count()?;
    let sketch = SketchFile::read(&options.file)?;
    let cannot_write = || format!("cannot write {}", options.output.display());
    let mut sink = Sink::open(&options.output).with_context(cannot_write)?;
    let job = RenderJob {
        folders: check::folders(home, &options.file)?,
        program: sketch.program.clone(),
        size: options.size,
        fps: options.fps,
        frames,
        every_frame: !sink.is_png,
    };
    // The bar hides itself when stderr is not a terminal.
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} frames, {eta} left")?;
    let progress = ProgressBar::new(frames).with_style(style);
    let rendered = engine::render(job, |frame| {
        progress.inc(1);
        sink.take(&frame)
    });
    progress.finish_and_clear();

    let mut report = match rendered {
        Ok(report) => report,
        // The reader has all that it wants, as with `| head -c` or ffmpeg's `-t`.
        Err(RenderError::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => {
            return Ok(ExitCode::SUCCESS);
        }
        Err(RenderError::Output(error)) => return Err(error).with_context(cannot_write),
        Err(RenderError::Engine(error)) => return Err(error.into()),
    };
    sketch.locate(&mut report);
    diagnostics::describe(&options.file, &sketch.program, &report)
        .into_iter()
        .for_each(terminal::note);
    if !report.errors.is_empty() {
        terminal::note(format!("{} is refused, and no file is written.", options.file.display()));
        return Ok(ExitCode::FAILURE);
    }
    let Size { width, height } = sink.size.context("the engine drew no frame")?;
    let which = if sink.is_png {
        format!("frame {frames}")
    } else {
        terminal::count(frames as usize, "frame")
    };
    sink.finish().with_context(cannot_write)?;
    terminal::note(format!("Wrote {which} at {width}x{height} to {}.", options.output.display()));
    Ok(ExitCode::SUCCESS)
}

impl Options {
    fn frame_count(&self) -> Result<u64> {
        let Some(seconds) = self.seconds else { return Ok(self.frames) };
        let frames = (seconds * self.fps).round().max(1.0);
        if frames > MAX_FRAMES as f64 {
            bail!("--seconds and --fps make more than the limit of {MAX_FRAMES} frames");
        }
        Ok(frames as u64)
    }
}

enum Destination {
    File(Replacement),
    Stdout(File),
}

/// Rust's own stdout would search every frame for line ends.
fn unbuffered_stdout() -> io::Result<File> {
    #[cfg(unix)]
    let stdout = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let stdout = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    stdout.map(File::from)
}

/// Where the frames go.
struct Sink {
    to: Destination,
    is_png: bool,
    /// Of the frames written so far.
    size: Option<Size>,
}

impl Sink {
    fn open(output: &Path) -> Result<Self> {
        if output == Path::new("-") {
            if io::stdout().is_terminal() {
                bail!("raw frames would flood the terminal; pipe them to a program or a file");
            }
            return Ok(Self {
                to: Destination::Stdout(unbuffered_stdout()?),
                is_png: false,
                size: None,
            });
        }
        let extension = output.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if extension != "png" && extension != "rgba" {
            bail!(
                "the name must end in .png or .rgba. For video, pipe the frames to ffmpeg:\n  \
                 hydra-deck render FILE -o - --size 1280x720 --fps 60 --seconds 10 |\n    \
                 ffmpeg -f rawvideo -pix_fmt rgba -s 1280x720 -r 60 -i - -pix_fmt yuv420p out.mp4"
            );
        }
        let file = Replacement::begin(output)?;
        remove_when_interrupted(file.draft_path().into());
        Ok(Self { to: Destination::File(file), is_png: extension == "png", size: None })
    }

    fn take(&mut self, frame: &Frame) -> io::Result<()> {
        let Some(rgba) = frame.rgba else { return Ok(()) };
        if self.size.replace(frame.size).is_some_and(|before| before != frame.size) {
            let fault = "the sketch changed its size midway, which raw frames cannot; pass --size";
            return Err(io::Error::other(fault));
        }
        match &mut self.to {
            Destination::File(file) if self.is_png => {
                file.write(&engine::encode_png(frame.size, rgba))
            }
            Destination::File(file) => file.write(rgba),
            Destination::Stdout(stdout) => stdout.write_all(rgba),
        }
    }

    fn finish(self) -> io::Result<()> {
        match self.to {
            Destination::File(file) => file.finish(),
            Destination::Stdout(_) => Ok(()),
        }
    }
}

/// A half-written `.rgba` can be gigabytes.
fn remove_when_interrupted(draft: PathBuf) {
    const INTERRUPTED: i32 = 130;
    std::thread::spawn(move || {
        block_on::<()>(async {
            serve::interruption()?.await;
            let _ = std::fs::remove_file(draft);
            std::process::exit(INTERRUPTED)
        })
    });
}

fn size(text: &str) -> Result<Size, String> {
    let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=MAX_SIDE).contains(side));
    match text.split_once(['x', 'X', '×']).map(|(width, height)| (side(width), side(height))) {
        Some((Some(width), Some(height))) => Ok(Size { width, height }),
        _ => Err(format!("write it as 1280x720, with sides from 1 to {MAX_SIDE}")),
    }
}

fn positive(text: &str) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0);
    number.ok_or_else(|| "it must be a number above 0".into())
}

fn fps(text: &str) -> Result<f64, String> {
    let fps = positive(text)?;
    if fps <= MAX_FPS { Ok(fps) } else { Err(format!("it can be at most {MAX_FPS}")) }
}

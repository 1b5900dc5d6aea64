//! `render`: a sketch to a file.

mod sink;

use std::{
    io,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use engine::{MAX_SIDE, RenderError, RenderJob, Size};
use indicatif::{ProgressBar, ProgressStyle};
use outputs::movie::{self, Codec, MAX_GIF_FPS};

use super::check;
use crate::{diagnostics, home::Home, terminal};
use sink::{Format, Sink};

const DEFAULT_FPS: f64 = 60.0;
const DEFAULT_GIF_FPS: f64 = 25.0;
const MAX_FPS: f64 = 1000.0;
const MAX_FRAMES: u64 = 100_000_000;

#[derive(clap::Args)]
pub struct Options {
    /// A .js sketch or a saved piece
    file: PathBuf,
    /// A video (.mp4, .mov, .webm, .gif), a .png for the last frame, a .rgba for every frame (raw,
    /// top row first), or - for that on stdout
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// [default: what the sketch sets, or 1280x720]
    #[arg(long, value_name = "WxH", value_parser = size)]
    size: Option<Size>,
    /// Hydra's clock advances by 1/fps before each frame [default: 60, or 25 for a .gif]
    #[arg(long, value_parser = fps)]
    fps: Option<f64>,
    /// How many frames to draw [default: 1, or for a video the length of --audio]
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..=MAX_FRAMES))]
    frames: Option<u64>,
    /// How long to draw for, in place of --frames
    #[arg(long, conflicts_with = "frames", value_parser = positive)]
    seconds: Option<f64>,
    /// A sound file that drives a.fft, and goes into the video
    #[arg(long, value_name = "FILE")]
    audio: Option<PathBuf>,
    /// For a .mov: prores (the default), hap or hap-q
    #[arg(long, value_parser = codec(), ignore_case = true, hide_possible_values = true)]
    codec: Option<Codec>,
    /// Replace OUT if it exists
    #[arg(long)]
    overwrite: bool,
}

pub fn run(home: &Home, options: &Options) -> Result<ExitCode> {
    let cannot_write = || format!("cannot write {}", options.output.display());
    let codec = options.codec().with_context(cannot_write)?;
    let fps = options.fps(codec)?;
    let sketch = check::read(&options.file)?;
    let inputs = options.audio.as_ref().map(|path| inputs::audio_feed(path, fps)).transpose()?;
    let frames = options.frame_count(fps, codec)?;
    let format = match codec {
        Some(codec) => {
            Format::Movie(movie::Settings { codec, fps, frames, sound: options.audio.clone() })
        }
        None if extension(&options.output) == "png" => Format::Png,
        None => Format::Raw,
    };
    let is_png = matches!(format, Format::Png);
    let mut sink =
        Sink::open(&options.output, format, options.overwrite).with_context(cannot_write)?;
    let job = RenderJob {
        folders: check::folders(home, &options.file)?,
        program: sketch.program.clone(),
        size: options.size,
        fps,
        frames,
        every_frame: !is_png,
        inputs,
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
    let size @ Size { width, height } = sink.size().context("the engine drew no frame")?;
    sink.finish().with_context(cannot_write)?;
    let which =
        if is_png { format!("frame {frames}") } else { terminal::count(frames as usize, "frame") };
    let place =
        if options.output == Path::new("-") { Path::new("stdout") } else { &options.output };
    terminal::note(format!("Wrote {which} at {width}x{height} to {}.", place.display()));
    if codec.is_some_and(|codec| codec.needs_full_chroma(size)) {
        terminal::note("A side is odd, so it is 4:4:4 H.264, which many players cannot open.");
    }
    Ok(ExitCode::SUCCESS)
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl Options {
    /// `None` unless the output is a video.
    fn codec(&self) -> Result<Option<Codec>> {
        let extension = extension(&self.output);
        let usual = Codec::ALL.into_iter().find(|codec| codec.extension() == extension);
        let is_plain = self.output == Path::new("-") || ["png", "rgba"].contains(&&*extension);
        let codec = match self.codec.or(usual) {
            None if is_plain => return Ok(None),
            None => bail!("the name must end in .mp4, .mov, .webm, .gif, .png or .rgba"),
            Some(codec) if codec.extension() == extension => codec,
            Some(codec) => bail!("--codec {} needs a .{} file", codec.name(), codec.extension()),
        };
        self.size.map_or(Ok(()), |size| codec.check_size(size))?;
        if Codec::lacking()?.contains(&codec) {
            bail!(
                "this ffmpeg was built without {}. Install a full build, or choose another format",
                codec.encoder()
            );
        }
        Ok(Some(codec))
    }

    fn fps(&self, codec: Option<Codec>) -> Result<f64> {
        match (self.fps, codec) {
            (Some(fps), Some(Codec::Gif)) if fps > MAX_GIF_FPS => {
                bail!(
                    "--fps can be at most {MAX_GIF_FPS} for a .gif; browsers slow faster ones down"
                )
            }
            (Some(fps), _) => Ok(fps),
            (None, Some(Codec::Gif)) => Ok(DEFAULT_GIF_FPS),
            (None, _) => Ok(DEFAULT_FPS),
        }
    }

    fn frame_count(&self, fps: f64, codec: Option<Codec>) -> Result<u64> {
        let seconds = match (self.frames, self.seconds) {
            (Some(frames), _) => return Ok(frames),
            (None, Some(seconds)) => seconds,
            (None, None) if codec.is_none() => return Ok(1),
            (None, None) => {
                let sound = self.audio.as_deref().and_then(movie::sound_seconds);
                sound.context(
                    "a video needs a length: --seconds, --frames, or an --audio that has one",
                )?
            }
        };
        let frames = (seconds * fps).round().max(1.0);
        if frames > MAX_FRAMES as f64 {
            bail!("--seconds and --fps make more than the limit of {MAX_FRAMES} frames");
        }
        Ok(frames as u64)
    }
}

fn codec() -> impl TypedValueParser<Value = Codec> {
    PossibleValuesParser::new(Codec::ALL.map(Codec::name)).try_map(|name| {
        let found = Codec::ALL.into_iter().find(|codec| codec.name().eq_ignore_ascii_case(&name));
        found.ok_or("there is no such codec")
    })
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

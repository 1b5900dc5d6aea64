//! Encodes frames into a video file, with ffmpeg.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::Arc;

use engine::Size;
use ffmpeg::Complaints;
use parking_lot::Mutex;

/// A GIF counts time in hundredths of a second, and browsers slow a single one down to ten.
pub const MAX_GIF_FPS: f64 = 50.0;
/// Above 4K, H.264's usual look-ahead takes gigabytes.
const MANY_PIXELS: u32 = 4096 * 2304;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    H264,
    ProRes,
    Hap,
    HapQ,
    Vp9,
    Gif,
}

impl Codec {
    pub const ALL: [Self; 6] =
        [Self::H264, Self::ProRes, Self::Hap, Self::HapQ, Self::Vp9, Self::Gif];

    /// Our name for it, the file's extension, and ffmpeg's encoder.
    fn facts(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::H264 => ("h264", "mp4", "libx264"),
            Self::ProRes => ("prores", "mov", "prores_ks"),
            Self::Hap => ("hap", "mov", "hap"),
            Self::HapQ => ("hap-q", "mov", "hap"),
            Self::Vp9 => ("vp9", "webm", "libvpx-vp9"),
            Self::Gif => ("gif", "gif", "gif"),
        }
    }

    pub fn name(self) -> &'static str {
        self.facts().0
    }

    /// Which is also ffmpeg's name for the container.
    pub fn extension(self) -> &'static str {
        self.facts().1
    }

    pub fn encoder(self) -> &'static str {
        self.facts().2
    }

    /// The codecs that the installed ffmpeg was built without.
    pub fn lacking() -> io::Result<Vec<Self>> {
        let listed = ffmpeg::ffmpeg().map_err(io::Error::other)?.arg("-encoders").output()?;
        let listed = String::from_utf8_lossy(&listed.stdout);
        let encoders: Vec<_> =
            listed.lines().filter_map(|it| it.split_whitespace().nth(1)).collect();
        Ok(Self::ALL.into_iter().filter(|codec| !encoders.contains(&codec.encoder())).collect())
    }

    pub fn check_size(self, Size { width, height }: Size) -> io::Result<()> {
        let (across, down) = (width.next_multiple_of(4), height.next_multiple_of(4));
        if matches!(self, Self::Hap | Self::HapQ) && (across, down) != (width, height) {
            return Err(io::Error::other(format!(
                "Hap needs sides that divide by 4; use --size {across}x{down} for {width}x{height}"
            )));
        }
        Ok(())
    }

    /// The usual H.264 has even sides. Other sizes take a profile that fewer players know.
    pub fn needs_full_chroma(self, size: Size) -> bool {
        self == Self::H264 && (size.width % 2 == 1 || size.height % 2 == 1)
    }

    fn set_video(self, command: &mut Command, size: Size) {
        let options = match self {
            Self::H264 if size.width * size.height > MANY_PIXELS => "-crf 16 -preset veryfast",
            Self::H264 => "-crf 16 -preset fast",
            Self::ProRes => "-profile:v hq -vendor apl0",
            Self::Hap => "-format hap -chunks 4",
            Self::HapQ => "-format hap_q -chunks 4",
            Self::Vp9 => "-crf 22 -b:v 0 -cpu-used 4 -row-mt 1",
            Self::Gif => "-loop 0",
        };
        command.args(["-c:v", self.encoder()]).args(options.split(' '));
        match self {
            Self::H264 if self.needs_full_chroma(size) => convert_to_yuv(command, "", "yuv444p"),
            Self::H264 | Self::Vp9 => convert_to_yuv(command, "", "yuv420p"),
            Self::ProRes => convert_to_yuv(command, "", "yuv422p10le"),
            Self::Hap | Self::HapQ => {}
            // One palette for the whole film would hold every frame in memory.
            Self::Gif => {
                let palettes = "split[a][b];[a]palettegen=stats_mode=single[p];\
                                [b][p]paletteuse=new=1:dither=bayer:bayer_scale=4";
                command.args(["-vf", palettes]);
            }
        }
        if self == Self::H264 {
            command.args(["-movflags", "+faststart"]);
        }
    }

    fn sound_options(self) -> Option<&'static str> {
        match self {
            Self::H264 => Some("-c:a aac -b:a 256k"),
            Self::ProRes | Self::Hap | Self::HapQ => Some("-c:a pcm_s24le"),
            Self::Vp9 => Some("-c:a libopus -b:a 192k -ac 2"),
            Self::Gif => None,
        }
    }
}

/// Left alone, ffmpeg converts by BT.601 and says nothing, and players then assume BT.709.
/// `before` is other filters, each with its comma.
pub(crate) fn convert_to_yuv(command: &mut Command, before: &str, pixels: &str) {
    command.arg("-vf").arg(format!(
        "{before}scale=out_color_matrix=bt709:out_range=tv:flags=bicubic+accurate_rnd+full_chroma_inp,\
         format={pixels},\
         setparams=range=tv:colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1"
    ));
    let tags = "-color_range tv -colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1";
    command.args(tags.split(' '));
}

/// How long a file's sound lasts, by decoding it. The length that a file states can be a guess from
/// its bit rate, or its picture's, or missing.
pub fn sound_seconds(path: &Path) -> Option<f64> {
    const BYTES_A_SECOND: u32 = 8000;
    let mut command = ffmpeg::ffmpeg().ok()?;
    command.args(ffmpeg::Input::file(path).ok()?.args()).args(["-map", "0:a:0", "-ac", "1"]);
    command.args(["-ar", &BYTES_A_SECOND.to_string(), "-f", "u8", "pipe:1"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let bytes = io::copy(&mut child.stdout.take()?, &mut io::sink());
    child.wait().ok()?;
    Some(bytes.ok().filter(|&bytes| bytes > 0)? as f64 / f64::from(BYTES_A_SECOND))
}

pub struct Settings {
    pub codec: Codec,
    pub fps: f64,
    pub frames: u64,
    /// Cut or padded with silence to the video's length.
    pub sound: Option<PathBuf>,
}

/// Ends an encoder from another thread.
#[derive(Clone, Default)]
pub struct Abort(Arc<Mutex<Option<Child>>>);

impl Abort {
    /// Until `then` returns, the encoder neither starts nor reports that it has ended.
    pub fn abort<T>(&self, then: impl FnOnce() -> T) -> T {
        let mut child = self.0.lock();
        if let Some(child) = child.as_mut() {
            // It may have ended already.
            let _ = child.kill().and_then(|()| child.wait());
        }
        then()
    }
}

/// Dropping it unfinished abandons the file.
pub struct Encoder {
    child: Abort,
    stdin: Option<ChildStdin>,
    complaints: Option<Complaints>,
}

impl Encoder {
    /// Writes over `path`, whatever its extension.
    pub fn start(settings: &Settings, size: Size, path: &Path, abort: Abort) -> io::Result<Self> {
        let Settings { codec, fps, frames, sound } = settings;
        codec.check_size(size)?;
        let mut command = ffmpeg::ffmpeg().map_err(io::Error::other)?;
        command.args(["-f", "rawvideo", "-pixel_format", "rgba", "-framerate", &fps.to_string()]);
        command.args(["-video_size", &format!("{}x{}", size.width, size.height), "-i", "pipe:0"]);
        if let Some((sound, options)) = sound.as_ref().zip(codec.sound_options()) {
            command.args(ffmpeg::Input::file(sound)?.args());
            command.args(["-map", "0:v", "-map", "1:a:0", "-map_metadata", "-1"]);
            command.args(["-map_chapters", "-1"]).args(options.split(' '));
            // `a.fft` counts from the first sample, so the file's own timestamps must not move it.
            let seconds = *frames as f64 / fps;
            command.arg("-af").arg(format!("asetpts=N/SR/TB,apad,atrim=duration={seconds:.6}"));
        }
        codec.set_video(&mut command, size);
        command.args(["-fflags", "+bitexact", "-f", codec.extension(), "-y"]);
        command.arg(ffmpeg::file_argument(path)?);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut running = abort.0.lock();
        let child = running.insert(command.spawn()?);
        let (stdin, complaints) =
            (child.stdin.take(), child.stderr.take().map(Complaints::collect));
        stdin.iter().for_each(crate::widen);
        drop(running);
        Ok(Self { child: abort, stdin, complaints })
    }

    pub fn write(&mut self, rgba: &[u8]) -> io::Result<()> {
        match self.stdin.as_mut().map(|stdin| stdin.write_all(rgba)) {
            Some(Ok(())) => Ok(()),
            _ => self.finish().and(Err(io::Error::other("ffmpeg stopped taking frames"))),
        }
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.stdin = None;
        // This is the long wait, and it leaves the lock free for an abort.
        let words = self.complaints.take().map(Complaints::finish).unwrap_or_default();
        match self.child.0.lock().as_mut().map(Child::wait).transpose()? {
            // Some versions exit with 0 after failing to write the end of the file.
            Some(status) if !status.success() || words.contains("Error ") => {
                Err(io::Error::other(format!("ffmpeg failed ({status}): {words}")))
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        self.child.abort(|| {});
    }
}

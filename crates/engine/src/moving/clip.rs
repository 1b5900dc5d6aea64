//! A video file: what it holds, and how ffmpeg must read it to show what a browser shows.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::decoder::Decoder;
use crate::{MAX_SIDE, Size};

const MAX_RATE: f64 = 240.0;

/// Whether a file that starts like this holds video, so that no other kind is handed out as one.
pub fn is_video(start: &[u8]) -> bool {
    const QUICKTIME: [&[u8]; 6] = [b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip"];
    const OTHERS: [&[u8]; 8] = [
        b"\x1a\x45\xdf\xa3",
        b"OggS",
        b"GIF8",
        b"FLV\x01",
        b"\0\0\x01\xba",
        b"\x06\x0e\x2b\x34",
        b"\x30\x26\xb2\x75",
        b"YUV4MPEG2",
    ];
    let has = |at: usize, bytes: &[u8]| start.get(at..).is_some_and(|rest| rest.starts_with(bytes));
    let is_transport_stream =
        |first: usize, packet: usize| (0..3).all(|n| has(first + n * packet, b"\x47"));
    // A text file could have one of these words here, but not the small length before it.
    (start.first().is_some_and(|byte| !byte.is_ascii_graphic())
        && QUICKTIME.iter().any(|name| has(4, name)))
        || OTHERS.iter().any(|magic| has(0, magic))
        || (has(0, b"RIFF") && has(8, b"AVI "))
        || (start.contains(&0) && (is_transport_stream(0, 188) || is_transport_stream(4, 192)))
}

/// What ffprobe says of a file.
#[derive(Clone, Debug)]
pub struct Clip {
    path: PathBuf,
    /// As it is shown, so after a phone's turn.
    pub size: Size,
    /// Frames a second. A file whose rate varies is brought to this one.
    pub(super) rate: f64,
    pub seconds: f64,
    /// How long after the sound the picture starts. A loop must not wait for that on each lap.
    delay: f64,
    /// ffmpeg takes an untagged file for standard definition, where players go by its size.
    is_untagged_hd: bool,
    alpha_decoder: Option<&'static str>,
}

fn number(value: &Value) -> Option<f64> {
    let text = value.as_str()?;
    let (above, below) = text.split_once('/').unwrap_or((text, "1"));
    let number = above.parse::<f64>().ok()? / below.parse::<f64>().ok()?;
    (number.is_finite() && number > 0.0).then_some(number)
}

fn is_on_its_side(stream: &Value) -> bool {
    let side_data = stream["side_data_list"].as_array().into_iter().flatten();
    side_data.filter_map(|it| it["rotation"].as_i64()).any(|angle| angle.rem_euclid(180) == 90)
}

/// WebM keeps transparency beside the picture, where only libvpx looks for it.
fn alpha_decoder(stream: &Value) -> Option<&'static str> {
    let mut tags = stream["tags"].as_object()?.iter();
    tags.find(|(name, value)| name.eq_ignore_ascii_case("alpha_mode") && *value == "1")?;
    match stream["codec_name"].as_str()? {
        "vp8" => Some("libvpx"),
        "vp9" => Some("libvpx-vp9"),
        _ => None,
    }
}

impl Clip {
    pub fn probe(path: &Path) -> Result<Self, String> {
        let mut command = ffmpeg::ffprobe().map_err(|missing| missing.to_string())?;
        command.args(["-of", "json", "-select_streams", "V:0", "-show_streams", "-show_format"]);
        let output = ffmpeg::Input::file(path)
            .and_then(|input| command.args(input.args()).output())
            .map_err(|error| format!("ffprobe did not start: {error}"))?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            return Err(format!(
                "the video is damaged: {}",
                complaint.lines().next().unwrap_or("")
            ));
        }
        let facts: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let stream = &facts["streams"][0];
        let side = |name: &str| stream[name].as_u64().filter(|&side| side > 0);
        let (width, height) = side("width").zip(side("height")).ok_or("it has no picture")?;
        if width.max(height) > u64::from(MAX_SIDE) {
            return Err(format!(
                "it is {width} by {height} pixels; the limit is {MAX_SIDE} a side"
            ));
        }
        let rates = ["r_frame_rate", "avg_frame_rate"].map(|name| number(&stream[name]));
        let seconds = number(&stream["duration"]).or(number(&facts["format"]["duration"]));
        let start = |part: &Value| part["start_time"].as_str()?.parse::<f64>().ok();
        let starts = start(stream).zip(start(&facts["format"]));
        let is_untagged_hd = height >= 720 && stream["color_space"].is_null();
        let (width, height) =
            if is_on_its_side(stream) { (height, width) } else { (width, height) };
        Ok(Self {
            delay: starts.map_or(0.0, |(picture, file)| picture - file),
            path: path.into(),
            size: Size { width: width as u32, height: height as u32 },
            rate: rates.into_iter().flatten().find(|&rate| rate <= MAX_RATE).unwrap_or(60.0),
            seconds: seconds.unwrap_or(f64::INFINITY),
            is_untagged_hd,
            alpha_decoder: alpha_decoder(stream),
        })
    }

    pub(super) fn decode_from(&self, frame: u64) -> Result<Decoder, String> {
        let mut command = ffmpeg::ffmpeg().map_err(|missing| missing.to_string())?;
        if frame > 0 {
            // A little early, since timestamps are rounded.
            command
                .arg("-ss")
                .arg(format!("{:.6}", self.delay + (frame as f64 - 0.25) / self.rate));
        }
        if let Some(decoder) = self.alpha_decoder {
            command.args(["-c:v", decoder]);
        }
        command.args(ffmpeg::Input::file(&self.path).map_err(|error| error.to_string())?.args());
        let matrix = if self.is_untagged_hd { "bt709" } else { "auto" };
        let shift = if frame == 0 { "setpts=PTS-STARTPTS," } else { "" };
        let filters =
            format!("{shift}fps={}:start_time=0,scale=in_color_matrix={matrix}", self.rate);
        command.args(["-map", "0:V:0", "-vf", &filters]);
        Decoder::start(command)
    }
}

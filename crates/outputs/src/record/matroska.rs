//! Just enough Matroska to send ffmpeg timed frames and sound down one pipe, on every system.

use std::time::Duration;

use engine::Size;

#[derive(Clone, Copy)]
pub enum Track {
    Picture = 1,
    Sound = 2,
}

const EBML: u32 = 0x1A45_DFA3;
const DOC_TYPE: u32 = 0x4282;
const SEGMENT: u32 = 0x1853_8067;
const INFO: u32 = 0x1549_A966;
const TIMESTAMP_SCALE: u32 = 0x2A_D7B1;
const TRACKS: u32 = 0x1654_AE6B;
const TRACK_ENTRY: u32 = 0xAE;
const TRACK_NUMBER: u32 = 0xD7;
const TRACK_TYPE: u32 = 0x83;
const CODEC_ID: u32 = 0x86;
const DEFAULT_DURATION: u32 = 0x23_E383;
const VIDEO: u32 = 0xE0;
const PIXEL_WIDTH: u32 = 0xB0;
const PIXEL_HEIGHT: u32 = 0xBA;
const FOURCC: u32 = 0x2E_B524;
const AUDIO: u32 = 0xE1;
const SAMPLING_FREQUENCY: u32 = 0xB5;
const CHANNELS: u32 = 0x9F;
const BIT_DEPTH: u32 = 0x6264;
const CLUSTER: u32 = 0x1F43_B675;
const TIMESTAMP: u32 = 0xE7;
const SIMPLE_BLOCK: u32 = 0xA3;

const UNKNOWN_LENGTH: u64 = (1 << 56) - 1;
const NANOSECONDS_PER_MICROSECOND: u64 = 1000;

fn head(id: u32, length: u64) -> Vec<u8> {
    let id = &id.to_be_bytes()[id.leading_zeros() as usize / 8..];
    [id, &((1 << 56) | length).to_be_bytes()].concat()
}

fn element(id: u32, body: &[u8]) -> Vec<u8> {
    [&head(id, body.len() as u64), body].concat()
}

fn number(id: u32, value: impl Into<u64>) -> Vec<u8> {
    element(id, &value.into().to_be_bytes())
}

/// The tracks' numbers are also Matroska's codes for their types.
fn track(track: Track, codec: &str, details: &[u8]) -> Vec<u8> {
    let identity = [TRACK_NUMBER, TRACK_TYPE].map(|id| number(id, track as u8)).concat();
    element(TRACK_ENTRY, &[&identity, &element(CODEC_ID, codec.as_bytes()), details].concat())
}

/// The start of a stream of RGBA frames and interleaved little-endian `f32` samples.
pub fn header(size: Size, fps: u32, sample_rate: u32, channels: u32) -> Vec<u8> {
    let video = [
        number(PIXEL_WIDTH, size.width),
        number(PIXEL_HEIGHT, size.height),
        element(FOURCC, b"RGBA"),
    ];
    let video = [number(DEFAULT_DURATION, 1_000_000_000 / fps), element(VIDEO, &video.concat())];
    let audio = [
        element(SAMPLING_FREQUENCY, &f64::from(sample_rate).to_be_bytes()),
        number(CHANNELS, channels),
        number(BIT_DEPTH, 32_u8),
    ];
    let tracks = [
        track(Track::Picture, "V_UNCOMPRESSED", &video.concat()),
        track(Track::Sound, "A_PCM/FLOAT/IEEE", &element(AUDIO, &audio.concat())),
    ];
    [
        element(EBML, &element(DOC_TYPE, b"matroska")),
        head(SEGMENT, UNKNOWN_LENGTH),
        element(INFO, &number(TIMESTAMP_SCALE, NANOSECONDS_PER_MICROSECOND)),
        element(TRACKS, &tracks.concat()),
    ]
    .concat()
}

/// What comes before `length` bytes of a track.
pub fn block(track: Track, time: Duration, length: usize) -> Vec<u8> {
    const KEYFRAME: u8 = 0x80;
    let place = [0x80 | track as u8, 0, 0, KEYFRAME];
    let block = head(SIMPLE_BLOCK, (place.len() + length) as u64);
    let inside = [&number(TIMESTAMP, time.as_micros() as u64), &block, &place[..]].concat();
    [head(CLUSTER, (inside.len() + length) as u64), inside].concat()
}

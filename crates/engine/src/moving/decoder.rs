//! One ffmpeg that writes frames to its stdout. Each frame states its size, so a source may change it.

use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;

use ffmpeg::Complaints;
use parking_lot::Mutex;

use super::Pixels;
use crate::{MAX_SIDE, Size};

/// Ends the process when dropped. If this process dies first, the closed pipe ends it.
pub struct Decoder {
    child: Stopper,
    frames: BufReader<ChildStdout>,
    complaints: Option<Complaints>,
}

/// Ends a decoder from another thread, which wakes a read that waits on it.
#[derive(Clone)]
pub struct Stopper(Arc<Mutex<Child>>);

impl Stopper {
    pub fn stop(&self) {
        let mut child = self.0.lock();
        // It may have ended already.
        let _ = child.kill().and_then(|()| child.wait());
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        self.child.stop();
    }
}

/// Reads one frame in the PAM format: lines of `NAME value`, `ENDHDR`, then the pixels.
fn read_frame(frames: &mut impl BufRead) -> io::Result<Pixels> {
    let mut size = Size { width: 0, height: 0 };
    let mut line = String::new();
    while line != "ENDHDR\n" {
        line.clear();
        if frames.read_line(&mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        match line.trim_end().split_once(' ') {
            Some(("WIDTH", pixels)) => size.width = pixels.parse().map_err(io::Error::other)?,
            Some(("HEIGHT", pixels)) => size.height = pixels.parse().map_err(io::Error::other)?,
            _ => {}
        }
    }
    if ![size.width, size.height].iter().all(|side| (1..=MAX_SIDE).contains(side)) {
        let Size { width, height } = size;
        let fault = format!("it is {width} by {height} pixels; the limit is {MAX_SIDE} a side");
        return Err(io::Error::other(fault));
    }
    let length = size.width as usize * size.height as usize * 4;
    let mut rgba = Vec::with_capacity(length);
    if frames.take(length as u64).read_to_end(&mut rgba)? < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok((size, Arc::new(rgba)))
}

impl Decoder {
    /// `command` has its input and its filters.
    pub fn start(mut command: Command) -> Result<Self, String> {
        command.args(["-an", "-sn", "-dn", "-f", "image2pipe", "-c:v", "pam", "-pix_fmt", "rgba"]);
        command.args(["-threads", "1", "pipe:1"]).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            command.spawn().map_err(|error| format!("ffmpeg did not start: {error}"))?;
        let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) else {
            unreachable!("both are piped")
        };
        Ok(Self {
            child: Stopper(Arc::new(Mutex::new(child))),
            frames: BufReader::new(stdout),
            complaints: Some(Complaints::collect(stderr)),
        })
    }

    pub fn stopper(&self) -> Stopper {
        self.child.clone()
    }

    /// The next frame. At the end, what ffmpeg complained of, which may be nothing.
    pub fn next(&mut self) -> Result<Pixels, String> {
        read_frame(&mut self.frames).map_err(|error| {
            self.child.stop();
            let complaints = self.complaints.take().map(Complaints::finish).unwrap_or_default();
            if error.kind() == io::ErrorKind::UnexpectedEof {
                complaints
            } else {
                error.to_string()
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_read_whole_or_not_at_all() {
        let frame = b"P7\nWIDTH 2\nHEIGHT 1\nDEPTH 4\nTUPLTYPE RGB_ALPHA\nENDHDR\n1234\n678";
        let (size, rgba) = read_frame(&mut &frame[..]).unwrap();
        assert_eq!((size, &rgba[..]), (Size { width: 2, height: 1 }, &b"1234\n678"[..]));
        for length in 0..frame.len() {
            assert!(read_frame(&mut &frame[..length]).is_err(), "{length}");
        }
        let huge = read_frame(&mut &b"WIDTH 90000\nHEIGHT 1\nENDHDR\n"[..]).unwrap_err();
        assert!(huge.to_string().contains("limit"));
    }
}

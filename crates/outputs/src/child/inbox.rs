//! The newest frame from the deck. A newer one replaces it, so nothing queues.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use engine::Size;
use parking_lot::{Condvar, Mutex};

use crate::protocol::FrameHeader;

/// How long a hung output may outlive the deck.
const GRACE: Duration = Duration::from_secs(2);

pub struct Frame {
    pub number: u64,
    pub size: Size,
    /// Opaque, top row first.
    pub rgba: Vec<u8>,
}

#[derive(Default)]
struct Slot {
    newest: Option<Frame>,
    /// Memory to read the next frame into.
    spare: Vec<u8>,
    is_closed: bool,
}

#[derive(Clone, Default)]
pub struct Inbox(Arc<(Mutex<Slot>, Condvar)>);

impl Inbox {
    /// Reads stdin on a thread, which calls `wake` after each frame and at the end.
    pub fn open(flip: bool, wake: impl Fn() + Send + 'static) -> Self {
        let inbox = Self::default();
        let shared = Arc::clone(&inbox.0);
        std::thread::spawn(move || {
            let (slot, changed) = &*shared;
            let mut stdin = io::stdin().lock();
            let mut buffer = Vec::new();
            while let Ok(frame) = read_frame(&mut stdin, buffer, flip) {
                let mut slot = slot.lock();
                let unsent = slot.newest.replace(frame);
                buffer = unsent.map_or_else(|| std::mem::take(&mut slot.spare), |old| old.rgba);
                drop(slot);
                changed.notify_one();
                wake();
            }
            slot.lock().is_closed = true;
            changed.notify_one();
            wake();
            std::thread::sleep(GRACE);
            std::process::exit(1);
        });
        inbox
    }

    pub fn is_open(&self) -> bool {
        !self.0.0.lock().is_closed
    }

    /// Replaces `held` if a new frame comes in time, and says whether one did.
    pub fn renew(&self, held: &mut Option<Frame>, patience: Duration) -> bool {
        let (slot, changed) = &*self.0;
        let is_idle = |slot: &mut Slot| slot.newest.is_none() && !slot.is_closed;
        let mut slot = slot.lock();
        changed.wait_while_for(&mut slot, is_idle, patience);
        let Some(frame) = slot.newest.take() else { return false };
        if let Some(old) = held.replace(frame) {
            slot.spare = old.rgba;
        }
        true
    }
}

fn read_frame(from: &mut impl Read, mut rgba: Vec<u8>, flip: bool) -> io::Result<Frame> {
    const ALPHA: u32 = u32::from_ne_bytes([0, 0, 0, u8::MAX]);
    let mut header = [0; 16];
    from.read_exact(&mut header)?;
    let FrameHeader { number, size } = FrameHeader::from_bytes(header);
    let width = size.width as usize;
    rgba.resize(width * size.height as usize * 4, 0);
    from.read_exact(&mut rgba)?;
    let pixels = rgba.as_chunks_mut().0;
    // The screen ignores alpha, and a mixer would not.
    for pixel in pixels.iter_mut() {
        *pixel = (u32::from_ne_bytes(*pixel) | ALPHA).to_ne_bytes();
    }
    if flip {
        let mut rows = pixels.chunks_mut(width);
        while let (Some(top), Some(bottom)) = (rows.next(), rows.next_back()) {
            top.swap_with_slice(bottom);
        }
    }
    Ok(Frame { number, size, rgba })
}

//! Textures or buffers that are free to be used again.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::Size;

/// A rehearsal goes through many small ones, which must not push out the screen's.
const SMALL_PIXELS: u32 = 256 * 256;
const MAX_SMALL: usize = 32;
/// One that has lain this long was for an earlier piece.
const SHELF_LIFE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Spares<T> {
    /// Oldest first.
    kept: Rc<RefCell<Vec<(Size, Instant, T)>>>,
    max_large: usize,
}

fn is_small(size: Size) -> bool {
    size.width * size.height <= SMALL_PIXELS
}

impl<T> Spares<T> {
    pub fn new(max_large: usize) -> Self {
        Self { kept: Rc::default(), max_large }
    }

    pub fn take(&self, size: Size) -> Option<T> {
        let mut kept = self.kept.borrow_mut();
        let newest = kept.iter().rposition(|(other, ..)| *other == size)?;
        Some(kept.remove(newest).2)
    }

    pub fn give(&self, size: Size, spare: T) {
        let mut kept = self.kept.borrow_mut();
        kept.retain(|(size, since, _)| is_small(*size) || since.elapsed() < SHELF_LIFE);
        kept.push((size, Instant::now(), spare));
        let is_alike = |(other, ..): &mut (Size, Instant, T)| is_small(*other) == is_small(size);
        let limit = if is_small(size) { MAX_SMALL } else { self.max_large };
        if kept.iter_mut().map(is_alike).filter(|&it| it).count() > limit {
            kept.extract_if(.., is_alike).next();
        }
    }
}

//! Frames as an agent sees them: scaled, measured, and encoded small enough for any client.

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};

use crate::{Look, Measured, Picture, Size};

/// Some clients break for good on a larger image.
const MAX_IMAGE_SIDE: u32 = 1999;
/// Under 1 MB as base64, with room for the rest of the answer.
const MAX_PNG_BYTES: usize = 700_000;
const SHEET_GAP: u32 = 4;
const SHEET_GAP_GREY: u8 = 96;

pub const BLACK_LEVEL: u8 = 12;
const WHITE_LEVEL: u8 = 243;
/// A picture is black with fewer lit pixels than this, and blown out with more white ones than that.
const BLACK_SHARE: f64 = 0.0001;
const WHITE_SHARE: f64 = 0.98;

/// One frame, at the size that it has in the answer.
#[derive(Clone)]
pub struct Shot {
    size: Size,
    rgba: Vec<u8>,
    /// Hydra's `time`.
    time: f64,
    /// Seconds on any steady clock.
    taken: f64,
}

fn scaled(from: Size, rgba: &[u8], to: Size) -> Vec<u8> {
    let mut image = Image::new(to.width, to.height, PixelType::U8x4);
    // The screen shows an output's RGB as it is, so alpha must not weigh in.
    let options =
        ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Box)).use_alpha(false);
    let source = ImageRef::new(from.width, from.height, rgba, PixelType::U8x4)
        .expect("the pixels fill the size");
    Resizer::new().resize(&source, &mut image, &options).expect("both images are RGBA");
    image.into_vec()
}

fn times(size: Size, factor: f64) -> Size {
    let side = |length: u32| ((f64::from(length) * factor).round() as u32).max(1);
    Size { width: side(size.width), height: side(size.height) }
}

/// Columns and rows.
fn grid(frames: u32) -> (u32, u32) {
    let columns = f64::from(frames).sqrt().ceil().max(1.0) as u32;
    (columns, frames.div_ceil(columns).max(1))
}

impl Shot {
    pub fn new(look: &Look, size: Size, rgba: &[u8], time: f64, taken: f64) -> Self {
        let (columns, rows) = grid(look.frames);
        let room = |length: u32, cells: u32| {
            f64::from(length.saturating_sub(SHEET_GAP * (cells - 1)) / cells)
        };
        let across = room(look.max_width.min(MAX_IMAGE_SIDE), columns) / f64::from(size.width);
        let down = room(MAX_IMAGE_SIDE, rows) / f64::from(size.height);
        let fitted = times(size, across.min(down).min(1.0));
        Self { size: fitted, rgba: scaled(size, rgba, fitted), time, taken }
    }

    fn pixels(&self) -> &[[u8; 4]] {
        self.rgba.as_chunks().0
    }

    fn share(&self, test: impl Fn(&[u8; 4]) -> bool) -> f64 {
        self.pixels().iter().filter(|pixel| test(pixel)).count() as f64 / self.pixels().len() as f64
    }

    fn brightness(&self) -> f64 {
        let luma = |&[r, g, b, _]: &[u8; 4]| {
            u64::from(54 * u32::from(r) + 183 * u32::from(g) + 19 * u32::from(b))
        };
        self.pixels().iter().map(luma).sum::<u64>() as f64
            / (self.pixels().len() as f64 * 256.0 * 255.0)
    }

    pub fn difference(&self, other: &Self) -> f64 {
        if self.size != other.size {
            return 1.0;
        }
        let change = |(a, b): (&[u8; 4], &[u8; 4])| {
            (0..3).map(|channel| u64::from(a[channel].abs_diff(b[channel]))).sum::<u64>()
        };
        self.pixels().iter().zip(other.pixels()).map(change).sum::<u64>() as f64
            / (self.pixels().len() as f64 * 3.0 * 255.0)
    }
}

fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

fn measure(shots: &[Shot], shown: &[Shot], moves_in_steps: bool) -> Measured {
    let steps = (shots.len() - 1).max(1) as f64;
    let motion = shots.windows(2).map(|pair| pair[0].difference(&pair[1])).sum::<f64>() / steps;
    Measured {
        brightness: rounded(shown.iter().map(Shot::brightness).sum::<f64>() / shown.len() as f64),
        // The faintest motion must not be rounded to none.
        motion: if motion > 0.0 { rounded(motion).max(1e-4) } else { 0.0 },
        motion_seconds: rounded((shots[shots.len() - 1].taken - shots[0].taken) / steps),
        black: shown
            .iter()
            .all(|shot| shot.share(|&[r, g, b, _]| r.max(g).max(b) > BLACK_LEVEL) < BLACK_SHARE),
        blown_out: shown
            .iter()
            .all(|shot| shot.share(|&[r, g, b, _]| r.min(g).min(b) > WHITE_LEVEL) > WHITE_SHARE),
        frozen: motion == 0.0 && !moves_in_steps,
    }
}

fn contact_sheet(shots: &[Shot]) -> (Size, Vec<u8>) {
    let (columns, rows) = grid(shots.len() as u32);
    let cell = shots[0].size;
    let (across, down) = (cell.width + SHEET_GAP, cell.height + SHEET_GAP);
    let size = Size { width: across * columns - SHEET_GAP, height: down * rows - SHEET_GAP };
    let mut sheet = vec![SHEET_GAP_GREY; (size.width * size.height * 4) as usize];
    for (index, shot) in (0..).zip(shots) {
        // The canvas may have been resized between two frames.
        let rgba = scaled(shot.size, &shot.rgba, cell);
        for (y, row) in (index / columns * down..).zip(rgba.chunks(cell.width as usize * 4)) {
            let start = ((y * size.width + index % columns * across) * 4) as usize;
            sheet[start..start + row.len()].copy_from_slice(row);
        }
    }
    (size, sheet)
}

/// `shown` is the picture, or the cells of the sheet. Motion is measured on `compared`. Neither is empty.
pub fn compose(shown: &[Shot], compared: &[Shot], moves_in_steps: bool) -> Picture {
    let sheet = (shown.len() > 1).then(|| contact_sheet(shown));
    let (full, rgba) =
        sheet.as_ref().map_or((shown[0].size, &shown[0].rgba), |(size, rgba)| (*size, rgba));
    let (mut size, mut png) = (full, encode_png(full, rgba));
    while png.len() > MAX_PNG_BYTES {
        size = times(size, (MAX_PNG_BYTES as f64 / png.len() as f64).sqrt() * 0.95);
        png = encode_png(size, &scaled(full, rgba, size));
    }
    let times = shown.iter().map(|shot| rounded(shot.time)).collect();
    Picture { png, size, times, measured: measure(compared, shown, moves_in_steps) }
}

/// For a single frame, `shots` holds an earlier one too, to measure motion by.
pub fn compose_look(look: &Look, shots: &[Shot], moves_in_steps: bool) -> Picture {
    let shown = if look.frames > 1 { shots } else { &shots[shots.len() - 1..] };
    compose(shown, shots, moves_in_steps)
}

/// An opaque PNG of RGBA rows, top row first. Alpha is left out, as it is on screen.
pub fn encode_png(size: Size, rgba: &[u8]) -> Vec<u8> {
    let mut rgb = vec![[0; 3]; rgba.len() / 4];
    for (to, &[r, g, b, _]) in rgb.iter_mut().zip(rgba.as_chunks().0) {
        *to = [r, g, b];
    }
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, size.width, size.height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let written =
        encoder.write_header().and_then(|mut writer| writer.write_image_data(rgb.as_flattened()));
    written.expect("the pixels fill the size");
    png
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: Size = Size { width: 64, height: 36 };

    fn flat(look: &Look, pixel: [u8; 4], taken: f64) -> Shot {
        Shot::new(look, SIZE, &pixel.repeat(64 * 36), taken, taken)
    }

    #[test]
    fn measures_the_colour_and_ignores_alpha() {
        let look = Look::default();
        let white = compose_look(
            &look,
            &[flat(&look, [0; 4], 0.0), flat(&look, [255, 255, 255, 0], 0.5)],
            false,
        )
        .measured;
        assert_eq!(
            white,
            Measured {
                brightness: 1.0,
                motion: 1.0,
                motion_seconds: 0.5,
                black: false,
                blown_out: true,
                frozen: false
            }
        );
        let still = [flat(&look, [0, 0, 0, 255], 0.0), flat(&look, [0; 4], 1.0)];
        let black = compose_look(&look, &still, false).measured;
        assert!(black.black && black.frozen && !black.blown_out);
        assert!(!compose_look(&look, &still, true).measured.frozen);
    }

    #[test]
    fn a_sheet_fits_the_width_asked_for() {
        let look = Look { frames: 5, max_width: 104, ..Look::default() };
        let shots: Vec<_> =
            (0..5).map(|index| flat(&look, [index * 50; 4], f64::from(index))).collect();
        let sheet = compose_look(&look, &shots, false);
        assert_eq!((sheet.size, sheet.times.len()), (Size { width: 104, height: 40 }, 5));
    }

    #[test]
    fn tall_noise_stays_within_what_clients_take() {
        let size = Size { width: 1500, height: 3000 };
        let mut state = 1_u32;
        let noise: Vec<u8> = std::iter::repeat_with(|| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 24) as u8
        })
        .take(1500 * 3000 * 4)
        .collect();
        let look = Look { max_width: 5000, ..Look::default() };
        let picture = compose_look(&look, &[Shot::new(&look, size, &noise, 0.0, 0.0)], false);
        assert!(
            picture.png.len() <= MAX_PNG_BYTES
                && picture.size.height < 2000
                && picture.size.height > 500
        );
    }
}

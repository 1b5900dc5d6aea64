//! Pixels from the bridge as a PNG, and PNGs compared.

use anyhow::{Result, ensure};
use tools::MAX_PICTURE_BYTES;

const GRID: [usize; 2] = [16, 9];

/// `pixels` are RGB, top row first. A picture that is too heavy is halved until it fits.
pub fn encode(mut size: [usize; 2], mut pixels: Vec<u8>) -> Result<(Vec<u8>, [usize; 2])> {
    loop {
        let [width, height] = size;
        ensure!(pixels.len() == width.saturating_mul(height).saturating_mul(3), "it is cut short");
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width.try_into()?, height.try_into()?);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels)?;
        writer.finish()?;
        if file.len() <= MAX_PICTURE_BYTES {
            return Ok((file, size));
        }
        let half = size.map(|side| side.div_ceil(2));
        pixels = shrink(&pixels, size, 3, half);
        size = half;
    }
}

/// RGB, each pixel the mean of those that it covers.
fn shrink(pixels: &[u8], from: [usize; 2], channels: usize, to: [usize; 2]) -> Vec<u8> {
    let span = |axis: usize, at: usize| {
        let start = at * from[axis] / to[axis];
        start..((at + 1) * from[axis] / to[axis]).max(start + 1)
    };
    let mut shrunk = Vec::with_capacity(to[0] * to[1] * 3);
    for (row, column) in (0..to[1]).flat_map(|row| (0..to[0]).map(move |column| (row, column))) {
        let count = span(1, row).len() * span(0, column).len();
        for channel in 0..3 {
            let covered = span(1, row).flat_map(|y| span(0, column).map(move |x| y * from[0] + x));
            let sum: usize = covered.map(|at| usize::from(pixels[at * channels + channel])).sum();
            shrunk.push((sum / count) as u8);
        }
    }
    shrunk
}

/// A picture on a coarse grid, where scaling and compression no longer show.
pub struct Thumbnail(Vec<u8>);

impl Thumbnail {
    pub fn of_png(file: &[u8]) -> Option<Self> {
        let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().ok()?;
        let mut pixels = vec![0; reader.output_buffer_size()?];
        let frame = reader.next_frame(&mut pixels).ok()?;
        let (size, channels) =
            ([frame.width as usize, frame.height as usize], frame.color_type.samples());
        (channels >= 3).then(|| Self(shrink(&pixels, size, channels, GRID)))
    }

    pub fn flipped(&self) -> Self {
        Self(self.0.chunks(GRID[0] * 3).rev().flatten().copied().collect())
    }

    /// From 0 to 1.
    pub fn brightness(&self) -> f64 {
        self.difference(&Self(vec![0; self.0.len()]))
    }

    /// From 0 to 1.
    pub fn difference(&self, other: &Self) -> f64 {
        let gaps = self.0.iter().zip(&other.0).map(|(one, two)| f64::from(one.abs_diff(*two)));
        gaps.sum::<f64>() / (255 * self.0.len()) as f64
    }
}

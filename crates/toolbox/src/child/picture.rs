//! Pictures into and out of a script.

use std::io::Cursor;

use anyhow::{Context, Result};
use image::{DynamicImage, ImageFormat, ImageReader, Limits, RgbaImage};
use tools::{MAX_PICTURE_BYTES, MAX_PICTURE_SIDE};

const MAX_DECODED_BYTES: u64 = 256 << 20;

fn within(image: DynamicImage, side: u32) -> DynamicImage {
    if image.width().max(image.height()) > side { image.thumbnail(side, side) } else { image }
}

pub fn decode(file: &[u8], max_side: u32) -> Result<RgbaImage> {
    let mut reader = ImageReader::new(Cursor::new(file)).with_guessed_format()?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    reader.limits(limits);
    Ok(within(reader.decode()?, max_side.max(1)).into_rgba8())
}

/// A PNG file, scaled down until `count` of its size fit in one answer.
pub fn encode(width: u32, height: u32, rgba: Vec<u8>, count: usize) -> Result<Vec<u8>> {
    let image = RgbaImage::from_raw(width, height, rgba).filter(|image| !image.is_empty());
    let image = image.context("a picture needs four bytes for each of its pixels")?;
    let (mut image, budget) =
        (within(image.into(), MAX_PICTURE_SIDE), MAX_PICTURE_BYTES / count.max(1));
    loop {
        let mut png = Cursor::new(Vec::new());
        image.write_to(&mut png, ImageFormat::Png)?;
        let (png, side) = (png.into_inner(), image.width().max(image.height()));
        if png.len() <= budget || side == 1 {
            return Ok(png);
        }
        let factor = (budget as f64 / png.len() as f64).sqrt() * 0.9;
        image = within(image, ((f64::from(side) * factor) as u32).max(1));
    }
}

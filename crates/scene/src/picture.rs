//! Captures as MCP clients can take them, and the folder that keeps them at full size.

use std::{
    fs,
    io::{self, Cursor},
    path::PathBuf,
    time::SystemTime,
};

use axum::body::Bytes;
use fast_image_resize::{
    FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer,
    images::{Image, ImageRef},
};
use image::{ImageFormat, ImageReader};
use tools::{MAX_PICTURE_BYTES, MAX_PICTURE_SIDE};

const FILES_KEPT: usize = 20;

pub type Size = (u32, u32);

pub struct Png {
    pub bytes: Vec<u8>,
    pub size: Size,
}

pub enum Capture {
    Png(Bytes),
    Rgba(Size, Bytes),
}

impl Capture {
    pub fn size(&self) -> anyhow::Result<Size> {
        match self {
            Self::Png(bytes) => Ok(reader(bytes).into_dimensions()?),
            Self::Rgba((width, height), rgba) => {
                let pixels = u64::from(*width) * u64::from(*height);
                anyhow::ensure!(
                    pixels > 0 && pixels == rgba.len() as u64 / 4,
                    "pixels are missing"
                );
                Ok((*width, *height))
            }
        }
    }

    pub fn whole(&self) -> anyhow::Result<Vec<u8>> {
        match self {
            Self::Png(bytes) => Ok(bytes.to_vec()),
            Self::Rgba(size, rgba) => encode(*size, rgba),
        }
    }

    pub fn fitted(&self) -> anyhow::Result<Png> {
        let full = self.size()?;
        let mut factor = (f64::from(MAX_PICTURE_SIDE) / f64::from(full.0.max(full.1))).min(1.0);
        let rgba = match self {
            Self::Png(bytes) if factor == 1.0 && bytes.len() <= MAX_PICTURE_BYTES => {
                return Ok(Png { bytes: bytes.to_vec(), size: full });
            }
            Self::Png(bytes) => reader(bytes).decode()?.into_rgba8().into_raw().into(),
            Self::Rgba(_, rgba) => rgba.clone(),
        };
        loop {
            let side = |length: u32| ((f64::from(length) * factor).round() as u32).max(1);
            let size = (side(full.0), side(full.1));
            let bytes = match size == full {
                true => encode(size, &rgba)?,
                false => encode(size, &scaled(full, &rgba, size)?)?,
            };
            if bytes.len() <= MAX_PICTURE_BYTES {
                return Ok(Png { bytes, size });
            }
            factor *= (MAX_PICTURE_BYTES as f64 / bytes.len() as f64).sqrt() * 0.95;
        }
    }
}

fn reader(png: &[u8]) -> ImageReader<Cursor<&[u8]>> {
    ImageReader::with_format(Cursor::new(png), ImageFormat::Png)
}

fn scaled(from: Size, rgba: &[u8], to: Size) -> anyhow::Result<Vec<u8>> {
    let source = ImageRef::new(from.0, from.1, rgba, PixelType::U8x4)?;
    let mut image = Image::new(to.0, to.1, PixelType::U8x4);
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Box));
    Resizer::new().resize(&source, &mut image, &options)?;
    Ok(image.into_vec())
}

fn encode((width, height): Size, rgba: &[u8]) -> anyhow::Result<Vec<u8>> {
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    encoder.write_header()?.write_image_data(rgba)?;
    Ok(png)
}

/// The latest full-size captures.
pub struct Album(PathBuf);

impl Album {
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub fn keep(&self, png: &[u8]) -> io::Result<PathBuf> {
        fs::create_dir_all(&self.0)?;
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let path = self.0.join(format!("{}.png", now.as_micros()));
        let draft = path.with_extension("part");
        fs::write(&draft, png)?;
        fs::rename(&draft, &path)?;
        // A file that somebody renamed is theirs.
        let age = |path: &PathBuf| path.file_stem()?.to_str()?.parse::<u128>().ok();
        let files = fs::read_dir(&self.0)?.flatten().map(|entry| entry.path());
        let mut ours: Vec<_> = files.filter(|it| age(it).is_some() && *it != path).collect();
        ours.sort_by_key(age);
        for old in ours.iter().rev().skip(FILES_KEPT - 1) {
            let _ = fs::remove_file(old);
        }
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_stays_within_what_clients_take() {
        let mut state = 1_u32;
        let noise = std::iter::repeat_with(|| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 24) as u8
        });
        let raw = Capture::Rgba((2400, 600), noise.take(2400 * 600 * 4).collect());
        for capture in [Capture::Png(raw.whole().unwrap().into()), raw] {
            let Png { bytes, size } = capture.fitted().unwrap();
            assert!(
                bytes.len() <= MAX_PICTURE_BYTES && (500..=MAX_PICTURE_SIDE).contains(&size.0),
                "{size:?}"
            );
            assert_eq!(Capture::Png(bytes.into()).size().unwrap(), size);
        }
    }

    #[test]
    fn refuses_what_is_no_picture() {
        assert!(Capture::Png("text".into()).fitted().is_err());
        assert!(Capture::Rgba((4, 4), "too short".into()).fitted().is_err());
        assert!(Capture::Rgba((0, 0), Bytes::new()).fitted().is_err());
    }
}

//! Fitting a picture into a frame of another shape.

use engine::Size;
use fast_image_resize::images::{CroppedImageMut, Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};

/// The left, top and size of the largest centred area of `frame` that has the picture's shape.
pub fn fit(picture: Size, frame: Size) -> (u32, u32, Size) {
    let across = f64::from(frame.width) / f64::from(picture.width);
    let scale = across.min(f64::from(frame.height) / f64::from(picture.height));
    let side = |length: u32| ((f64::from(length) * scale).round() as u32).max(1);
    let size = Size { width: side(picture.width), height: side(picture.height) };
    ((frame.width - size.width) / 2, (frame.height - size.height) / 2, size)
}

/// The picture at the frame's size, between black bars.
pub fn letterbox(picture: Size, rgba: &[u8], frame: Size) -> Vec<u8> {
    let (left, top, Size { width, height }) = fit(picture, frame);
    let source = ImageRef::new(picture.width, picture.height, rgba, PixelType::U8x4)
        .expect("the pixels fill the size");
    let mut image = Image::new(frame.width, frame.height, PixelType::U8x4);
    let mut area =
        CroppedImageMut::new(&mut image, left, top, width, height).expect("the area is inside");
    let bilinear = ResizeAlg::Convolution(FilterType::Bilinear);
    let options = ResizeOptions::new().resize_alg(bilinear).use_alpha(false);
    Resizer::new().resize(&source, &mut area, &options).expect("both images are RGBA");
    image.into_vec()
}

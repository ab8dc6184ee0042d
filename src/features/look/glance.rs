//! Whether two pictures show the same.

use image::{ImageFormat, RgbImage, imageops};

use crate::problem::{Context, Result};
use crate::studio::screen::Picture;

/// JPEG's noise cancels out within one of its own blocks.
const CELL: u32 = 8;
/// Of 255, in any one colour.
const TOLERANCE: u8 = 12;

/// A picture as the mean colour of each of its cells.
pub struct Glance(RgbImage);

impl Glance {
    pub async fn of(picture: &Picture) -> Result<Self> {
        const DOING: &str = "Cannot compare the picture";
        let jpeg = picture.jpeg.clone();
        let cells = tokio::task::spawn_blocking(move || {
            let image = image::load_from_memory_with_format(&jpeg, ImageFormat::Jpeg);
            let image = image.context(DOING)?.into_rgb8();
            let (across, down) = (image.width().div_ceil(CELL), image.height().div_ceil(CELL));
            Ok(Self(imageops::thumbnail(&image, across, down)))
        });
        cells.await.context(DOING)?
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let mut colours = self.0.iter().zip(other.0.iter());
        self.0.dimensions() == other.0.dimensions()
            && colours.all(|(own, other)| own.abs_diff(*other) <= TOLERANCE)
    }
}

//! Saving a matrix as a picture.

use clfuse::prelude::*;
use std::error::Error;

/// Writes values from 0 to 1 as black, red, yellow and white. The path is the command line's `argument`, or
/// else `name`.
pub fn save_png(
    argument: usize,
    name: &str,
    values: MatrixExpr<f32>,
) -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(argument).unwrap_or_else(|| name.into());
    // One row for each pixel and one column for each colour. The cast saturates.
    let pixels =
        (255.0 * (3.0 * values.flatten().as_col() - ramp(3, 0.0_f32, 1.0).as_row())).cast::<u8>();

    let (width, height) = (values.cols()?.try_into()?, values.rows()?.try_into()?);
    let (colours, format) = (image::ColorType::Rgb8, image::ImageFormat::Png);
    image::save_buffer_with_format(&path, &pixels.to_vec()?, width, height, colours, format)
        .map_err(|error| format!("cannot write {path}: {error}"))?;
    println!("wrote {path}");
    Ok(())
}

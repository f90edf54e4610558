//! Saving a matrix as a picture.

use clfuse::prelude::*;
use std::error::Error;

/// Writes values from 0 to 1 as black, red, yellow and white, to the path given on the command line
/// or else to `name`.
pub fn save_png(name: &str, values: MatrixExpr<f32>) -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).unwrap_or_else(|| name.into());
    // One row for each pixel and one column for each colour. The cast saturates.
    let pixels =
        (255.0 * (3.0 * values.flatten().as_col() - ramp(3, 0.0_f32, 1.0).as_row())).cast::<u8>();

    let file = std::io::BufWriter::new(std::fs::File::create(&path)?);
    let mut encoder =
        png::Encoder::new(file, values.cols()?.try_into()?, values.rows()?.try_into()?);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels.to_vec()?)?;
    writer.finish()?;
    println!("wrote {path}");
    Ok(())
}

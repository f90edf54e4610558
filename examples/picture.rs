//! Blurs a colour picture and finds its edges, and saves the two side by side.
//!
//! `cargo run --release --example picture -- [input.png [output.png]]`. Without an input it draws some rings.

use clfuse::prelude::*;
use std::error::Error;
use std::process::ExitCode;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Rows, columns, and red, green and blue.
fn read(path: &str) -> Outcome<ClArray3<u8>> {
    let decode = || image::ImageReader::open(path)?.with_guessed_format()?.decode();
    let pixels =
        decode().map_err(|error| format!("cannot read {path} as a PNG: {error}"))?.into_rgb8();
    Ok(ClArray3::from_slice([pixels.height() as usize, pixels.width() as usize, 3], &pixels)?)
}

fn rings() -> clfuse::Result<ClArray3<u8>> {
    let along = |dims: [usize; 3]| linspace(-1.0_f32, 1.0, dims.iter().product()).to_shape(dims);
    let distance = hypot(along([400, 1, 1]), along([1, 400, 1]) - 0.3 * along([1, 1, 3]));
    if_else((20.0 * distance).sin().gt(0.0), 230_u8, 40).eval()
}

fn run() -> Outcome<()> {
    let mut paths = std::env::args().skip(1);
    let pixels = match paths.next() {
        Some(path) => read(&path)?,
        None => rings()?,
    };

    // A kernel's axis of length 1 leaves the colours apart.
    let bell = (-0.125 * ramp(13, -6.0_f32, 1.0).sqr()).exp();
    let bell = (&bell / bell.sum()).eval()?;
    let blurred = (pixels.cast::<f32>().pad([(6, 6), (6, 6), (0, 0)], Edge::Reflect))
        .convolve(bell.to_shape([13, 1, 1]), Mode::Valid)
        .convolve(bell.to_shape([1, 13, 1]), Mode::Valid)
        .eval()?;

    // Sobel's two kernels as the parts of one complex kernel give the gradient, and its magnitude the edges.
    let brightness =
        blurred.dot_axis(ClArray3::from_slice([1, 1, 3], &[0.299_f32, 0.587, 0.114])?, Axis(2));
    let sobel = ClMatrix::from_slice(3, 3, &[-1.0_f32, 0.0, 1.0, -2.0, 0.0, 2.0, -1.0, 0.0, 1.0])?;
    let edges = brightness
        .pad([(1, 1); 2], Edge::Nearest)
        .correlate(complex(&sobel, sobel.t()), Mode::Valid)
        .abs();

    let [rows, cols, _] = pixels.dims();
    let both = blurred.concat_axis(Axis(1), edges.insert_axis(Axis(2)).broadcast([rows, cols, 3]));
    let bytes = both.round().cast::<u8>().to_vec()?;
    let path = paths.next().unwrap_or_else(|| "blur_and_edges.png".into());
    image::save_buffer(
        &path,
        &bytes,
        (2 * cols).try_into()?,
        rows.try_into()?,
        image::ColorType::Rgb8,
    )
    .map_err(|error| format!("cannot write {path}: {error}"))?;
    println!("wrote {path}");
    Ok(())
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

//! Printing arrays and views. A large one shows its edges, and only those are downloaded.

use super::{Array, View, ViewMut};
use crate::error::Result;
use crate::expr::{Element, Expr, Rank, Rank2};
use crate::ir::window::{self, Window};
use crate::ir::{Affine, DType, Layout};
use crate::shape::Shape;
use num_complex::Complex32;
use std::fmt::{self, Debug, Display, Formatter, LowerExp};
use std::ops::Range;

/// An array with more elements is abbreviated, unless printed with `{:#}`.
const SHOWN_WHOLE: usize = 500;
/// The elements kept at each end of an abbreviated axis.
const EDGE: usize = 3;

fn shown(len: usize, abbreviates: bool) -> Vec<Range<usize>> {
    if abbreviates && len > 2 * EDGE + 1 {
        vec![0..EDGE, len - EDGE..len]
    } else {
        std::iter::once(0..len).collect()
    }
}

/// Writes a number with an exponent, if it would otherwise be mostly zeros. A tiny one is left to be
/// rounded if the format has a precision.
fn scientific<T: Element>(value: T, f: &mut Formatter) -> Option<fmt::Result> {
    let z = T::DTYPE.is_float().then(|| T::DTYPE.decode(value.to_argument()))?;
    let is_tiny = |size: f64| size > 0.0 && size < 1e-7 && f.precision().is_none();
    let is_extreme = [z.re.abs(), z.im.abs()].iter().any(|&size| size >= 1e16 || is_tiny(size));
    is_extreme.then(|| match T::DTYPE {
        DType::F32 => LowerExp::fmt(&(z.re as f32), f),
        DType::C32 => LowerExp::fmt(&Complex32::new(z.re as f32, z.im as f32), f),
        DType::C64 => LowerExp::fmt(&z, f),
        _ => LowerExp::fmt(&z.re, f),
    })
}

/// Writes items between commas, with `...` between runs of them.
fn list<I>(
    f: &mut Formatter,
    runs: &[Vec<I>],
    separator: &str,
    item: impl Fn(&I, &mut Formatter) -> fmt::Result,
) -> fmt::Result {
    f.write_str("[")?;
    for (run, items) in runs.iter().enumerate() {
        if run > 0 {
            write!(f, "{separator}...{separator}")?;
        }
        for (n, value) in items.iter().enumerate() {
            f.write_str(if n > 0 { separator } else { "" })?;
            item(value, f)?;
        }
    }
    f.write_str("]")
}

impl<T: Element, D: Rank> View<'_, T, D> {
    /// The shown elements: runs of rows, each of them runs of elements.
    fn edges(&self, abbreviates: bool) -> Result<Vec<Vec<Vec<Vec<T>>>>> {
        let shape = self.layout.shape;
        let matrix =
            Window::new(Shape::matrix(shape.rows, shape.cols), Affine::ROW, Affine::COLUMN);
        let matrix: Layout = matrix.apply(&self.layout);
        let rows_of = |rows: Range<usize>| {
            let mut lines = vec![Vec::new(); rows.len()];
            for cols in shown(shape.cols, abbreviates) {
                let block = window::block(matrix.shape, rows.clone(), cols.clone())?.apply(&matrix);
                let values = View::<T, Rank2>::new(self.array, block).to_vec()?;
                lines
                    .iter_mut()
                    .zip(values.chunks(cols.len().max(1)))
                    .for_each(|(line, run)| line.push(run.to_vec()));
            }
            Ok(lines)
        };
        shown(shape.rows, abbreviates).into_iter().map(rows_of).collect()
    }

    fn print(
        &self,
        f: &mut Formatter,
        in_full: bool,
        plain: fn(&T, &mut Formatter) -> fmt::Result,
    ) -> fmt::Result {
        let element =
            |value: &T, f: &mut Formatter| scientific(*value, f).unwrap_or_else(|| plain(value, f));
        let shape = self.layout.shape;
        let is_large = self.len().max(shape.rows) > SHOWN_WHOLE;
        // `fmt::Error` would make `println!` panic, and lose the cause.
        let rows = match self.edges(is_large && (!in_full || self.is_empty())) {
            Ok(rows) => rows,
            Err(error) => return write!(f, "<{error}>"),
        };
        match shape.rank {
            0 => element(&rows[0][0][0][0], f),
            1 => list(f, &rows[0][0], ", ", element),
            _ => list(f, &rows, ",\n ", |row, f| list(f, row, ", ", element)),
        }
    }
}

macro_rules! printed {
    ($($type:ty),*) => {$(
        /// Prints the elements with the format's options. More than 500 are abbreviated, unless the
        /// format is `{:#}`. Very large and very small numbers get an exponent.
        impl<T: Element, D: Rank> Display for $type {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                self.view().print(f, f.alternate(), Display::fmt)
            }
        }

        impl<T: Element, D: Rank> Debug for $type {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                // `{:#?}` is asked for by `dbg!`, and must not print a whole large array, nor take
                // four lines for each complex number.
                let plain = if T::DTYPE.is_complex() { Display::fmt } else { Debug::fmt };
                self.view().print(f, false, plain)?;
                write!(f, ", {} on {}", self.view().layout.shape, self.device())
            }
        }
    )*};
}
printed!(Array<T, D>, View<'_, T, D>, ViewMut<'_, T, D>);

/// Evaluates the expression, and prints it as an array.
impl<T: Element, D: Rank> Display for Expr<T, D> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.eval() {
            Ok(array) => Display::fmt(&array, f),
            Err(error) => write!(f, "<{error}>"),
        }
    }
}

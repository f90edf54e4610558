//! Printing arrays and views. A large one shows its edges, and only those are downloaded.

use super::{Array, View, ViewMut};
use crate::error::Result;
use crate::expr::{Element, Expr, Rank, Rank2};
use crate::ir::window::{self, Window};
use crate::ir::{Affine, Layout};
use crate::shape::Shape;
use std::fmt::{self, Debug, Display, Formatter};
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
        element: fn(&T, &mut Formatter) -> fmt::Result,
    ) -> fmt::Result {
        let shape = self.layout.shape;
        let is_large = self.len().max(shape.rows) > SHOWN_WHOLE;
        // `fmt::Error` would make `println!` panic, and lose the cause.
        let rows = match self.edges(is_large && (!f.alternate() || self.is_empty())) {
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
        /// format is `{:#}`.
        impl<T: Element, D: Rank> Display for $type {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                self.view().print(f, Display::fmt)
            }
        }

        impl<T: Element, D: Rank> Debug for $type {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                // `{:#?}` is asked for by `dbg!`, and must not print a whole large array.
                write!(f, "{}", Abbreviated(self.view()))?;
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

struct Abbreviated<'a, T, D>(View<'a, T, D>);

impl<T: Element, D: Rank> Display for Abbreviated<'_, T, D> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.print(f, Debug::fmt)
    }
}

//! Printing arrays and views. A large one shows its edges, and only those are downloaded.

use super::{Array, View, ViewMut};
use crate::error::Result;
use crate::expr::{Element, Expr, Rank};
use crate::ir::{DType, Layout};
use num_complex::Complex32;
use std::fmt::{self, Debug, Display, Formatter, LowerExp};
use std::ops::Range;

/// An array with more elements is abbreviated, unless printed with `{:#}`.
const SHOWN_WHOLE: usize = 500;
/// The elements kept at each end of an abbreviated axis.
const EDGE: usize = 3;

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

/// What is shown of an array: an element, or the runs of indices along its first axis.
enum Shown<T> {
    Element(T),
    Axis(Vec<Vec<Self>>),
}

impl<T: Copy> Shown<T> {
    /// All of a dense block. Recursion here and below follows the axes.
    fn block(dims: &[usize], values: &[T]) -> Self {
        let [len, inner @ ..] = dims else { return Self::Element(values[0]) };
        let size: usize = inner.iter().product();
        Self::Axis(vec![(0..*len).map(|n| Self::block(inner, &values[n * size..])).collect()])
    }

    /// Puts a block that follows this one along `axis` beside it.
    fn join(&mut self, axis: usize, next: Self) {
        let (Self::Axis(runs), Self::Axis(next_runs)) = (self, next) else { return };
        if axis == 0 {
            return runs.extend(next_runs);
        }
        let pairs = runs.iter_mut().flatten().zip(next_runs.into_iter().flatten());
        pairs.for_each(|(own, next)| own.join(axis - 1, next));
    }

    /// `depth` is the number of brackets around it, and `rank` that of the whole array.
    fn write(
        &self,
        f: &mut Formatter,
        [depth, rank]: [usize; 2],
        element: &impl Fn(&T, &mut Formatter) -> fmt::Result,
    ) -> fmt::Result {
        let runs = match self {
            Self::Element(value) => return element(value, f),
            Self::Axis(runs) => runs,
        };
        // Each axis further out is set off by one more line, as in NumPy.
        let separator = match rank - depth - 1 {
            0 => ", ".into(),
            lines => format!(",{}{}", "\n".repeat(lines), " ".repeat(depth + 1)),
        };
        f.write_str("[")?;
        for (run, parts) in runs.iter().enumerate() {
            if run > 0 {
                write!(f, "{separator}...{separator}")?;
            }
            for (n, part) in parts.iter().enumerate() {
                f.write_str(if n > 0 { &separator } else { "" })?;
                part.write(f, [depth + 1, rank], element)?;
            }
        }
        f.write_str("]")
    }
}

impl<T: Element, D: Rank> View<'_, T, D> {
    /// Downloads what is shown, where the axes before `axis` are already cut down.
    fn shown(&self, axis: usize, abbreviates: bool) -> Result<Shown<T>> {
        let dims = self.layout.shape.lens();
        let Some(&len) = dims.get(axis) else { return Ok(Shown::block(&dims, &self.to_vec()?)) };
        if !abbreviates || len <= 2 * EDGE + 1 {
            return self.shown(axis + 1, abbreviates);
        }
        let edge = |part: Range<usize>| {
            self.through::<D>(|all: Layout| all.slice_axis("print", axis, &part))?
                .shown(axis + 1, true)
        };
        let mut shown = edge(0..EDGE)?;
        shown.join(axis, edge(len - EDGE..len)?);
        Ok(shown)
    }

    fn print(
        &self,
        f: &mut Formatter,
        in_full: bool,
        plain: fn(&T, &mut Formatter) -> fmt::Result,
    ) -> fmt::Result {
        let element =
            |value: &T, f: &mut Formatter| scientific(*value, f).unwrap_or_else(|| plain(value, f));
        // An empty array still has a pair of brackets for each index before its empty axis.
        let dims = self.layout.shape.lens();
        let is_large = dims.iter().take_while(|&&len| len > 0).product::<usize>() > SHOWN_WHOLE;
        match self.shown(0, is_large && (!in_full || self.is_empty())) {
            Ok(shown) => shown.write(f, [0, dims.len()], &element),
            // `fmt::Error` would make `println!` panic, and lose the cause.
            Err(error) => write!(f, "<{error}>"),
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

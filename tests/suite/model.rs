//! A plain CPU evaluator, which shares no code with the crate. It builds each expression twice: as
//! a clfuse tree, and as numbers in a `Vec`.

use crate::common::*;
use clfuse::prelude::*;
use proptest::prelude::{any, *};

/// A row-major matrix on the host.
#[derive(Clone, Debug)]
pub struct Grid<T> {
    pub rows: usize,
    pub cols: usize,
    pub data: Vec<T>,
}

impl<T: Copy> Grid<T> {
    pub fn from_fn(rows: usize, cols: usize, value: impl Fn(usize, usize) -> T) -> Self {
        Self { rows, cols, data: (0..rows * cols).map(|n| value(n / cols, n % cols)).collect() }
    }

    pub fn at(&self, row: usize, col: usize) -> T {
        self.data[row * self.cols + col]
    }

    pub fn t(&self) -> Self {
        Self::from_fn(self.cols, self.rows, |i, j| self.at(j, i))
    }

    /// Each row, or each column, as a list.
    pub fn lines(&self, axis: usize) -> Vec<Vec<T>> {
        let grid = if axis == 0 { self.t() } else { self.clone() };
        (0..grid.rows).map(|i| grid.data[i * grid.cols..][..grid.cols].to_vec()).collect()
    }
}

/// A way to lay a matrix of any shape over a long vector.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub offset: usize,
    pub step: usize,
    pub reversed: bool,
    pub padding: usize,
    pub transposed: bool,
}

/// Narrows a view or a mutable view of a vector to a placement.
macro_rules! placed {
    ($view:expr, $placement:expr, $rows:expr, $cols:expr) => {{
        let p: $crate::model::Placement = $placement;
        let (rows, cols) = if p.transposed { ($cols, $rows) } else { ($rows, $cols) };
        let line = $view.select(p.offset..).step_by(p.step).select(..rows * (cols + p.padding));
        let line = if p.reversed { line.rev() } else { line };
        let block = line.reshape(rows, cols + p.padding).block(.., p.padding..);
        if p.transposed { block.t() } else { block }
    }};
}
pub(crate) use placed;

impl Placement {
    pub const DENSE: Self =
        Self { offset: 0, step: 1, reversed: false, padding: 0, transposed: false };
    pub const TRANSPOSED: Self = Self { transposed: true, ..Self::DENSE };
    pub const AWKWARD: Self =
        Self { offset: 3, step: 2, reversed: true, padding: 1, transposed: false };

    pub fn any() -> impl Strategy<Value = Self> {
        let sometimes = |values| prop::sample::select(values);
        let parts =
            (sometimes(vec![0, 0, 1, 5]), sometimes(vec![1, 1, 1, 2, 3]), sometimes(vec![0, 0, 2]));
        (parts, prop::bool::weighted(0.2), prop::bool::weighted(0.3)).prop_map(
            |((offset, step, padding), reversed, transposed)| Self {
                offset,
                step,
                reversed,
                padding,
                transposed,
            },
        )
    }

    /// A vector this long holds any placement of this shape.
    pub fn room(rows: usize, cols: usize) -> usize {
        3 * (rows + 2) * (cols + 2) + 5
    }

    /// The position in the vector of each element, found by listing them.
    pub fn positions(&self, rows: usize, cols: usize) -> Grid<usize> {
        let (height, width) = if self.transposed { (cols, rows) } else { (rows, cols) };
        let mut line: Vec<_> =
            (self.offset..).step_by(self.step).take(height * (width + self.padding)).collect();
        if self.reversed {
            line.reverse();
        }
        let block = Grid::from_fn(height, width, |i, j| {
            line[i * (width + self.padding) + self.padding + j]
        });
        if self.transposed { block.t() } else { block }
    }

    /// This placement over `data`, on the device and on the host.
    pub fn over<T: Element>(&self, data: &[T], rows: usize, cols: usize) -> Both<T> {
        self.within(&vector(data), data, rows, cols)
    }

    fn within<T: Element>(
        &self,
        array: &ClVector<T>,
        data: &[T],
        rows: usize,
        cols: usize,
    ) -> Both<T> {
        let positions = self.positions(rows, cols);
        (
            placed!(array, *self, rows, cols).expr(),
            Grid::from_fn(rows, cols, |i, j| data[positions.at(i, j)]),
        )
    }
}

pub type Both<T> = (MatrixExpr<T>, Grid<T>);

/// An operation on up to three operands, on the device and on the host.
pub type Operation<T> = (fn([&MatrixExpr<T>; 3]) -> MatrixExpr<T>, fn([T; 3]) -> T);

/// The operations whose bits the host can reproduce.
pub trait Modelled: Sample {
    fn operations() -> Vec<Operation<Self>>;
    fn data(len: usize, seed: u64) -> Vec<Self>;
}

fn lesser<T: Real>(x: T, y: T) -> T {
    if x.is_nan() || y.is_nan() {
        T::nan()
    } else {
        std::cmp::min_by(x, y, |&x, &y| x.into().total_cmp(&y.into()))
    }
}

fn arithmetic<T: Float>() -> Vec<Operation<T>> {
    vec![
        (|[x, y, _]| x + y, |[x, y, _]| x + y),
        (|[x, y, _]| x - y, |[x, y, _]| x - y),
        (|[x, y, _]| x * y, |[x, y, _]| x * y),
        (|[x, y, _]| -x + y * x, |[x, y, _]| -x + y * x),
        (|[x, _, _]| x.powi(3), |[x, _, _]| x * x * x),
        (|[x, y, z]| if_else(x.ne_elem(y), x, z), |[x, y, z]| if x != y { x } else { z }),
    ]
}

/// `divisions` are exact only where the device rounds them correctly.
fn all_exact<T: Sample>(
    divisions: Vec<Operation<T>>,
    more: Vec<Operation<T>>,
) -> Vec<Operation<T>> {
    [arithmetic(), if rounds_division::<T>() { divisions } else { vec![] }, more].concat()
}

macro_rules! modelled {
    ($($real:ident $complex:ident),*) => {$(
        impl Modelled for $real {
            fn operations() -> Vec<Operation<Self>> {
                let divisions: Vec<Operation<Self>> = vec![
                    (|[x, y, _]| x / y, |[x, y, _]| x / y),
                    (|[x, y, _]| 2.5 / x - y, |[x, y, _]| 2.5 / x - y),
                    (|[x, y, _]| x.abs().sqrt() * y, |[x, y, _]| x.abs().sqrt() * y),
                ];
                let more: Vec<Operation<Self>> = vec![
                    (|[x, y, _]| x % y, |[x, y, _]| x % y),
                    (|[x, y, _]| x.sgn() + y.fract(), |[x, y, _]| (if x == 0.0 { 0.0 } else { x.signum() }) + y.fract()),
                    (|[x, y, z]| x.floor() + y.ceil() * (z * 9.0).round(), |[x, y, z]| x.floor() + y.ceil() * (z * 9.0).round()),
                    (|[x, y, z]| x.mul_add(y, z), |[x, y, z]| x.mul_add(y, z)),
                    (|[x, y, z]| x.clamp(y, z), |[x, y, z]| lesser(-lesser(-x, -y), z)),
                    (|[x, y, z]| if_else(x.lt(y) ^ !z.is_finite(), y, z), |[x, y, z]| if (x < y) ^ !z.is_finite() { y } else { z }),
                    (|[x, y, _]| ((x * 300.0).cast::<i32>() & 77).cast::<Self>() + y, |[x, y, _]| ((x * 300.0) as i32 & 77) as Self + y),
                ];
                all_exact(divisions, more)
            }

            fn data(len: usize, seed: u64) -> Vec<Self> {
                // Products of the small ones would be subnormal too.
                let has_subnormals = is_kept::<Self>(Self::TINIEST.into());
                let [tiny, small] = if has_subnormals { [Self::from_bits(3), Self::MIN_POSITIVE] } else { [0.001; 2] };
                let special = [0.0, -0.0, tiny, -small, Self::MAX, Self::INFINITY, Self::NEG_INFINITY, Self::NAN];
                let mut random = fastrand::Rng::with_seed(!seed);
                noise(len, seed).into_iter().map(|x| special.get(random.usize(..160)).copied().unwrap_or(x)).collect()
            }
        }

        // num-complex agrees to the bit in the common range, which is all that it handles.
        impl Modelled for $complex {
            fn operations() -> Vec<Operation<Self>> {
                let divisions: Vec<Operation<Self>> = vec![
                    (|[x, y, _]| x / (y.norm_sqr() + Self::new(1.0, 0.5)), |[x, y, _]| x / Self::new(y.norm_sqr() + 1.0, 0.5)),
                    (|[x, y, _]| x.conj() * y.re() / 2.0, |[x, y, _]| x.conj() * y.re / 2.0),
                ];
                let more: Vec<Operation<Self>> = vec![
                    (|[x, y, _]| complex(x.im(), y.re()) - 1.5, |[x, y, _]| Self::new(x.im, y.re) - 1.5),
                ];
                all_exact(divisions, more)
            }

            fn data(len: usize, seed: u64) -> Vec<Self> {
                noise(len, seed)
            }
        }
    )*};
}
modelled!(f32 Complex32, f64 Complex64);

/// An expression that can be built at any shape.
#[derive(Clone, Debug)]
pub enum Tree {
    Array(usize, Placement),
    Scalar(usize),
    Ramp,
    Apply(prop::sample::Index, Box<[Tree; 3]>),
    /// One subtree, read at two offsets.
    Stencil(Box<Tree>),
    Transposed(Box<Tree>),
    StretchedRow(Box<Tree>),
    StretchedColumn(Box<Tree>),
    /// Built with rows and columns swapped, then flattened, reordered and reshaped.
    Reordered(Reorder, Box<Tree>),
    GatheredRows(Box<Tree>),
}

#[derive(Clone, Copy, Debug)]
pub enum Reorder {
    Reverse,
    Rotate(isize),
    Shift(isize),
    Upsample(usize),
    Halves,
    Gather,
}

impl Tree {
    pub fn any() -> impl Strategy<Value = Self> {
        let leaf = prop_oneof![
            8 => (0..2_usize, Placement::any()).prop_map(|(array, placement)| Self::Array(array, placement)),
            1 => (0..5_usize).prop_map(Self::Scalar),
            1 => Just(Self::Ramp),
        ];
        leaf.prop_recursive(4, 24, 2, |tree| {
            let boxed = || tree.clone().prop_map(Box::new);
            let reorder = prop_oneof![
                Just(Reorder::Reverse),
                (-20..20_isize).prop_map(Reorder::Rotate),
                (-20..20_isize).prop_map(Reorder::Shift),
                (1..4_usize).prop_map(Reorder::Upsample),
                Just(Reorder::Halves),
                Just(Reorder::Gather),
            ];
            prop_oneof![
                10 => (any::<prop::sample::Index>(), [tree.clone(), tree.clone(), tree.clone()])
                    .prop_map(|(operation, operands)| Self::Apply(operation, Box::new(operands))),
                2 => boxed().prop_map(Self::Stencil),
                1 => boxed().prop_map(Self::Transposed),
                1 => boxed().prop_map(Self::StretchedRow),
                1 => boxed().prop_map(Self::StretchedColumn),
                3 => (reorder, boxed()).prop_map(|(reorder, tree)| Self::Reordered(reorder, tree)),
                1 => boxed().prop_map(Self::GatheredRows),
            ]
        })
    }

    /// `arrays` must have `Placement::room` for four more rows and columns.
    pub fn build<T: Modelled>(
        &self,
        arrays: &[(ClVector<T>, Vec<T>); 2],
        rows: usize,
        cols: usize,
    ) -> Both<T> {
        let grid = |value: &dyn Fn(usize, usize) -> T| Grid::from_fn(rows, cols, value);
        let ones = || full(rows * cols, true).reshape(rows, cols);
        match self {
            Self::Array(array, placement) => {
                placement.within(&arrays[*array].0, &arrays[*array].1, rows, cols)
            }
            Self::Scalar(at) => {
                (if_else(ones(), arrays[0].0.at(*at), T::one()), grid(&|_, _| arrays[0].1[*at]))
            }
            Self::Ramp => {
                let (start, step) = (T::from_f64(-1.0), T::from_f64(0.25));
                (
                    ramp(rows * cols, start, step).reshape(rows, cols),
                    grid(&|i, j| start + T::from_f64((i * cols + j) as f64) * step),
                )
            }
            Self::Apply(operation, operands) => {
                let (device, host) = *operation.get(&T::operations());
                let operands = operands.each_ref().map(|tree| tree.build(arrays, rows, cols));
                (
                    device(operands.each_ref().map(|x| &x.0)),
                    grid(&|i, j| host(operands.each_ref().map(|x| x.1.at(i, j)))),
                )
            }
            Self::Stencil(tree) => {
                let (x, host) = tree.build(arrays, rows + 1, cols + 1);
                (
                    x.block(1.., ..cols) - x.block(..rows, 1..),
                    grid(&|i, j| host.at(i + 1, j) - host.at(i, j + 1)),
                )
            }
            Self::Transposed(tree) => {
                let (x, host) = tree.build(arrays, cols, rows);
                (x.t(), host.t())
            }
            Self::StretchedRow(tree) => {
                let (x, host) = tree.build(arrays, 1, cols);
                (if_else(ones(), x.row(0).as_row(), T::one()), grid(&|_, j| host.at(0, j)))
            }
            Self::StretchedColumn(tree) => {
                let (x, host) = tree.build(arrays, rows, 1);
                (if_else(ones(), x.col(0).as_col(), T::one()), grid(&|i, _| host.at(i, 0)))
            }
            Self::Reordered(reorder, tree) => {
                let (x, host) = tree.build(arrays, cols, rows);
                let (x, data) = reorder.apply(x.flatten(), host.data);
                (x.reshape(rows, cols), Grid { rows, cols, data })
            }
            Self::GatheredRows(tree) => {
                let (x, host) = tree.build(arrays, rows, cols);
                let indices: Vec<_> = (0..rows).map(|i| (i * i % rows) as u32).collect();
                (x.gather_rows(vector(&indices)), grid(&|i, j| host.at(indices[i] as usize, j)))
            }
        }
    }
}

impl Reorder {
    fn apply<T: Float>(self, x: VectorExpr<T>, host: Vec<T>) -> (VectorExpr<T>, Vec<T>) {
        let (len, fill) = (host.len(), T::from_f64(7.0));
        let listed = |value: &dyn Fn(usize) -> T| (0..len).map(value).collect();
        match self {
            Self::Reverse => (x.rev(), listed(&|n| host[len - 1 - n])),
            Self::Rotate(by) => (
                x.rotate(by),
                listed(&|n| host[(n as isize - by).rem_euclid(len as isize) as usize]),
            ),
            Self::Shift(by) => (
                x.shift(by, fill),
                listed(&|n| *host.get(n.wrapping_add_signed(-by)).unwrap_or(&fill)),
            ),
            Self::Upsample(k) => (
                x.upsample(k).select(..len),
                listed(&|n| if n % k == 0 { host[n / k] } else { T::zero() }),
            ),
            Self::Halves => (
                x.select(len / 2..).concat(x.select(..len / 2)),
                listed(&|n| host[(n + len / 2) % len]),
            ),
            Self::Gather => {
                let indices: Vec<_> = (0..len).map(|n| (n * n % len) as u64).collect();
                (x.gather(vector(&indices)), listed(&|n| host[indices[n] as usize]))
            }
        }
    }
}

/// Shapes at the edges of vectors, groups and tiles, and large enough for the loops of large arrays.
pub fn shapes() -> impl Strategy<Value = (usize, usize)> {
    let size = |limit: usize| {
        prop::sample::select(SIZES.iter().copied().filter(|&n| n <= limit).collect::<Vec<_>>())
    };
    prop_oneof![
        2 => size(3000).prop_map(|len| (1, len)),
        4 => (size(65), size(257)),
        1 => (size(1025), size(9)),
        1 => prop::sample::select(vec![(11_003, 3), (3, 11_003), (257, 300), (1, 70_001), (40, 4100)]),
    ]
}

//! Filters over taps, windows, hops, rates, types and axes.

use super::arithmetic::Costs;
use super::{Sweep, inputs};
use crate::Outcome;
use clfuse::prelude::*;

const SECTION: [f64; 6] = [0.1, 0.2, 0.1, 1.0, -0.9, 0.3];

struct Filters<'a, 'b, T: Element> {
    sweep: &'a mut Sweep<'b>,
    x: ClVector<T>,
    /// The time of a product with a real tap.
    product: f64,
}

impl<T: Float> Filters<'_, '_, T> {
    /// Each result takes this many `products`.
    fn case<R: Element, D: Rank>(
        &mut self,
        name: String,
        products: usize,
        value: impl Fn(&ClVector<T>) -> Expr<R, D>,
    ) -> Outcome {
        let (x, results) = (&self.x, value(&self.x).len()?);
        let passes = 1.0 + (results * size_of::<R>()) as f64 / (x.len() * size_of::<T>()) as f64;
        self.sweep
            .bounded(&name, passes, (products * results) as f64 * self.product, || value(x).eval())
    }

    /// As much of the data as fills these axes, of which the one that is 0 takes what the others leave.
    fn shaped(x: &ClVector<T>, dims: [usize; 3]) -> Expr<T, Rank3> {
        let given: usize = dims.iter().map(|&len| len.max(1)).product();
        let dims = dims.map(|len| if len == 0 { x.len() / given } else { len });
        x.select(..dims.iter().product::<usize>()).to_shape(dims)
    }

    fn convolutions(&mut self, taps: &[usize]) -> Outcome {
        let kernel = inputs::<T::Real>(4000, 2)?;
        for &count in taps {
            self.case(format!("{count} taps"), count, |x| {
                x.convolve(kernel.select(..count), Mode::Same)
            })?;
        }
        Ok(())
    }

    fn rates(&mut self) -> Outcome {
        let kernel = inputs::<T::Real>(4000, 2)?;
        let rates = [
            (1, 2, 31),
            (1, 5, 41),
            (1, 16, 129),
            (1, 300, 2400),
            (2, 1, 32),
            (7, 3, 141),
            (2, 3, 61),
            (160, 147, 3200),
        ];
        for (up, down, taps) in rates {
            let value = |x: &ClVector<T>| {
                x.upsample(up).convolve(kernel.select(..taps), Mode::Same).step_by(down)
            };
            self.case(format!("{taps} taps, rate {up}/{down}"), taps / up, value)?;
        }
        Ok(())
    }

    fn kernels(&mut self) -> Outcome {
        let kernel = inputs::<T::Real>(4000, 2)?;
        let pictures =
            [[1, 3, 3], [1, 7, 7], [1, 15, 15], [1, 31, 31], [1, 1, 21], [1, 21, 1], [1, 201, 1]];
        let others = [
            ([0, 3000, 3], [5, 5, 1]),
            ([0, 300, 300], [3, 3, 3]),
            ([0, 300, 300], [7, 7, 7]),
            ([0, 28, 28], [1, 3, 3]),
            ([1, 0, 2], [1, 63, 1]),
            ([1, 0, 50], [1, 31, 1]),
            ([1, 0, 50], [1, 1, 9]),
        ];
        for (dims, taps) in pictures.map(|taps| ([1, 0, 3001], taps)).into_iter().chain(others) {
            let count: usize = taps.iter().product();
            let kernel = kernel.select(..count).to_shape(taps);
            self.case(format!("{taps:?} over {dims:?}"), count, |x| {
                Self::shaped(x, dims).convolve(&kernel, Mode::Same)
            })?;
        }
        let square = kernel.select(..25).to_shape([1, 5, 5]);
        let blurred = |x: &ClVector<T>| {
            Self::shaped(x, [1, 0, 3001])
                .pad([(0, 0), (2, 2), (2, 2)], Edge::Reflect)
                .convolve(&square, Mode::Valid)
        };
        self.case("padded 5 x 5".into(), 25, blurred)?;
        self.case("padded 5 x 5, halved".into(), 25, |x| {
            blurred(x).step_by_axis(Axis(1), 2).step_by_axis(Axis(2), 2)
        })?;
        self.case("padding".into(), 0, |x| {
            Self::shaped(x, [1, 0, 3001]).pad([(0, 0), (9, 9), (9, 9)], Edge::Symmetric)
        })
    }

    fn means(&mut self, windows: &[[usize; 2]]) -> Outcome {
        for &[len, hop] in windows {
            self.case(format!("means of {len} every {hop}"), 0, |x| {
                x.windows(len, hop).mean_axis(Axis(1))
            })?;
        }
        Ok(())
    }

    fn along_axes(&mut self) -> Outcome {
        for dims in [
            [1, 0, 2],
            [1, 0, 50],
            [1, 0, 3001],
            [0, 2500, 1],
            [0, 300, 1],
            [0, 40, 1],
            [0, 1100, 64],
        ] {
            let shaped = |x: &ClVector<T>| Self::shaped(x, dims);
            for len in [20, 250, 1024].into_iter().filter(|&len| dims[1] == 0 || len < dims[1]) {
                self.case(format!("sums of {len} in {dims:?}"), 0, |x| {
                    shaped(x).windows_axis(Axis(1), len, 1).sum_axis(Axis(3))
                })?;
            }
            self.case(format!("biquad in {dims:?}"), 0, |x| {
                shaped(x).sos_filter_axis(&[SECTION], Axis(1))
            })?;
        }
        Ok(())
    }

    fn recurrences(&mut self, sections: &[usize]) -> Outcome {
        for &count in sections {
            self.case(format!("{count} biquads"), 5 * count, |x| {
                x.sos_filter(&vec![SECTION; count])
            })?;
        }
        self.case("steady factor".into(), 0, |x| linear_scan(T::from_f64(0.99), x))?;
        self.case("changing factor".into(), 0, |x| linear_scan(x * T::from_f64(0.5), x))
    }
}

fn of_type<'a, 'b, T: Float>(sweep: &'a mut Sweep<'b>, plain: f64) -> Outcome<Filters<'a, 'b, T>> {
    let len = sweep.large * 4 / size_of::<T>() - 1234;
    sweep.set::<T>(len, len);
    Ok(Filters { sweep, x: inputs(len, 1)?, product: plain * (size_of::<T>() / 4) as f64 })
}

fn briefly<T: Float>(sweep: &mut Sweep, plain: f64) -> Outcome {
    let mut filters = of_type::<T>(sweep, plain)?;
    filters.convolutions(&[7, 100])?;
    filters.means(&[[250, 1]])?;
    filters.recurrences(&[1])
}

pub(super) fn all(sweep: &mut Sweep) -> Outcome {
    let plain = Costs::measure(sweep.device)?.plain;
    let mut filters = of_type::<f32>(sweep, plain)?;
    filters.convolutions(&[1, 2, 3, 8, 16, 29, 30, 64, 128, 255, 300, 512, 1000, 3000])?;
    filters.rates()?;
    filters.kernels()?;
    let windows = [2, 5, 9, 10, 15, 16, 33, 100, 500, 1024, 2000, 3100, 5000, 70_000, 3_000_000]
        .map(|len| [len, 1]);
    filters.means(&windows)?;
    filters.means(&[[30, 2], [64, 32], [100, 10], [1024, 128], [1000, 333], [50_000, 1000]])?;
    filters.along_axes()?;
    filters.recurrences(&[1, 2, 4, 8])?;
    for len in [12, 1024, 70_000] {
        filters.case(format!("maxima of {len}"), 0, |x| x.windows(len, 1).max_axis(Axis(1)))?;
    }
    filters.case("deviations of 250".into(), 0, |x| x.windows(250, 1).std_axis(Axis(1), 1))?;
    let patches = |x: &ClVector<f32>| {
        Filters::shaped(x, [1, 0, 3001]).windows_axis(Axis(1), 15, 1).windows_axis(Axis(2), 15, 1)
    };
    filters.case("maxima of 15 x 15".into(), 0, |x| patches(x).max_axis([Axis(3), Axis(4)]))?;
    filters.case("running maxima".into(), 0, |x| x.cummax())?;
    briefly::<Complex32>(sweep, plain)?;
    if sweep.device.has_f64() {
        briefly::<f64>(sweep, plain)?;
        briefly::<Complex64>(sweep, plain)?;
    }
    Ok(())
}

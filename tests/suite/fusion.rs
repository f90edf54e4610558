//! Counts of launches, compiles, copies and downloads.

use crate::common::*;
use clfuse::prelude::*;

#[track_caller]
fn launches<V>(work: impl FnOnce() -> clfuse::Result<V>) -> usize {
    let (result, trace) = trace(work);
    result.map(drop).unwrap();
    assert_eq!((trace.copies, trace.downloads), (0, 0));
    trace.launches
}

#[test]
fn an_assignment_is_one_launch_and_a_view_is_none() -> Outcome {
    for side in [4, 300] {
        let (m, mut y) =
            (matrix(side, side, &counting(side * side)), ClMatrix::<f32>::zeros(side, side)?);
        let (v, n) = (m.flatten(), side * side);
        assert_eq!(
            trace(|| m.t().block(1.., ..2).col(1).rev().step_by(2).as_row().cols()).1,
            Trace::default()
        );
        assert_eq!(trace(|| (&m * 2.0).t().sin().row(1).sum()).1, Trace::default());
        assert_eq!(launches(|| y.assign(&m / &m - 2.0)), 1);
        assert_eq!(
            launches(|| y.assign(m.t() + m.row(0).as_col() * eye::<f32>(side) + m.at(1, 1))),
            1
        );
        assert_eq!(
            launches(
                || y.assign(v.rotate(1) + v.shift(-3, 0.0) * (v * v).diff().concat(full(1, 2.0)))
            ),
            1
        );
        assert_eq!(
            launches(|| y.select_mut(1..n - 1).assign(ramp(n, 0.0, 1.0).select(2..)).map(drop)),
            1
        );
        assert_eq!(launches(|| y.assign(&y + y.t())), 1);
    }
    Ok(())
}

#[test]
fn a_tuple_stores_arrays_in_the_pass_of_its_reductions() -> Outcome {
    for len in [1000, 300_001] {
        let data: Vec<_> = (0..len).map(|n| (n % 251) as u8).collect();
        let (mut x, mut y) = (vector(&data), vector(&data));
        let (mut sum, mut most) = (ClScalar::new(0_u64)?, ClScalar::new(0_u8)?);
        let one_pass = launches(|| x.sum().eval());
        let (odd, even) = (&x | 1, &y & 254);
        let all = (odd.sum(), odd.clone(), even.max(), even);
        drop(odd);
        assert_eq!(launches(|| all.assign_to((&mut sum, &mut x, &mut most, &mut y))), one_pass);
        assert_each("odd", &x.to_vec()?, &data, |_, got, old| *got == old | 1);
        assert_each("even", &y.to_vec()?, &data, |_, got, old| *got == old & 254);
        let want = data.iter().map(|x| u64::from(x | 1)).sum();
        assert_eq!((sum.get()?, most.get()?), (want, 250));
    }
    // This reduction is read twice, so it gets a pass of its own after all.
    let a = vector(&[1_i64, 2, 3]);
    let sum = a.sum();
    let (twice, total, scaled) = (&a * 2, sum.clone(), &a * sum).eval()?;
    assert_eq!(
        (twice.to_vec()?, total.get()?, scaled.to_vec()?),
        (vec![2, 4, 6], 6, vec![6, 12, 18])
    );
    Ok(())
}

#[test]
fn new_scalars_lengths_and_offsets_compile_nothing() -> Outcome {
    let (x, m) = (vector(&counting(70_000)), matrix(100, 100, &counting(10_000)));
    let work = |s: usize| -> Outcome {
        let (len, side) = (1 + s * s * s % 69_000, 2 + s % 98);
        let got = (s as f32 * x.select(s % 7..).select(..len)).eval()?;
        assert_eq!(got.at(len - 1).get()?, s as f32 * (s % 7 + len - 1) as f32);
        (m.block(..side, 1..=side) + m.block(1..=side, ..side).t()).eval()?;
        x.select(..len).sum().eval()?;
        Ok(())
    };
    work(5)?;
    let (result, trace) = trace(|| (0..1000).try_for_each(work));
    assert_eq!(trace.compiles, 0);
    result
}

#[test]
fn shared_subtrees_are_computed_once_and_not_confused() -> Outcome {
    let x = vector(&[3.0_f32]);
    let shared = x.erfc();
    let pair = (&shared + 1.0, &shared * &shared);
    let text = pair.explain()?;
    assert!(text.contains("1 kernel(s)") && text.contains("__kernel"), "{text}");
    // A loop may hold its body more than once, but each copy has the call once, as it has the load.
    let body = text.split("__kernel").last().unwrap_or_default();
    let calls = body.matches("erfc").count();
    assert!(calls > 0 && calls == body.matches("load_").count(), "{text}");
    assert_eq!(launches(|| pair.clone().eval()), 1);
    let (sum, square) = pair.eval()?;
    let (got, want) = (sum.concat(&square).to_vec()?, libm::erfc(3.0));
    let want = [want + 1.0, want * want].map(Complex64::from);
    assert_near("shared", &got, &want, |n| 4e-6 * want[n].re);

    let (d, e) = (&x + vector(&[5.0]), &x + vector(&[2.0]));
    assert_eq!(((&d * &e - &e).to_vec()?, (&d * &e - &d).to_vec()?), (vec![35.0], vec![32.0]));
    assert_eq!(((&x * 2.0 + 2.0).to_vec()?, (&x * 2.0 + 3.0).to_vec()?), (vec![8.0], vec![9.0]));
    assert!(!x.pow(3.0).explain()?.contains("pow") && x.pow(2.5).explain()?.contains("pow"));
    Ok(())
}

#[test]
fn explain_counts_the_launches_and_waits_that_check_indices() -> Outcome {
    let (x, indices) = (vector(&counting(70_000)), ramp(70_000, 0_u32, 1).rev().eval()?);
    let gathered = x.gather(indices.gather(&indices)) + x.gather(indices.select(..));
    for waits in [1, 0] {
        let text = gathered.explain()?;
        let (result, trace) = trace(|| gathered.eval());
        let counts = format!("{} launch(es), {} wait(s)", trace.launches, trace.downloads);
        assert!(text.contains(&counts) && trace.downloads == waits, "{counts} in {text}");
        assert_eq!(text.contains("checks indices"), waits > 0);
        assert_equal("gathered", &result?.to_vec()?, &[69_999.0; 70_000]);
    }
    Ok(())
}

#[test]
fn kernels_are_cut_at_their_limits() -> Outcome {
    let ones: Vec<_> = (0..500).map(|_| vector(&[1.0_f32; 3])).collect();
    let sum: VectorExpr<f32> = ones.iter().sum();
    assert!((2..=12).contains(&launches(|| sum.eval())));
    assert_eq!(sum.to_vec()?, [500.0; 3]);
    for kernel in sum.explain()?.split("void fused(").skip(1) {
        let parameters = kernel.split(')').next().unwrap_or_default().split(',').count();
        assert!(parameters <= 255, "OpenCL allows 255 arguments, not {parameters}");
    }
    let right_deep = ones.iter().fold(full(3, 0.0), |sum, x| x * 2.0 + sum);
    assert!(launches(|| right_deep.eval()) <= 16);
    assert_eq!(right_deep.to_vec()?, [1000.0; 3]);

    let mut host = noise::<f32>(200, 1);
    let mut x = vector(&host).expr();
    for _ in 0..30 {
        x = (x.select(2..) + x.select(..host.len() - 2)) * 0.5 - x.select(1..host.len() - 1);
        host = host.windows(3).map(|w| (w[2] + w[0]) * 0.5 - w[1]).collect();
    }
    let count = launches(|| x.eval());
    assert!(count <= 10, "{count} kernels: the least argument space holds three levels");
    assert_bits("nested stencils", &x.to_vec()?, &host);
    Ok(())
}

#[test]
fn indices_are_checked_in_the_kernel_that_uses_them() -> Outcome {
    let (table, mut y) = (vector(&counting(1000)), vector(&[7.0_f32; 100]));
    let place = vector(&counting(100));
    let at = |scale: f32| table.gather((&place * scale).cast::<u32>());
    let want: Vec<_> = counting(100).iter().map(|x| 3.0 * x).collect();
    assert_eq!(trace(|| at(3.0).eval().unwrap()).1.launches, 1);
    assert_error(y.assign(at(11.0)), &["index 1089"]);
    assert_error(y.select_mut(..).rev_mut().assign(at(11.0)), &["index 1089"]);
    assert_equal("untouched", &y.to_vec()?, &[7.0; 100]);
    assert_eq!(trace(|| y.assign(at(3.0)).map(drop).unwrap()).1.launches, 1);
    assert_equal("replaced", &y.to_vec()?, &want);
    Ok(())
}

#[test]
fn every_index_is_checked_whichever_loop_uses_it_and_however_few() {
    let (rows, cols) = (600, 500);
    let (table, ones) = (vector(&counting(1000)), matrix(cols, 9, &vec![1.0_f32; cols * 9]));
    type Use<'a> = &'a dyn Fn(MatrixExpr<f32>) -> VectorExpr<f32>;
    let uses: [Use; 7] = [
        &|x| x.sum_axis(Axis(0)),
        &|x| (&x - x.mean_axis(Axis(1)).as_col()).max_axis(Axis(1)),
        &|x| x.cumsum(),
        &|x| x.matmul(&ones).flatten(),
        &|x| (0..9).map(|k| x.block(k..k + rows - 8, ..)).sum::<MatrixExpr<f32>>().flatten(),
        &|x| x.t().flatten(),
        &|x| x.row(0),
    ];
    for (last, is_valid) in [(999.0, true), (1000.0, false)] {
        let mut places = vec![0.0_f32; rows * cols];
        places[rows * cols - 1] = last;
        let places = matrix(rows, cols, &places);
        for (n, using) in uses.iter().enumerate() {
            let result =
                using(table.gather(places.cast::<u32>())).eval().map_err(|error| error.to_string());
            assert!(
                result.map_or_else(|text| text.contains("index 1000") && !is_valid, |_| is_valid),
                "use {n}"
            );
        }
    }
}

#[test]
fn indices_are_checked_once_until_they_change() -> Outcome {
    let (table, mut indices) = (vector(&counting(10)), vector(&[3_u32, 8, 0]));
    let waits = |gathered: VectorExpr<f32>| trace(|| gathered.eval().unwrap()).1.downloads;
    assert_eq!([0; 2].map(|_| waits(table.gather(&indices))), [1, 0]);
    assert_eq!(waits(table.gather(indices.select(1..) / 2 + 5)), 0);
    assert_error(table.gather(&indices + 2).eval(), &["index 10"]);
    assert_error(table.select(..8).gather(&indices).eval(), &["index 8"]);

    let before = indices.select(1..2).expr();
    indices.write_from(&[1, 10, 2])?;
    assert_error(table.gather(&indices).eval(), &["index 10"]);
    indices.select_mut(1..2).assign(0_u32)?;
    assert_eq!(table.gather(&indices).to_vec()?, [1.0, 0.0, 2.0]);
    assert_error(table.select(..8).gather(before).eval(), &["index 8"]);
    indices += 8;
    assert_error(table.gather(&indices).eval(), &["index 10"]);
    Ok(())
}

#[test]
fn indices_that_cannot_be_out_of_range_are_not_checked() {
    let (x, n) = (vector(&[-5.0_f32, f32::NAN, 1e9]), vector(&[-7_i32, 3, i32::MAX]));
    let table = vector(&counting(10));
    let is_checked = |indices: VectorExpr<u32>| {
        table.gather(indices).explain().unwrap().contains("checks indices")
    };
    let up_to = |top: i32| {
        [
            x.clamp(0.0, top as f32 - 0.5).round().cast::<u32>(),
            minimum(x.cast::<u32>(), top as u32),
            n.cast::<u32>() % (top as u32 + 1),
            (n.rem_euclid(top) + 1).cast::<u32>(),
            n.clamp(0, top).cast::<u32>(),
            ClRng::new(1).integers(3, 2..=top as u32),
            matrix(2, top as usize + 1, &counting(2 * top as usize + 2))
                .argmax_axis(Axis(1))
                .cast::<u32>(),
        ]
    };
    assert_eq!(up_to(9).map(is_checked), [false; 7]);
    assert_eq!(up_to(10).map(is_checked), [true; 7]);
    // These wrap around.
    assert!(is_checked(minimum(x.cast::<u32>(), 5) - 1) && is_checked((&n % 5).cast::<u32>()));
}

#[test]
fn a_wide_stencil_of_a_computed_matrix_is_one_launch() -> Outcome {
    let (a, b) = (matrix(9, 9, &counting(81)), matrix(9, 9, &[2.0; 81]));
    let product = &a * &b + 1.0;
    let blurred: MatrixExpr<f32> =
        (0..25).map(|n| product.block(n / 5..n / 5 + 5, n % 5..n % 5 + 5) * 0.5).sum();
    assert_eq!(launches(|| blurred.eval()), 1);
    let want: Vec<_> =
        (0..25).map(|n| 12.5 * (2 * ((n / 5 + 2) * 9 + n % 5 + 2) + 1) as f32).collect();
    assert_equal("blurred", &blurred.to_vec()?, &want);
    Ok(())
}

#[test]
fn large_joins_and_flattened_results_are_one_kernel() -> Outcome {
    let len = 1 << 22;
    let (a, m) = ((ramp(len, 0_u32, 1) % 5).cast::<f32>().eval()?, matrix(4, 4, &counting(16)));
    let at = |n: usize| (n % len % 5) as f32;
    let check = |joined: VectorExpr<f32>, want: &dyn Fn(usize) -> f32| -> Outcome {
        assert_eq!(launches(|| joined.eval()), 1);
        let got = joined.to_vec()?;
        assert_each("joined", &got, &got, |n, got, _| {
            (got - want(n)).abs() <= 2e-6 * want(n).abs()
        });
        Ok(())
    };
    let pieces = |n: usize| [at(n), at(n) + 1.0, at(len - 1 - n % len), at(n) * 2.0][n / len];
    check(a.concat(&a + 1.0).concat(a.rev()).concat(&a * 2.0), &pieces)?;
    check(a.sin().concat(a.cos()), &|n| if n < len { at(n).sin() } else { at(n).cos() })?;
    let spaced = |n: usize| if n.is_multiple_of(3) { libm::tgammaf(at(n / 3) + 1.0) } else { 0.0 };
    let gammas = (&a + 1.0).gamma().upsample(3);
    check(a.select(..4).rotate(1).concat(gammas), &|n| {
        if n < 4 { at((n + 3) % 4) } else { spaced(n - 4) }
    })?;

    let pair = ((&m * 2.0).flatten(), a.select(..16) * 2.0);
    assert_eq!(launches(|| pair.clone().eval()), 1);
    let (flat, short) = pair.eval()?;
    assert_each("flat", &flat.to_vec()?, &counting(16), |_, got, n| *got == 2.0 * n);
    assert_each("short", &short.to_vec()?, &counting(16), |n, got, _| *got == 2.0 * at(n));
    Ok(())
}

#[test]
fn a_long_sum_of_scans_needs_few_temporaries() -> Outcome {
    let (device, len) = (private_device(), 1 << 18);
    let x = ClVector::<i64>::zeros_on(&device, len)?;
    device.set_memory_limit(10 * 8 * len as u64);
    let got = (0..40).map(|k| (&x + k).cumsum()).sum::<VectorExpr<i64>>().to_vec()?;
    assert_each("sum", &got, &got, |n, got, _| *got == 780 * (n as i64 + 1));
    Ok(())
}

#[test]
fn an_expensive_broadcast_subtree_is_computed_once() -> Outcome {
    let (row, m) = (vector(&counting(4000)), ClMatrix::<f32>::zeros(4000, 4000)?);
    assert!((&m + row.gamma().as_row()).explain()?.contains("computing it again"));
    assert!((&m + (&row * 2.0).as_row()).explain()?.contains("1 kernel(s)"));
    Ok(())
}

#[test]
fn reductions_share_passes_and_stay_on_the_device() -> Outcome {
    for (len, most) in [(1000, 1), (3_000_000, 2)] {
        let (a, mut y) = (ramp(len, 0.0_f32, 1e-3).eval()?, ClVector::<f32>::zeros(len)?);
        let distance = (&a - &y).sqr().sum();
        assert!(!distance.explain()?.contains("temporary"));
        let passes = launches(|| distance.eval());
        assert!(passes <= most, "{passes} launches");
        assert_eq!(launches(|| (a.min(), a.max() - a.mean()).eval()), passes);
        assert_eq!(launches(|| y.assign((&a - a.mean()) / a.std(1))), passes + most - 1);
    }
    Ok(())
}

#[test]
fn a_stored_reduction_remembers_its_result_and_lets_go() -> Outcome {
    let device = private_device();
    let x = full(3_000_000, 1.0_f32).eval_on(&device)?;
    let (sum, y) = (x.sum(), ClVector::from_slice_on(&device, &[1.0_f32, 2.0])?);
    drop(x);
    assert!(device.memory().in_use > 12_000_000);
    assert_eq!((&y * &sum).to_vec()?, [3e6, 6e6]);
    assert!(device.memory().in_use < 1000);
    assert_eq!(launches(|| (&y + &sum).eval()), 1);

    let product = y.as_col().matmul(y.as_row());
    let mut first = product.eval()?;
    first.row_mut(0).assign(0.0)?;
    first += 1.0;
    assert_eq!(
        (product.to_vec()?, first.to_vec()?),
        (vec![1.0, 2.0, 2.0, 4.0], vec![1.0, 1.0, 3.0, 5.0])
    );
    Ok(())
}

#[test]
fn conjugate_gradients_touch_neither_host_nor_driver_once_warm() -> Outcome {
    conjugate_gradients::<f32>(20, 16.0 * f32::EPSILON)?;
    with_f64(conjugate_gradients::<f64>(40, 1e-12))
}

fn conjugate_gradients<T: Real>(iterations: usize, residual: T) -> Outcome {
    let (zero, three) = (T::from_f64(0.0), T::from_f64(3.0));
    for len in [100, 200_000] {
        let b = ClRng::new(1).uniform::<T>(len).eval_on(&private_device())?;
        let apply = |v: &ClVector<T>| three * v - v.shift(1, zero) - v.shift(-1, zero);
        let (mut x, mut r, mut p, mut rr) = ((&b * zero).eval()?, b.clone(), b.clone(), b.dot(&b));
        for iteration in 0..iterations {
            let (result, trace) = trace(|| -> Outcome {
                let ap = apply(&p).eval()?;
                let alpha = &rr / p.dot(&ap);
                x += &alpha * &p;
                r -= &alpha * &ap;
                let next = r.dot(&r);
                p.assign(&r + &next / &rr * &p)?;
                rr = next;
                Ok(())
            });
            result?;
            let idle =
                (trace.downloads, trace.compiles, trace.allocations, trace.copies) == (0, 0, 0, 0);
            assert!(
                iteration < 3 || idle && trace.launches <= 8,
                "iteration {iteration}: {trace:?}"
            );
        }
        assert!((apply(&x) - &b).norm_max().get()? < residual);
    }
    Ok(())
}

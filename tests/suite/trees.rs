//! Random trees, views, shapes and overlapping assignments, against the CPU evaluator.

use crate::accuracy::real;
use crate::common::*;
use crate::model::*;
use crate::special_values::{agrees, host};
use clfuse::prelude::*;
use proptest::prelude::{any, *};

fn arrays<T: Modelled>(rows: usize, cols: usize) -> [(ClVector<T>, Vec<T>); 2] {
    [1, 2]
        .map(|seed| T::data(Placement::room(rows + 4, cols + 4), seed))
        .map(|data| (vector(&data), data))
}

/// Assigns a tree to a view of an array that the tree reads, with or without another live reader.
fn assigns<T: Modelled>(
    tree: &Tree,
    place: Placement,
    (rows, cols): (usize, usize),
    reader: Option<Placement>,
) -> Outcome {
    let arrays = arrays::<T>(rows, cols);
    let (value, want) = tree.build(&arrays, rows, cols);
    let reader = reader.map(|placement| Tree::Array(0, placement).build(&arrays, rows, cols));
    let [(mut array, mut data), _] = arrays;
    placed!(array.view_mut(), place, rows, cols).assign(value)?;

    for (position, value) in place.positions(rows, cols).data.into_iter().zip(want.data) {
        data[position] = value;
    }
    assert_bits("destination", &array.to_vec()?, &data);
    if let Some((reader, before)) = reader {
        assert_bits("earlier expression", &reader.to_vec()?, &before.data);
    }
    Ok(())
}

macro_rules! assignments {
    ($($name:ident $type:ty, $cases:literal;)*) => {$(
        proptest! {
            #![proptest_config(cases($cases))]
            #[test]
            fn $name(tree in Tree::any(), place in Placement::any(), shape in shapes(), reader in prop::option::of(Placement::any())) {
                match assigns::<$type>(&tree, place, shape, reader) {
                    // An empty tree runs no kernel.
                    Err(error) if size_of::<<$type as Float>::Real>() == 8 => with_f64(Err(error)).unwrap(),
                    outcome => outcome.unwrap(),
                }
            }
        }
    )*};
}

assignments! {
    f32_assignments f32, 20;
    f64_assignments f64, 6;
    complex32_assignments Complex32, 6;
    complex64_assignments Complex64, 4;
}

proptest! {
    #![proptest_config(cases(6))]

    /// The operands are exact, so each function's own limit applies.
    #[test]
    fn functions_of_trees(x in Tree::any(), y in Tree::any(), function in any::<prop::sample::Index>(), (rows, cols) in shapes()) {
        let arrays = arrays::<f32>(rows, cols);
        let [(x, host_x), (y, host_y)] = [x, y].map(|tree| tree.build(&arrays, rows, cols));
        let (name, limit, call) = *function.get(&real::<f32>());
        let got = call(&x.flatten(), &y.flatten()).to_vec()?;
        let want: Vec<_> = host_x.data.iter().zip(&host_y.data).map(|(&x, &y)| host(name, x.into(), y.into())).collect();
        assert_each(name, &got, &want, |_, &got, &want| agrees(name, limit, got, want));
    }

    /// Both results read the old values, though each overwrites what the other reads.
    #[test]
    fn tuples_of_trees(trees in [Tree::any(), Tree::any()], places in [Placement::any(), Placement::any()], shape in shapes(), same in any::<bool>()) {
        let shapes = [shape, if same { shape } else { (shape.1, shape.0) }];
        let mut arrays = arrays::<f32>(shape.0, shape.1);
        let [(first, want_first), (second, want_second)] = [0, 1].map(|n| trees[n].build(&arrays, shapes[n].0, shapes[n].1));
        let [a, b] = &mut arrays;
        let a = placed!(a.0.view_mut(), places[0], shapes[0].0, shapes[0].1);
        (first, second).assign_to((a, placed!(b.0.view_mut(), places[1], shapes[1].0, shapes[1].1)))?;
        for (n, want) in [want_first, want_second].into_iter().enumerate() {
            let (array, data) = &mut arrays[n];
            places[n].positions(want.rows, want.cols).data.into_iter().zip(want.data).for_each(|(at, value)| data[at] = value);
            assert_bits("destination", &array.to_vec()?, data);
        }
    }

    /// The count reads the old values, though its pass overwrites them.
    #[test]
    fn trees_beside_reductions(trees in [Tree::any(), Tree::any()], place in Placement::any(), (rows, cols) in shapes()) {
        let mut arrays = arrays::<f32>(rows, cols);
        let [(stored, want), (counted, host)] = [0, 1].map(|n| trees[n].build(&arrays, rows, cols));
        let ([(array, data), _], mut count) = (&mut arrays, ClScalar::new(0)?);
        (stored, counted.gt(0.0).count()).assign_to((placed!(array.view_mut(), place, rows, cols), &mut count))?;
        place.positions(rows, cols).data.into_iter().zip(want.data).for_each(|(at, value)| data[at] = value);
        assert_bits("destination", &array.to_vec()?, data);
        assert_eq!(count.get()?, host.data.iter().filter(|&&x| x > 0.0).count() as u64);
    }
}

#[test]
fn every_size_and_offset_of_a_plain_expression() -> Outcome {
    fn check<T: Modelled>() -> Outcome {
        let (x, y) = (T::data(2100, 1), T::data(2100, 2));
        let (a, b) = (vector(&x), vector(&y));
        for (len, offset) in
            SIZES.into_iter().flat_map(|len| [0, 1, 7, 31].map(|offset| (len, offset)))
        {
            let (mut out, mut want) = (b.clone(), y.clone());
            out.select_mut(offset..offset + len)
                .assign(a.select(..len) / b.select(2..len + 2) - T::from_f64(2.0))?;
            (0..len).for_each(|n| want[offset + n] = x[n] / y[n + 2] - T::from_f64(2.0));
            if rounds_division::<T>() {
                assert_bits("a / b - 2", &out.to_vec()?, &want);
                continue;
            }
            // The host's quotient is half an ulp off and the device's 2.5, and then both subtract.
            let (want, changed): (Vec<_>, _) =
                (want.into_iter().map(T::widen).collect(), offset..offset + len);
            let limit = |n: usize| T::EPSILON * (3.0 * (want[n] + 2.0).norm() + want[n].norm());
            assert_near("a / b - 2", &out.to_vec()?, &want, |n| {
                if changed.contains(&n) { limit(n) } else { 0.0 }
            });
        }
        Ok(())
    }
    check::<f32>()?;
    with_f64(check::<f64>())?;
    check::<Complex32>()?;
    with_f64(check::<Complex64>())
}

#[test]
fn transposes_of_every_element_size() -> Outcome {
    fn check<T: Element + PartialEq + std::fmt::Debug>(value: impl Fn(u8) -> T) -> Outcome {
        let mut random = fastrand::Rng::with_seed(5);
        for (rows, cols) in [(7, 9), (8, 8), (9, 4000), (263, 521)] {
            let data: Vec<_> = (0..rows * cols).map(|_| value(random.u8(..))).collect();
            let want: Vec<_> = (0..rows * cols).map(|n| data[n % cols * rows + n / cols]).collect();
            assert_equal("transpose", &matrix(cols, rows, &data).t().to_vec()?, &want);
        }
        Ok(())
    }
    check(|n| n)?;
    check(|n| n < 128)?;
    check(|n| i64::from(n) << 30)?;
    check(|n| Complex32::new(n.into(), -1.0))?;
    with_f64(check(|n| Complex64::new(1.0, n.into())))
}

/// The step from one of a GPU item's lanes to the next is 2³¹ here.
#[test]
fn a_column_of_a_very_wide_matrix() -> Outcome {
    let mut m = ClMatrix::<u8>::zeros(64, 1 << 23)?;
    m.col_mut(5).assign(ramp(64, 1_u8, 1))?;
    let (column, want) = (m.col(5) * 2, Vec::from_iter((2..=128).step_by(2)));
    assert_equal("column", &column.to_vec()?, &want);
    assert!(!column.explain()?.contains(", gap * stride"), "a signed product may overflow");
    Ok(())
}

#[test]
fn outputs_too_large_for_the_cache() -> Outcome {
    let (side, len) = (3001, 3001 * 3001);
    let x: Vec<f32> = (0..len).map(|n| (n % 4099) as f32).collect();
    let m = matrix(side, side, &x);
    assert_each("flat", &m.flatten().diff().to_vec()?, &x[1..], |n, got, next| *got == next - x[n]);
    assert_each("tiled", &(&m - m.t()).to_vec()?, &x, |n, got, own| {
        *got == own - x[n % side * side + n / side]
    });
    Ok(())
}

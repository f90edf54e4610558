//! Loops within a kernel.

use crate::common::*;
use clfuse::prelude::*;
use proptest::prelude::*;

type Pair = (MatrixExpr<f32>, MatrixExpr<f32>);

/// One step of a made-up body. `choices` picks its operations.
fn step(
    choices: &[u8],
    (mut x, mut y): Pair,
    step: ScalarExpr<u32>,
    rng: &mut ClRng,
    other: &ClMatrix<f32>,
) -> Pair {
    let [rows, cols] = other.dims();
    for choice in choices {
        let next = match choice {
            0 => &x + 0.1 * sin(&y),
            1 => &x * 0.5 - &y * other,
            2 => &x + step.cast::<f32>() * 0.25,
            3 => &x + rng.normal::<f32>(rows * cols).reshape(rows, cols),
            4 => &x - rng.uniform::<f32>(cols).as_row(),
            5 => if_else(x.gt(&y), &y, x.abs().sqrt()),
            6 => &x / (1.0 + other.max_axis(Axis(1)).abs().as_col()),
            _ => &x + other.flatten().gather((&y * 7.0).abs().cast::<u32>() % other.len() as u32),
        };
        (x, y) = (y, next);
    }
    (x, y)
}

proptest! {
    #![proptest_config(cases(6))]

    #[test]
    fn a_loop_has_the_bits_of_its_steps_written_out(
        choices in prop::collection::vec(0_u8..8, 1..5),
        (rows, cols) in (1_usize..4, prop::sample::select(&SIZES[1..])),
        count in 0_u32..7,
        stops in prop::bool::ANY,
    ) {
        let [x0, y0, other] = [1, 2, 3].map(|seed| matrix(rows, cols, &noise(rows * cols, seed)));
        let (mut ours, mut theirs) = (ClRng::new(5), ClRng::new(5));
        let test = |(x, _): Pair| x.lt(0.6);
        let body = |state, n| step(&choices, state, n, &mut ours, &other);
        let looped = match stops {
            true => iterate_while(count, (&x0, &y0), test, body),
            false => iterate(count, (&x0, &y0), body),
        };
        let (got_x, got_y) = looped.eval()?;

        // The host keeps the elements that have stopped.
        let (mut want, mut going) = ([x0.to_vec()?, y0.to_vec()?], vec![true; rows * cols]);
        for n in 0..count {
            let [x, y] = want.each_ref().map(|values| matrix(rows, cols, values).expr());
            let (x, y) = step(&choices, (x, y), n.into_expr(), &mut theirs, &other).eval()?;
            for (at, next) in x.to_vec()?.into_iter().zip(y.to_vec()?).enumerate() {
                going[at] &= !stops || want[0][at] < 0.6;
                if going[at] {
                    (want[0][at], want[1][at]) = next;
                }
            }
        }
        assert_bits("x", &got_x.to_vec()?, &want[0]);
        assert_bits("y", &got_y.to_vec()?, &want[1]);
        prop_assert_eq!(ours, theirs);
    }
}

#[test]
fn escape_times_match_the_host() -> Outcome {
    let points: Vec<Complex32> = noise(5000, 1);
    let c = vector(&points);
    let square = |z: Complex32| Complex32::new(z.re * z.re - z.im * z.im, 2.0 * z.re * z.im);
    let squared =
        |z: VectorExpr<Complex32>| complex(z.re().sqr() - z.im().sqr(), 2.0 * z.re() * z.im());
    let (_, counts) = iterate_while(
        300,
        (&c, 0_u32),
        |(z, _)| z.re().abs().le(2.0),
        |(z, n), _| (squared(z) + &c, n + 1),
    );
    let on_host = |&c: &Complex32| {
        let orbit = std::iter::successors(Some(c), |&z| Some(square(z) + c));
        orbit.take(300).take_while(|z| z.re.abs() <= 2.0).count() as u32
    };
    assert_equal("counts", &counts.to_vec()?, &points.iter().map(on_host).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn nested_loops_draw_as_if_written_out() -> Outcome {
    let (mut ours, mut theirs, len) = (ClRng::new(9), ClRng::new(9), 700);
    let looped = iterate(3, full(len, 0.0_f32), |x, outer| {
        let x = x + ours.uniform::<f32>(len);
        let scale = iterate(2, 1_u32, |scale, _| scale + &outer).cast::<f32>();
        iterate(4, x, |x, inner| x * 0.5 + ours.uniform::<f32>(len) + inner.cast::<f32>()) * scale
    });
    let mut want = vec![0.0_f32; len];
    for outer in 0..3 {
        let mut add = |factor: f32, inner: f32| -> Outcome {
            let drawn = theirs.uniform::<f32>(len).to_vec()?;
            want.iter_mut().zip(drawn).for_each(|(x, u)| *x = *x * factor + u + inner);
            Ok(())
        };
        add(1.0, 0.0)?;
        (0..4).try_for_each(|inner| add(0.5, inner as f32))?;
        want.iter_mut().for_each(|x| *x *= (1 + 2 * outer) as f32);
    }
    assert_bits("nested", &looped.to_vec()?, &want);
    assert_bits(
        "afterwards",
        &ours.uniform::<f32>(9).to_vec()?,
        &theirs.uniform::<f32>(9).to_vec()?,
    );
    Ok(())
}

#[test]
fn generators_that_the_body_makes_draw_as_if_written_out() -> Outcome {
    let draws = |rng: &mut ClRng| {
        let (early, fixed) = (rng.clone().uniform::<f32>(5), ClRng::new(1).uniform::<f32>(5));
        let own = rng.uniform::<f32>(5);
        let mut late = rng.clone();
        early + 2.0 * fixed + 4.0 * own + late.uniform::<f32>(5) * late.uniform::<f32>(5)
    };
    let (mut ours, mut theirs) = (ClRng::new(2), ClRng::new(2));
    let looped = iterate(3, full(5, 0.0_f32), |x, _| x + draws(&mut ours));
    let written_out = (0..3).fold(full(5, 0.0_f32), |x, _| x + draws(&mut theirs));
    assert_bits("clones", &looped.to_vec()?, &written_out.to_vec()?);
    assert_eq!(ours, theirs);
    Ok(())
}

#[test]
fn a_loop_may_gather_from_the_result_of_another() -> Outcome {
    let start = vector(&[10.0_f32, 20.0, 30.0, 40.0]);
    let table = iterate(2, &start, |x, _| x + &start);
    let inner = |x, step: ScalarExpr<u32>| iterate(2, x, |x, _| x + table.gather(step));
    assert_eq!(
        iterate(3, full(4, 0.0_f32), |x, step| x + table.gather(step)).to_vec()?,
        [180.0; 4]
    );
    assert_eq!(iterate(3, full(4, 0.0_f32), inner).to_vec()?, [360.0; 4]);
    Ok(())
}

#[test]
fn a_loop_is_one_kernel_with_the_work_around_it_at_any_count() -> Outcome {
    let device = private_device();
    let mut x = ClVector::from_slice_on(&device, &counting(100))?;
    let grown = |x: &ClVector<f32>, count| iterate(count, x * 2.0, |y, _| y + 1.0) - x;
    let (result, first) = trace(|| x.assign(grown(&x, 3)).map(drop));
    result?;
    let (result, second) = trace(|| x.assign(grown(&x, 1000)).map(drop));
    result?;
    assert_eq!(
        (first.launches, second.launches, second.compiles, second.allocations),
        (1, 1, 0, 0)
    );
    let want: Vec<_> = counting(100).iter().map(|x| x + 1003.0).collect();
    assert_equal("in place", &x.to_vec()?, &want);

    // Read at two places and by a reduction, it still runs once.
    let (y, z) = iterate(5, (&x, 0.0_f32), |(y, z), _| (&y + 1.0, z + y));
    let (got, counts) = trace(|| (y.diff() + z.max()).to_vec());
    assert_equal("shared", &got?, &[1.0 + 5.0 * 1104.0; 99]);
    assert_eq!(counts.launches, 3);
    Ok(())
}

#[test]
fn states_of_every_kind_and_none() -> Outcome {
    let start = (true, 1_u8, -1_i64, f16::ONE, Complex32::I);
    let (flag, byte, long, half, z) = iterate_while(
        9,
        start,
        |state| state.2.gt(-100),
        |(flag, byte, long, half, z), _| {
            (!flag, byte * 3, long * 2, (half.cast::<f32>() + 1.0).cast::<f16>(), z * Complex32::I)
        },
    )
    .eval()?;
    let got = (flag.get()?, byte.get()?, long.get()?, half.get()?.to_f32(), z.get()?);
    assert_eq!(got, (false, 139, -128, 8.0, Complex32::ONE));
    assert_eq!(iterate(5, full(0, 1.0_f32), |x, _| x + 1.0).to_vec()?, []);
    Ok(())
}

#[test]
fn indices_are_checked_at_every_step_that_is_taken() -> Outcome {
    let (next, start) = (vector(&[1_u32, 2, 7]), vector(&[0_u32, 1]));
    let follow = |count| iterate(count, &start, |at, _| next.gather(at));
    assert_eq!(follow(2).to_vec()?, [2, 7]);
    let mut y = vector(&[5_u32, 5]);
    assert_error(y.assign(follow(3)), &["gather", "index 7"]);
    assert_eq!(y.to_vec()?, [5, 5]);
    assert_eq!(iterate_while(9, &start, |at| at.lt(3), |at, _| next.gather(at)).to_vec()?, [7, 7]);
    let past_the_end = iterate_while(9, &start, |at| next.gather(at).lt(100), |at, _| at + 1);
    assert_error(past_the_end.eval(), &["gather", "index 9"]);

    let rows = matrix(3, 2, &counting(6));
    let add_rows = |count| {
        iterate(count, full(2, 0.0_f32), |x, n| x + rows.gather_rows(full(1, 0) + n).row(0))
    };
    assert_eq!(add_rows(3).to_vec()?, [6.0, 9.0]);
    assert_error(add_rows(4).eval(), &["index 3"]);
    Ok(())
}

#[test]
fn a_faulty_loop_says_why() {
    let x = vector(&counting(6));
    assert_error(iterate(2, &x, |x, _| &x - x.mean()).eval(), &["elementwise", "`mean`"]);
    assert_error(iterate(2, &x, |x, _| x.cumsum()).eval(), &["elementwise", "many elements"]);
    assert_error(iterate(2, &x, |x, _| x.rotate(1)).eval(), &["elementwise", "`rotate`"]);
    assert_error(iterate(2, &x, |x, _| x.rev()).eval(), &["elementwise", "of the state"]);
    assert_error(iterate(2, &x, |x, _| x.diff().concat(x.select(..1))).eval(), &["elementwise"]);
    assert_error(iterate(2, &x, |y, n| y + (&x * n.cast::<f32>()).sum()).eval(), &["step to step"]);
    assert_error(iterate(2, &x, |_, _| x.select(1..)).eval(), &["iterate", "5", "6"]);
    assert_error(iterate(2, (&x, x.select(1..)), |state, _| state).eval(), &["iterate", "5", "6"]);
    assert_error(iterate(-1, &x, |x, _| x).eval(), &["count"]);

    let indices = vector(&[0_u32; 6]);
    let turned = iterate(2, &x, |y, step| y + x.gather(&indices + step).rev());
    assert_error(turned.eval(), &["gather", "stay in place"]);
    let smeared = |y: VectorExpr<f32>| (0..30).fold(y, |y, _| y.rotate(1) + y.rotate(-1));
    assert_error(
        iterate(2, &x, |y, step| y + smeared(&x * step.cast::<f32>())).eval(),
        &["different indices"],
    );

    let mut escaped = None;
    let _ = iterate(2, &x, |x, _| escaped.insert(x).clone());
    let escaped = escaped.expect("the body has run");
    assert_error(escaped.eval(), &["no meaning outside"]);
    assert_error(iterate(2, &x, |x, _| x + &escaped).eval(), &["no meaning outside"]);

    fn nest(depth: usize, x: VectorExpr<f32>) -> VectorExpr<f32> {
        if depth == 0 { x } else { iterate(1, x, |x, _| nest(depth - 1, x)) }
    }
    assert_error(nest(5, x.expr()).eval(), &["4 deep"]);
    let long = iterate(2, &x, |x, _| (0..1000).fold(x, |x, n| x + n as f32));
    assert_error(long.eval(), &["iterate", "bytes as arguments"]);
}

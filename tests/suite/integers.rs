//! Integers, masks and casts, against Rust's own operators.

use crate::common::*;
use clfuse::prelude::*;

fn pairs<T: Copy>(values: &[T]) -> (Vec<T>, Vec<T>) {
    values.iter().flat_map(|&x| values.iter().map(move |&y| (x, y))).unzip()
}

#[track_caller]
fn check<T: Copy, U: Element>(
    name: &str,
    got: ClVector<U>,
    (x, y): &(Vec<T>, Vec<T>),
    want: impl Fn(T, T) -> U,
) {
    let want: Vec<_> = x.iter().zip(y).map(|(&x, &y)| want(x, y)).collect();
    assert_each(name, &got.to_vec().unwrap(), &want, |_, a, b| {
        format!("{a:?}") == format!("{b:?}")
    });
}

macro_rules! arithmetic {
    ($($name:ident $type:ty: $total:ty),*) => {$(
        #[test]
        fn $name() -> Outcome {
            type T = $type;
            let host = pairs(&[0, 1, 2, 3, 7, 100, -1_i64 as T, -2_i64 as T, -77_i64 as T, T::MIN, T::MAX, T::MAX / 3]);
            let (a, b) = (vector(&host.0), vector(&host.1));
            let r = (&a + &b, &a - &b, &a * &b, &a / &b, &a % &b, -&a, (&a & &b) ^ (!&a | 5), a.pow(&b & 15)).eval()?;
            check("add", r.0, &host, T::wrapping_add);
            check("sub", r.1, &host, T::wrapping_sub);
            check("mul", r.2, &host, T::wrapping_mul);
            check("div", r.3, &host, |x, y| if y == 0 { 0 } else { x.wrapping_div(y) });
            check("rem", r.4, &host, |x, y| if y == 0 { 0 } else { x.wrapping_rem(y) });
            check("neg", r.5, &host, |x, _| x.wrapping_neg());
            check("bits", r.6, &host, |x, y| (x & y) ^ (!x | 5));
            check("pow", r.7, &host, |x, y| x.wrapping_pow((y & 15) as u32));

            let r = (a.abs(), a.sgn(), a.clamp(2, &b), if_else(a.le(&b), &a, 9), a.powi(21), a.powi(-3), a.gt(&b), a.rem_euclid(&b)).eval()?;
            check("abs", r.0, &host, |x, _| i128::from(x).unsigned_abs() as T);
            check("sgn", r.1, &host, |x, _| i128::from(x).signum() as T);
            check("clamp", r.2, &host, |x, y| x.max(2).min(y));
            check("if_else", r.3, &host, |x, y| if x <= y { x } else { 9 });
            check("powi", r.4, &host, |x, _| x.wrapping_pow(21));
            check("negative powi", r.5, &host, |x, _| if i128::from(x).abs() == 1 { x } else { 0 });
            check("gt", r.6, &host, |x, y| x > y);
            check("rem_euclid", r.7, &host, |x, y| if y == 0 { 0 } else { x.wrapping_rem_euclid(y) });

            let counts: Vec<_> = (0..host.0.len()).map(|n| (n as i64 % 71 - 3) as T).collect();
            let (by, shifts) = (vector(&counts), (host.0.clone(), counts));
            let (mut left, bits) = (a.clone(), |count: T| u32::try_from(i128::from(count)).unwrap_or(u32::MAX));
            left <<= &by;
            let r = (&a >> &by, (1 as T) << &by, &a >> 3).eval()?;
            check("shl", left, &shifts, |x, n| x.unbounded_shl(bits(n)));
            check("shr", r.0, &shifts, |x, n| x.unbounded_shr(bits(n)));
            check("scalar shl", r.1, &shifts, |_, n| (1 as T).unbounded_shl(bits(n)));
            check("shr by a scalar", r.2, &shifts, |x, _| x >> 3);

            let r = (a.sum(), (&b | 1).product(), a.min(), b.argmax()).eval()?;
            let sum = host.0.iter().fold(0, |sum: $total, &x| sum.wrapping_add(x.into()));
            let product = host.1.iter().fold(1, |product: $total, &x| product.wrapping_mul((x | 1).into()));
            let first = host.1.iter().position(|&x| x == T::MAX).unwrap() as u64;
            assert_eq!((r.0.get()?, r.1.get()?, r.2.get()?, r.3.get()?), (sum, product, T::MIN, first));

            let r = (a.norm_l1(), a.norm_max(), a.dot(&b), a.cumsum(), (&b | 1).cumprod(), a.reshape(12, 12).t().matmul(a.reshape(12, 12))).eval()?;
            let sizes = host.0.iter().map(|&x| i128::from(x).unsigned_abs() as u64);
            assert_eq!((r.0.get()?, Some(r.1.get()?)), (sizes.clone().fold(0, u64::wrapping_add), sizes.max()));
            let wide = |x: &[T]| x.iter().map(|&x| <$total>::from(x)).collect::<Vec<_>>();
            let (x, y) = (wide(&host.0), wide(&host.1));
            let dot = |x: &[$total], y: &[$total], step| x.iter().zip(y).step_by(step).fold(0, |sum: $total, (x, y)| sum.wrapping_add(x.wrapping_mul(*y)));
            assert_eq!(r.2.get()?, dot(&x, &y, 1));
            assert_each("cumsum", &r.3.to_vec()?, &x, |n, got, _| *got == dot(&x[..=n], &[1; 144], 1));
            assert_each("cumprod", &r.4.to_vec()?, &y, |n, got, _| *got == y[..=n].iter().fold(1, |all: $total, y| all.wrapping_mul(y | 1)));
            assert_each("matmul", &r.5.to_vec()?, &x, |n, got, _| *got == dot(&x[n / 12..], &x[n % 12..], 12));
            Ok(())
        }
    )*};
}
arithmetic!(
    u8_arithmetic u8: u64, i8_arithmetic i8: i64, u16_arithmetic u16: u64, i16_arithmetic i16: i64,
    i32_arithmetic i32: i64, u32_arithmetic u32: u64,
    i64_arithmetic i64: i64, u64_arithmetic u64: u64
);

/// A driver may divide by the reciprocal, which makes 41 / 41 a little less than 1.
#[test]
fn whole_quotients_are_exact_however_the_driver_divides() -> Outcome {
    let host = pairs(&Vec::from_iter(0..=255_u8));
    let (a, b) = (vector(&host.0), vector(&host.1));
    let (x, y) = (a.cast::<f32>(), b.cast::<f32>());
    let r = (&a / &b, &a % &b, &x % &y, (&x * 8191.0) % &y, (&x * 0.1) % (&y * 0.01)).eval()?;
    check("div", r.0, &host, |x, y| x.checked_div(y).unwrap_or(0));
    check("rem", r.1, &host, |x, y| x.checked_rem(y).unwrap_or(0));
    check("whole", r.2, &host, |x, y| f32::from(x) % f32::from(y));
    check("long", r.3, &host, |x, y| f32::from(x) * 8191.0 % f32::from(y));
    check("near", r.4, &host, |x, y| f32::from(x) * 0.1 % (f32::from(y) * 0.01));

    let host = pairs(&Vec::from_iter((i16::MIN..=i16::MAX).step_by(331).chain(-42..42)));
    let quotients = (vector(&host.0) / vector(&host.1)).eval()?;
    check("i16", quotients, &host, |x, y| if y == 0 { 0 } else { x.wrapping_div(y) });
    Ok(())
}

#[test]
fn totals_widen_to_64_bits() -> Outcome {
    assert_eq!(vector(&[200_u8, 100]).sum().get()?, 300);
    assert_eq!(vector(&[2_000_000_000_i32; 2]).sum().get()?, 4_000_000_000);
    assert_eq!(vector(&[i32::MIN, 7]).norm_max().get()?, 2_147_483_648);
    // Either side of the most bytes whose sum, or sum of products, fits in 32 bits.
    for len in [66_051, 66_052, 16_843_009, 16_843_010] {
        let x = full(len, 255_u8);
        let (sum, dot) = (x.sum(), x.dot(&x)).eval()?;
        assert_eq!((sum.get()?, dot.get()?), (255 * len as u64, 65_025 * len as u64));
    }
    for len in [65_535, 65_536, 65_537, 65_538] {
        let (low, high) = (full(len, i16::MIN).sum(), full(len, u16::MAX).sum()).eval()?;
        assert_eq!((low.get()?, high.get()?), (-32_768 * len as i64, 65_535 * len as u64));
    }
    assert_eq!(full(2, i16::MIN).dot(full(2, i16::MIN)).get()?, 1 << 31);
    let tall = full(2 * 66_052, 255_u8).reshape(66_052, 2);
    assert_eq!(tall.t().matmul(&tall).to_vec()?, [65_025 * 66_052; 4]);
    Ok(())
}

macro_rules! casts {
    ($($name:ident $type:ty: $values:expr;)*) => {$(
        #[test]
        fn $name() -> Outcome {
            // `f64` comes last, so that a device without it checks the others first.
            let casts = || -> Outcome {
                let values: Vec<$type> = $values.into_iter().collect();
                let (a, host) = (vector(&values), (values.clone(), values));
                let r = (a.cast::<u8>(), a.cast::<i32>(), a.cast::<u32>(), a.cast::<i64>(), a.cast::<u64>(), a.cast::<f32>(), a.cast::<Complex32>()).eval()?;
                check("u8", r.0, &host, |x, _| x as u8);
                check("i32", r.1, &host, |x, _| x as i32);
                check("u32", r.2, &host, |x, _| x as u32);
                check("i64", r.3, &host, |x, _| x as i64);
                check("u64", r.4, &host, |x, _| x as u64);
                check("f32", r.5, &host, |x, _| x as f32);
                check("complex", r.6, &host, |x, _| Complex32::new(x as f32, 0.0));
                let r = (a.cast::<i8>(), a.cast::<i16>(), a.cast::<u16>()).eval()?;
                check("i8", r.0, &host, |x, _| x as i8);
                check("i16", r.1, &host, |x, _| x as i16);
                check("u16", r.2, &host, |x, _| x as u16);
                check("f64", a.cast::<f64>().eval()?, &host, |x, _| x as f64);
                Ok(())
            };
            with_f64(casts())
        }
    )*};
}

/// Either side of every integer type's range.
fn edges() -> impl Iterator<Item = f64> {
    let near = [0, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64, 200].into_iter().flat_map(|bits| {
        let power = 2_f64.powi(bits);
        [power, power - 0.5, power + 1.0, power.next_down(), (power as f32).next_down().into()]
    });
    near.chain([0.0, 0.9, f64::INFINITY, f64::NAN]).flat_map(|x| [x, -x])
}

fn patterns() -> impl Iterator<Item = u64> {
    let halfway = (1 << 60) + (1 << 36);
    [0, 1, 200, 300, (1 << 24) + 1, 1 << 31, halfway, halfway + 1, (1 << 63) + (1 << 39) + 1]
        .into_iter()
        .flat_map(|x: u64| [x, !x])
}

casts! {
    casts_from_f32 f32: edges().map(|x| x as f32);
    casts_from_f64 f64: edges();
    casts_from_u8 u8: patterns().map(|x| x as u8);
    casts_from_i8 i8: patterns().map(|x| x as i8);
    casts_from_i16 i16: patterns().map(|x| x as i16).chain([i16::MIN, i16::MAX]);
    casts_from_u16 u16: patterns().map(|x| x as u16);
    casts_from_i32 i32: patterns().map(|x| x as i32);
    casts_from_u32 u32: patterns().map(|x| x as u32);
    casts_from_i64 i64: patterns().map(|x| x as i64);
    casts_from_u64 u64: patterns();
}

#[test]
fn masks() -> Outcome {
    let host = pairs(&[false, true, true]);
    let (a, b) = (vector(&host.0), vector(&host.1));
    let r = (
        &a & &b,
        &a | !&b,
        true ^ &a,
        a.lt(&b),
        a.ge(&b),
        a.eq_elem(&b),
        a.maximum(&b),
        a.cast::<f32>() + b.if_else(2.0_f32, 4.0),
    )
        .eval()?;
    check("and", r.0, &host, |x, y| x & y);
    check("or", r.1, &host, |x, y| x | !y);
    check("xor", r.2, &host, |x, _| !x);
    check("lt", r.3, &host, |x, y| x.lt(&y));
    check("ge", r.4, &host, |x, y| x.ge(&y));
    check("eq", r.5, &host, |x, y| x == y);
    check("maximum", r.6, &host, bool::max);
    check("cast", r.7, &host, |x, y| f32::from(x) + if y { 2.0 } else { 4.0 });
    Ok(())
}

#[test]
fn masks_of_double_precision() -> Outcome {
    with_f64(masks_of_complex64())
}

fn masks_of_complex64() -> Outcome {
    let z = vector(&[Complex64::new(0.1, f64::NAN), Complex64::new(1e300, 2.0)]);
    let r = (
        z.is_nan(),
        z.cast::<Complex32>().is_finite(),
        z.eq_elem(&z),
        if_else(z.re().gt(1.0), z.re(), f64::INFINITY),
    )
        .eval()?;
    assert_eq!(
        [r.0.to_vec()?, r.1.to_vec()?, r.2.to_vec()?],
        [[true, false], [false, false], [false, true]]
    );
    assert_eq!(r.3.to_vec()?, [f64::INFINITY, 1e300]);
    Ok(())
}

#[test]
fn shorts_at_every_alignment() -> Outcome {
    let data: Vec<_> =
        (0..40_100_u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 9) as i16).collect();
    let (a, bytes) = (vector(&data), vector(&data).cast::<u8>().eval()?);
    for (skip, len) in (0..10).flat_map(|skip| [1, 7, 8, 9, 17, 40_001].map(|len| (skip, len))) {
        let (mut y, mut want, to) = (a.clone(), data.clone(), skip * 5 % 19);
        let part = a.select(skip..skip + len);
        y.select_mut(to..to + len).assign(part - bytes.select(..len).cast::<i16>())?;
        (0..len).for_each(|n| want[to + n] = data[skip + n].wrapping_sub(data[n] & 255));
        assert_equal("difference", &y.to_vec()?, &want);
        assert_eq!(
            part.sum().get()?,
            data[skip..][..len].iter().map(|&x| i64::from(x)).sum::<i64>()
        );
    }
    Ok(())
}

/// A GPU may move narrow elements as aligned words of sixteen bytes.
#[test]
fn bytes_at_every_alignment() -> Outcome {
    let mut random = fastrand::Rng::with_seed(4);
    let data: Vec<u8> = (0..50 * 1001).map(|_| random.u8(..)).collect();
    let a = vector(&data);
    for (skip, len) in (0..18).flat_map(|skip| [1, 15, 16, 33, 40_001].map(|len| (skip, len))) {
        let (other, to) = (skip * 7 % 17, skip * 5 % 19);
        let (mut y, mut want) = (a.clone(), data.clone());
        let (left, right) = (a.select(skip..skip + len), a.select(other..other + len));
        y.select_mut(to..to + len).assign(left ^ right)?;
        (0..len).for_each(|n| want[to + n] = data[skip + n] ^ data[other + n]);
        assert_equal("xor", &y.to_vec()?, &want);
        let fewer = (0..len).filter(|n| data[skip + n] < data[other + n]).count();
        assert_eq!(left.lt(&right).count().get()?, fewer as u64);
        let least = (0..len).min_by_key(|n| data[skip + n]).unwrap();
        assert_eq!(left.argmin().get()?, least as u64);
    }
    let (m, mut y, mut want) = (a.reshape(50, 1001), matrix(50, 1001, &data), data.clone());
    y.block_mut(.., 2..).assign(m.block(.., ..999) ^ m.col(5).as_col())?;
    for (old, new) in data.chunks(1001).zip(want.chunks_mut(1001)) {
        (2..1001).for_each(|j| new[j] = old[j - 2] ^ old[5]);
    }
    assert_equal("rows", &y.to_vec()?, &want);
    let largest: Vec<_> =
        data.chunks(1001).map(|row| row[3..70].iter().copied().max().unwrap()).collect();
    assert_equal("maxima", &m.block(.., 3..70).max_axis(Axis(1)).to_vec()?, &largest);
    Ok(())
}

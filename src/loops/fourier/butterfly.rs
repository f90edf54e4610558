//! The one description of the butterflies: transforms of a few points, as straight code for any type and width.
//!
//! A product by a constant is put off until it can join a sum, where `fma` makes it free.

use crate::codegen::{Expander, Scope};
use crate::ir::fourier::{lengths, root};
use num_complex::Complex64;
use num_integer::gcd;

/// The real variable `t<number>`, times a constant.
#[derive(Clone, Copy)]
struct Term {
    number: usize,
    factor: f64,
}

/// The real part and the imaginary one.
type Point = [Term; 2];

/// The expression of each variable so far.
#[derive(Default)]
struct Code(Vec<String>);

fn times(point: Point, by: f64) -> Point {
    point.map(|term| Term { factor: term.factor * by, ..term })
}

fn times_i([re, im]: Point) -> Point {
    [Term { factor: -im.factor, ..im }, re]
}

fn is_unit(factor: f64) -> bool {
    (factor.abs() - 1.0).abs() < 4.0 * f64::EPSILON
}

impl Code {
    fn push(&mut self, expression: String, factor: f64) -> Term {
        self.0.push(expression);
        Term { number: self.0.len() - 1, factor }
    }

    /// One instruction at most. The sum keeps one of the factors: 1 if it can, or else the larger.
    fn sum(&mut self, a: Term, b: Term) -> Term {
        let rank = |term: Term| {
            if is_unit(term.factor) { 2.0 + term.factor } else { term.factor.abs() / 2.0 }
        };
        let (kept, other) = if rank(b) > rank(a) { (b, a) } else { (a, b) };
        let (x, y, ratio) = (kept.number, other.number, other.factor / kept.factor);
        let expression = match ratio {
            0.0 => return kept,
            _ if is_unit(ratio) => format!("t{x} {} t{y}", if ratio > 0.0 { '+' } else { '-' }),
            _ => format!("@real.fma(($V)({ratio:e}), t{y}, t{x})"),
        };
        self.push(expression, kept.factor)
    }

    fn add(&mut self, a: Point, b: Point) -> Point {
        [0, 1].map(|part| self.sum(a[part], b[part]))
    }

    fn turned(&mut self, point: Point, by: Complex64) -> Point {
        self.add(times(point, by.re), times(times_i(point), by.im))
    }

    fn transform(&mut self, points: &[Point]) -> Vec<Point> {
        let len = points.len();
        match (points, &lengths::prime_factors(len)[..]) {
            (&[a, b], _) => vec![self.add(a, b), self.add(a, times(b, -1.0))],
            (_, [_]) => self.odd_prime(points),
            (_, &[prime, ..]) => {
                let power =
                    (1..).map(|n| prime.pow(n)).find(|&power| !(len / power).is_multiple_of(prime));
                self.composite(points, power.filter(|&power| power < len).unwrap_or(prime))
            }
            _ => points.to_vec(),
        }
    }

    /// Bins `k` and `len - k` share their cosine terms, and have sine terms of opposite signs.
    fn odd_prime(&mut self, points: &[Point]) -> Vec<Point> {
        let (len, half) = (points.len(), 1..=points.len() / 2);
        let mut pair = |j: usize, sign: f64| self.add(points[j], times(points[len - j], sign));
        let pairs: Vec<_> = half.clone().map(|j| (j, pair(j, 1.0), pair(j, -1.0))).collect();
        let mut bins = vec![pairs.iter().fold(points[0], |sum, pair| self.add(sum, pair.1)); len];
        for k in half {
            let (mut cosines, mut sines) = (points[0], times(points[0], 0.0));
            for &(j, sum, difference) in &pairs {
                cosines = self.add(cosines, times(sum, root(j * k, len).re));
                sines = self.add(sines, times(times_i(difference), root(j * k, len).im));
            }
            (bins[k], bins[len - k]) =
                (self.add(cosines, sines), self.add(cosines, times(sines, -1.0)));
        }
        bins
    }

    /// `outer` interleaved transforms, and then transforms across those (Cooley and Tukey). If the two lengths
    /// have no common factor, another choice of the points needs no turns between (Good and Thomas).
    fn composite(&mut self, points: &[Point], outer: usize) -> Vec<Point> {
        let (len, inner) = (points.len(), points.len() / outer);
        let are_coprime = gcd(outer, inner) == 1;
        let mut part = |q: usize| {
            let first = if are_coprime { q * inner } else { q };
            self.transform(&Vec::from_iter((0..inner).map(|j| points[(first + j * outer) % len])))
        };
        let (parts, mut bins) = (Vec::from_iter((0..outer).map(&mut part)), points.to_vec());
        for k in 0..inner {
            let turn = |q: usize| if are_coprime { Complex64::ONE } else { root(q * k, len) };
            let turned = (0..).zip(&parts).map(|(q, part)| self.turned(part[k], turn(q)));
            let turned: Vec<_> = turned.collect();
            let across = self.transform(&turned);
            for bin in (k..len).step_by(inner) {
                bins[bin] = across[if are_coprime { bin % outer } else { bin / inner }];
            }
        }
        bins
    }

    /// With the bins that the points `v[0]`, `v[1]`, … become.
    fn of(radix: usize) -> (Self, Vec<Point>) {
        let mut code = Self::default();
        let point = |q| ["re", "im"].map(|part| code.push(format!("v[{q}].{part}"), 1.0));
        let points: Vec<_> = (0..radix).map(point).collect();
        let bins = code.transform(&points);
        (code, bins)
    }
}

/// The instructions for each point.
pub(super) fn cost(radix: usize) -> f64 {
    let of_prime = |prime: usize| if prime == 2 { 2.4 } else { prime as f64 + 1.0 };
    lengths::prime_factors(radix).into_iter().map(of_prime).sum()
}

/// The name of a function that transforms an array of this many values in place.
pub(super) fn define(expander: &mut Expander, radix: usize, scope: &Scope) -> String {
    let name = format!("butterfly{radix}x{}", scope.width);
    expander.define(&name, |expander| {
        let (code, bins) = Code::of(radix);
        // Point 0 is part of every bin, and so leaves it a factor of 1.
        debug_assert!(bins.iter().flatten().all(|term| term.factor == 1.0));
        let steps = (0..).zip(code.0).map(|(n, value)| format!("  const $V t{n} = {value};\n"));
        let store = |(q, [re, im]): (usize, Point)| {
            format!("  v[{q}] = @make(t{}, t{});\n", re.number, im.number)
        };
        let body: String = steps.chain((0..).zip(bins).map(store)).collect();
        expander.expand(&format!("INLINE void {name}($T *v) {{\n{body}}}"), scope)
    });
    name
}

#[cfg(test)]
mod tests {
    use super::Code;

    #[test]
    fn butterflies_take_the_least_known_instructions() {
        let instructions = |radix: usize| Code::of(radix).0.0.len() - 2 * radix;
        assert_eq!([2, 3, 4, 5, 8, 16].map(instructions), [4, 12, 16, 32, 52, 148]);
    }
}

//! Whether two views of one buffer share an element.

use super::Layout;
use num_integer::Integer;
use smallvec::SmallVec;

/// The search gives up after this many candidates and reports an overlap, which is always safe.
const EFFORT: u32 = 1000;

/// False only if no address lies in both layouts.
///
/// Counting one layout up from its lowest address and the other down from its highest, they meet
/// where `Σ step · index` equals the distance between the two, with every index within its axis.
pub(crate) fn may_overlap(a: &Layout, b: &Layout) -> bool {
    if a.shape.len() == 0 || b.shape.len() == 0 {
        return false;
    }
    let mut terms = SmallVec::<[(i128, i128); 4]>::new();
    for (step, last) in a.moving_axes().chain(b.moving_axes()) {
        match terms.iter_mut().find(|term| term.0 == step.abs().into()) {
            Some(term) => term.1 += i128::from(last),
            None => terms.push((step.abs().into(), last.into())),
        }
    }
    terms.sort_unstable_by(|x, y| y.cmp(x));
    reaches(&terms, (b.span()[1] - a.span()[0]).into(), &mut { EFFORT })
}

/// Recurses once per term, and there are at most twelve.
fn reaches(terms: &[(i128, i128)], target: i128, effort: &mut u32) -> bool {
    let [(step, last), ref rest @ ..] = *terms else { return target == 0 };
    if target < 0 {
        return false;
    }
    if rest.is_empty() {
        return target % step == 0 && target / step <= last;
    }
    // The other terms give multiples of their common divisor, which fixes this index modulo `period`.
    let divisor = rest.iter().fold(0, |divisor, term| term.0.gcd(&divisor));
    let euclid = step.extended_gcd(&divisor);
    if target % euclid.gcd != 0 {
        return false;
    }
    let (period, residue) = (divisor / euclid.gcd, euclid.x * (target / euclid.gcd));
    let others: i128 = rest.iter().map(|(step, last)| step * last).sum();
    let lowest = Integer::div_ceil(&(target - others).max(0), &step);
    let mut index = lowest + (residue - lowest).rem_euclid(period);
    while index <= last.min(target / step) {
        *effort = effort.saturating_sub(1);
        if *effort == 0 || reaches(rest, target - step * index, effort) {
            return true;
        }
        index += period;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Affine;
    use crate::shape::Shape;

    fn addresses(layout: &Layout) -> Vec<i64> {
        let along = |starts: Vec<i64>, (len, step): (usize, i64)| {
            starts.iter().flat_map(|start| (0..len as i64).map(move |n| start + n * step)).collect()
        };
        layout
            .shape
            .lens()
            .into_iter()
            .zip(layout.address.steps)
            .fold(vec![layout.address.offset], along)
    }

    #[test]
    fn agrees_with_listing_the_addresses() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut layout = || Layout {
            shape: Shape::known(&[random.usize(1..4), random.usize(0..6), random.usize(0..6)]),
            address: Affine::new(
                random.i64(200..240),
                &[random.i64(-30..30), random.i64(-20..20), random.i64(-7..7)],
            ),
        };
        for _ in 0..50_000 {
            let (a, b) = (layout(), layout());
            let shared = addresses(&a).iter().any(|address| addresses(&b).contains(address));
            assert_eq!(may_overlap(&a, &b), shared, "{a:?} {b:?}");
        }
    }

    #[test]
    fn separates_large_interleaved_views() {
        let n = 1_000_000;
        let view = |offset, rows, cols, steps: [i64; 2]| Layout {
            shape: Shape::known(&[rows as usize, cols as usize]),
            address: Affine::new(offset, &steps),
        };
        assert!(!may_overlap(&view(0, n, n / 2, [n, 1]), &view(n / 2, n, n / 2, [n, 1])));
        assert!(!may_overlap(&view(0, 1, n, [0, n + 1]), &view(n, 1, n - 1, [0, n])));
        assert!(!may_overlap(&view(0, 1, n, [0, 2]), &view(1, 1, n, [0, 4])));
    }
}

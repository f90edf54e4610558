//! The factors of lengths, and lengths with good factors.

/// The largest prime that has a butterfly. Its work grows with the square, and here meets Bluestein's.
const LARGEST_PRIME: usize = 31;

/// In rising order, and what is left without them.
fn small_factors(mut len: usize) -> (Vec<usize>, usize) {
    let mut factors = Vec::new();
    for factor in 2..=LARGEST_PRIME {
        while len > 1 && len.is_multiple_of(factor) {
            factors.push(factor);
            len /= factor;
        }
    }
    (factors, len)
}

/// Whether all of its prime factors have butterflies.
pub(super) fn is_smooth(len: usize) -> bool {
    small_factors(len).1 == 1
}

/// Of a smooth length, in rising order.
pub(crate) fn prime_factors(len: usize) -> Vec<usize> {
    small_factors(len).0
}

/// A length to pad to, which is quick to transform. There are few of them, so that they share their kernels.
pub(super) fn padded(least: usize) -> usize {
    let with = |odd: usize| odd * least.div_ceil(odd).next_power_of_two();
    let mixed = [3, 5, 7, 9].map(with).into_iter().min().expect("there are four");
    // A power of two takes about a tenth less time for each point.
    if with(1) <= mixed + mixed / 8 { with(1) } else { mixed }
}

/// A smooth length as the fewest factors of at most `most` each, which are about equal. The largest is first.
pub(super) fn balanced(len: usize, most: usize) -> Vec<usize> {
    let dealt = |count: usize| {
        let mut factors = vec![1; count];
        for prime in prime_factors(len).into_iter().rev() {
            factors[count - 1] *= prime;
            factors.sort_unstable_by(|a, b| b.cmp(a));
        }
        factors
    };
    let fits = |factors: &Vec<usize>| factors[0] <= most.max(LARGEST_PRIME);
    (1..).map(dealt).find(fits).expect("each prime fits")
}

/// The ways to write a smooth length as a falling list of radices, with the fewest or one more. A radix is
/// a prime or at most `most`.
pub(crate) fn factorings(len: usize, most: usize) -> Vec<Vec<usize>> {
    let is_radix = |radix: usize| radix <= most || prime_factors(radix).len() == 1;
    let (mut partial, mut whole) = (vec![(Vec::new(), len)], Vec::<Vec<usize>>::new());
    loop {
        let is_last_round = !whole.is_empty();
        for (radices, rest) in std::mem::take(&mut partial) {
            let largest = radices.last().copied().unwrap_or(most.max(LARGEST_PRIME));
            for radix in (2..=largest).filter(|&n| rest.is_multiple_of(n) && is_radix(n)) {
                let radices = [&radices[..], &[radix]].concat();
                match rest / radix {
                    1 => whole.push(radices),
                    rest => partial.push((radices, rest)),
                }
            }
        }
        if is_last_round || partial.is_empty() {
            return whole;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_adds_at_most_a_quarter() {
        for least in 1..5000 {
            let len = padded(least);
            assert!(is_smooth(len) && (least..=least + least / 4).contains(&len), "{least}: {len}");
        }
    }

    #[test]
    fn factors_multiply_to_the_length() {
        assert_eq!(balanced(1 << 24, 1024), [256; 3]);
        assert_eq!(balanced(1_000_000, 1024), [1000; 2]);
        assert_eq!(factorings(12, 8), [&[4, 3][..], &[6, 2], &[3, 2, 2]]);
        assert_eq!(factorings(58, 16), [[29, 2]]);
    }
}

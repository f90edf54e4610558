//! Filters against the values that `scripts/filters.py` took from SciPy and NumPy.

use crate::common::*;
use clfuse::prelude::*;

fn values(name: &str) -> Vec<Complex64> {
    let mut lines = include_str!("../data/scipy.txt").lines();
    let line = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).expect(name);
    let parts: Vec<f64> = line.split_whitespace().map(|part| part.parse().unwrap()).collect();
    parts.chunks(2).map(|z| Complex64::new(z[0], z[1])).collect()
}

fn array<S: Dims>(name: &str, dims: S) -> Expr<Complex32, S::Rank> {
    vector(&Vec::from_iter(values(name).into_iter().map(Complex32::narrow))).to_shape(dims).expr()
}

#[track_caller]
fn check<D: Rank>(name: &str, got: Expr<Complex32, D>) {
    assert_near(name, &got.to_vec().unwrap(), &values(name), |_| 4e-6);
}

#[test]
fn convolutions() {
    let (x, taps) = (array("x", [9]), array("taps", [4]));
    let (picture, patch) = (array("picture", [4, 6]), array("patch", [3, 2]));
    for (name, mode) in [("full", Mode::Full), ("same", Mode::Same), ("valid", Mode::Valid)] {
        check(&format!("convolve {name} short"), x.convolve(&taps, mode));
        check(&format!("convolve {name} long"), taps.convolve(&x, mode));
        check(&format!("convolve {name} matrix"), picture.convolve(&patch, mode));
        check(&format!("correlate {name} short"), x.correlate(&taps, mode));
        check(&format!("correlate {name} long"), taps.correlate(&x, mode));
        check(&format!("correlate {name} matrix"), picture.correlate(&patch, mode));
    }
    // SciPy leaves out the zeros after the last element.
    check("upfirdn", x.upsample(3).convolve(&taps, Mode::Full).select(..28).step_by(2));
}

#[test]
fn padding() {
    let edges = [
        ("edge", Edge::Nearest),
        ("reflect", Edge::Reflect),
        ("symmetric", Edge::Symmetric),
        ("wrap", Edge::Wrap),
    ];
    for (name, edge) in edges {
        check(&format!("pad {name}"), array("patch", [3, 2]).pad([(1, 4), (3, 0)], edge));
    }
}

#[test]
fn recurrences() {
    let coefficients: Vec<_> = values("sections").iter().map(|c| c.re).collect();
    let sections = coefficients.as_chunks().0;
    check("sosfilt", array("x", [9]).sos_filter(sections));
    let (results, state) =
        array("picture", [4, 6]).sos_filter_from(sections, array("state", [3, 4, 2]));
    check("sosfilt results", results);
    check("sosfilt state", state);
    check("lfilter", linear_scan(Complex32::new(0.0, 0.75), array("x", [9])));
}

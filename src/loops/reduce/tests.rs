//! The choices for typical layouts.

use crate::device::Profile;
use crate::ir::{Affine, DType, Reducer};
use crate::loops::shared::testing::{body, draft, summary};

/// A sum over some axes of a dense array.
fn chosen(profile: &Profile, dims: &[usize], folded: &[usize]) -> String {
    let kept: Vec<_> =
        (0..dims.len()).filter(|axis| !folded.contains(axis)).map(|axis| dims[axis]).collect();
    let mut draft = draft(profile);
    let mut feed = body(&mut draft, dims, &[&Affine::dense(dims).steps], None);
    let mut main = body(&mut draft, &kept, &[], Some(&Affine::dense(&kept).steps));
    let (folded, sum) = (folded.iter().copied().collect(), vec![(Reducer::Sum, DType::F32)]);
    summary(&super::schedule(&draft, folded, sum, &mut main, &mut feed), &feed)
}

#[test]
fn only_a_portable_gpu_takes_a_launch_for_each_level() {
    assert_eq!(
        chosen(&Profile::hopper(), &[1 << 26], &[0]),
        "Along { joins_rows: false, single_row: true, wordwise: false }; 1 x 1 x 67108864; 1 launch(es)"
    );
    assert_eq!(
        chosen(&Profile::gpu(), &[1 << 26], &[0]),
        "Along { joins_rows: false, single_row: true, wordwise: false }; 1 x 1 x 67108864; 2 launch(es)"
    );
}

#[test]
fn many_short_folds_have_a_lane_each() {
    assert_eq!(
        chosen(&Profile::hopper(), &[100, 1000, 3], &[2]),
        "Across { held: 0 }; 1 x 3 x 100000; 1 launch(es)"
    );
    assert_eq!(
        chosen(&Profile::cpu(), &[100, 3, 1000], &[1]),
        "Across { held: 512 }; 100 x 3 x 1000; 1 launch(es)"
    );
}

#[test]
fn folded_axes_that_lie_apart_are_the_rows_of_a_batch() {
    assert_eq!(
        chosen(&Profile::hopper(), &[64, 32, 128, 128], &[0, 2, 3]),
        "Along { joins_rows: true, single_row: true, wordwise: false }; 32 x 64 x 16384; 1 launch(es)"
    );
    // Not where each would read only three neighbours.
    assert_eq!(
        chosen(&Profile::hopper(), &[1000, 500, 3], &[0, 2]),
        "Along { joins_rows: false, single_row: false, wordwise: false }; 1 x 500 x 3000; 1 launch(es)"
    );
}

#[test]
fn the_channels_of_each_image_are_a_batch() {
    assert_eq!(
        chosen(&Profile::hopper(), &[64, 200, 300, 3], &[1, 2]),
        "Along { joins_rows: false, single_row: false, wordwise: false }; 64 x 3 x 60000; 1 launch(es)"
    );
}

//! The choices for typical layouts.

use crate::device::Profile;
use crate::loops::shared::testing::{body, draft, summary};

/// The result is dense.
fn chosen(profile: &Profile, dims: &[usize], loads: &[&[i64]]) -> String {
    let (mut draft, dense) = (draft(profile), crate::ir::Affine::dense(dims).steps);
    let mut body = body(&mut draft, dims, loads, Some(&dense));
    summary(&super::schedule(&draft, &mut body), &body)
}

#[test]
fn axes_that_lie_evenly_are_one_row() {
    assert_eq!(
        chosen(&Profile::gpu(), &[10, 1, 20, 300], &[&[12_000, 7, 600, 2]]),
        "Flat { wordwise: false }; 1 x 1 x 60000; 1 launch(es)"
    );
}

#[test]
fn short_rows_are_joined_and_long_ones_kept() {
    assert_eq!(
        chosen(&Profile::gpu(), &[100, 1000, 3], &[&[0, 0, 1]]),
        "Flat { wordwise: false }; 1 x 1 x 300000; 1 launch(es)"
    );
    assert_eq!(
        chosen(&Profile::gpu(), &[100, 3, 1000], &[&[0, 1, 0]]),
        "Rows { wordwise: false }; 1 x 300 x 1000; 1 launch(es)"
    );
}

#[test]
fn a_transposed_operand_gets_a_tile_along_its_packed_axis() {
    assert_eq!(
        chosen(&Profile::gpu(), &[50, 60, 70], &[&[1, 50, 3000]]),
        "Tiled { height: 32, width: 128, len: 4224 }; 1 x 3000 x 70; 1 launch(es)"
    );
    assert_eq!(
        chosen(&Profile::cpu(), &[50, 60, 70], &[&[1, 50, 3000]]),
        "Tiled { height: 128, width: 128, len: 18432 }; 60 x 50 x 70; 1 launch(es)"
    );
    // Three columns would fill no tile, so the axis before them joins in.
    assert_eq!(
        chosen(&Profile::gpu(), &[500, 60, 3], &[&[1, 500, 30_000]]),
        "Tiled { height: 32, width: 128, len: 4224 }; 1 x 500 x 180; 1 launch(es)"
    );
}

#[test]
fn a_few_channels_need_no_tile() {
    assert_eq!(
        chosen(&Profile::cpu(), &[8, 3, 10_000], &[&[30_000, 1, 3]]),
        "Rows { wordwise: false }; 8 x 3 x 10000; 1 launch(es)"
    );
}

#[test]
fn a_stencil_goes_through_a_stack_of_planes() {
    let loads: [&[i64]; 7] = [&[10_000, 100, 1]; 7];
    assert_eq!(
        chosen(&Profile::hopper(), &[98; 3], &loads),
        "Stacked; 1 x 9604 x 98; 1 launch(es)"
    );
}

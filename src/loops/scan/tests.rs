//! The choices for typical layouts.

use crate::device::Profile;
use crate::ir::{Affine, DType, Reducer};
use crate::loops::shared::Job;
use crate::loops::shared::testing::{body, draft, summary};

/// Running sums from one dense array into another.
fn chosen(profile: &Profile, dims: &[usize], axis: usize) -> String {
    let (mut draft, dense) = (draft(profile), Affine::dense(dims).steps);
    let (feed, mut main) =
        (body(&mut draft, dims, &[&dense], None), body(&mut draft, dims, &[], Some(&dense)));
    let scan = super::Scan { reducer: Reducer::Sum, dtype: DType::F32, dims: feed.dims, axis };
    summary(&scan.schedule(&draft, &mut main, &mut [feed]), &main)
}

#[test]
fn a_long_row_is_one_launch_where_groups_may_wait() {
    assert_eq!(
        chosen(&Profile::hopper(), &[1 << 26], 0),
        "Along { share: 32, single_row: true }; 1 x 1 x 67108864; 1 launch(es)"
    );
    assert_eq!(
        chosen(&Profile::gpu(), &[1 << 26], 0),
        "Along { share: 32, single_row: true }; 1 x 1 x 67108864; 3 launch(es)"
    );
    assert_eq!(
        chosen(&Profile::cpu(), &[1 << 26], 0),
        "Along { share: 0, single_row: false }; 1 x 1 x 67108864; 2 launch(es)"
    );
}

#[test]
fn short_rows_are_shared_among_more_items() {
    assert_eq!(
        chosen(&Profile::hopper(), &[30, 100, 100], 2),
        "Along { share: 8, single_row: false }; 1 x 3000 x 100; 1 launch(es)"
    );
}

#[test]
fn a_cpu_scans_a_middle_axis_plane_by_plane() {
    assert_eq!(
        chosen(&Profile::cpu(), &[30, 100, 200], 1),
        "Across { held: 512 }; 30 x 100 x 200; 1 launch(es)"
    );
}

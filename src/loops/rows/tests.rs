//! The choices for typical layouts.

use crate::device::Profile;
use crate::ir::Affine;
use crate::loops::shared::testing::{body, draft, summary};

/// For one axis of a dense array.
fn chosen(profile: &Profile, dims: &[usize], axis: usize) -> Option<String> {
    let (mut draft, dense) = (draft(profile), Affine::dense(dims).steps);
    let mut body = body(&mut draft, dims, &[&dense], Some(&dense));
    let rows =
        super::Rows::of(profile, &body.dims, [axis].into_iter().collect(), axis + 1 < dims.len())?;
    Some(summary(&rows.schedule(&draft, &mut body), &body))
}

#[test]
fn a_row_must_fit_in_a_groups_registers_or_a_cores_cache() {
    assert_eq!(
        chosen(&Profile::hopper(), &[10, 20, 16_384], 2).unwrap(),
        "Along { single_row: true, stash: 0 }; 1 x 200 x 16384; 1 launch(es)"
    );
    assert_eq!(chosen(&Profile::hopper(), &[10, 20, 16_385], 2), None);
    assert_eq!(chosen(&Profile::gpu(), &[10, 20, 4097], 2), None);
    assert_eq!(
        chosen(&Profile::cpu(), &[10, 20, 65_536], 2).unwrap(),
        "Along { single_row: false, stash: 0 }; 1 x 200 x 65536; 1 launch(es)"
    );
}

#[test]
fn an_axis_that_is_not_packed_must_be_short() {
    assert_eq!(
        chosen(&Profile::hopper(), &[10, 32, 1000], 1).unwrap(),
        "Across { held: 0 }; 1 x 32 x 10000; 1 launch(es)"
    );
    assert_eq!(chosen(&Profile::hopper(), &[10, 33, 1000], 1), None);
}

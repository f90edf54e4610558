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
    Some(summary(&rows.schedule(&draft, Default::default(), &mut body, &mut []), &body))
}

#[test]
fn a_team_fits_its_row_closely_if_the_job_is_large() {
    let fit = |dims: [usize; 2]| {
        chosen(&Profile::hopper(), &dims, 1).unwrap().split(", is_down").next().map(String::from)
    };
    assert_eq!(fit([9000, 321]).unwrap(), "Registers { span: Some(32), lanes: 12");
    assert_eq!(fit([9000, 1000]).unwrap(), "Registers { span: Some(64), lanes: 16");
    assert_eq!(fit([9, 1000]).unwrap(), "Registers { span: None, lanes: 4");
}

#[test]
fn a_longer_row_must_fit_in_the_cache() {
    for (profile, longest) in [(Profile::hopper(), 40_960), (Profile::cpu(), 65_536)] {
        let passes = format!("Passes {{ stash: 0 }}; 1 x 200 x {longest}; 1 launch(es)");
        assert_eq!(chosen(&profile, &[10, 20, longest], 2), Some(passes));
        assert_eq!(chosen(&profile, &[10, 20, longest + 1], 2), None);
    }
    assert_eq!(chosen(&Profile::hopper(), &[10, 16_385], 1), None);
}

#[test]
fn an_axis_that_is_not_packed_needs_many_short_rows() {
    assert_eq!(
        chosen(&Profile::hopper(), &[10, 32, 1000], 1).unwrap(),
        "Across { held: 0 }; 1 x 32 x 10000; 1 launch(es)"
    );
    let teams = chosen(&Profile::hopper(), &[10, 200, 1000], 1).unwrap();
    assert!(teams.starts_with("Registers { span: Some(13), lanes: 16, is_down: true"), "{teams}");
    assert_eq!(chosen(&Profile::hopper(), &[10, 1025, 1000], 1), None);
    assert_eq!(chosen(&Profile::hopper(), &[10, 257, 1001], 1), None);
    assert_eq!(chosen(&Profile::hopper(), &[1000, 1000], 0), None);
    assert_eq!(chosen(&Profile::cpu(), &[10, 33, 1000], 1), None);
}

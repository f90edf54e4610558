//! Which offsets count as near, and which tiles fit.

use super::{Contents, Reach, with_halo};
use crate::device::Profile;

#[test]
fn a_distance_is_split_into_rows_and_columns() {
    let reach = Reach::of(&[998, 998], &[1000, 1]).unwrap();
    let shifts = [999, -1001, 2, 500, 13_000].map(|distance| reach.shift(distance));
    assert_eq!(shifts, [Some([1, -1]), Some([-1, -1]), Some([0, 2]), None, None]);
    assert_eq!(Reach::of(&[1 << 20], &[1]).unwrap().shift(-500), Some([0, -500]));
    assert!(Reach::of(&[998, 998], &[1, 1000]).is_none());
}

#[test]
fn a_tile_is_refused_once_it_would_be_mostly_halo() {
    let dims = [1000, 1000].into_iter().collect();
    let [two, eight] = [8, 32].map(|elements| Contents { elements, states: 0 });
    assert_eq!(with_halo(&Profile::hopper(), &dims, [8, 8], two).unwrap()[..], [1008, 1008]);
    assert!(with_halo(&Profile::hopper(), &dims, [12, 24], eight).is_none());
    assert!(with_halo(&Profile::cpu(), &dims, [12, 24], eight).is_some());
}

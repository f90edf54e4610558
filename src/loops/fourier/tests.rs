//! Every length that reaches the loop has a way to run on every device.

use super::levels::Sharing;
use super::outline::{Outline, Place, Visit, Walk};
use crate::device::{Form, Profile};
use crate::ir::DType;
use crate::ir::fourier::{Direction, Elements};
use crate::loops::shared::sizes::local_bytes;

fn outline(dtype: DType, len: usize, walk: Walk) -> Outline {
    let visit = Visit { elements: Elements::Points, place: Place::Whole, walk, is_short: false };
    let (directions, visits) = (vec![Direction::Forward], vec![visit; 2]);
    Outline { dtype, len, directions, visits, twists: false, folds: false, is_paired: false }
}

#[test]
fn lines_fit_in_local_memory() {
    let small = [(DType::C32, 7290), (DType::C64, 3645), (DType::C64, 31 * 29), (DType::C32, 2)];
    let large = [(DType::C32, 11_025), (DType::C64, 5488)];
    for (profile, cases) in [(Profile::minimal(Form::Gpu), &small[..]), (Profile::hopper(), &large)]
    {
        for (&(dtype, len), walk) in
            cases.iter().flat_map(|case| [(case, Walk::Along), (case, Walk::Down)])
        {
            let outline = outline(dtype, len, walk);
            let sharing = Sharing::choose(&profile, &outline, 1000);
            let bytes = sharing.height * (len + 1) * sharing.slot_bytes(&outline);
            assert!(
                bytes <= local_bytes(&profile) && sharing.group <= profile.max_group,
                "{sharing:?}"
            );
            assert_eq!(sharing.radices.iter().product::<usize>(), len);
        }
    }
}

#[test]
fn neighbouring_items_get_neighbouring_elements() {
    let chosen =
        |len, walk| Sharing::choose(&Profile::hopper(), &outline(DType::C32, len, walk), 1000);
    assert_eq!(chosen(8, Walk::Along).staged, [true; 2]);
    assert_eq!(chosen(1024, Walk::Along).staged, [false; 2]);
    assert!(chosen(256, Walk::Down).height >= 16);
}

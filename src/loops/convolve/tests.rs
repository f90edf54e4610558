//! The roles of axes, and tiles that fit whatever the shape.

use super::axes::{Axis, Roles};
use super::tiling::Tiling;
use super::{Convolve, Sizes};
use crate::device::{Form, Profile};
use crate::ir::DType;

fn filtered(len: usize, taps: usize) -> Axis {
    Axis { taps, ..Axis::plain(len) }
}

#[test]
fn a_cpu_runs_its_lanes_across_many_channels_and_along_a_few() {
    let line_taps = |form, channels| {
        let axes = [filtered(1000, 9), Axis::plain(channels)];
        Roles::of(form, &axes, (0..2).collect(), 16).line.taps
    };
    assert_eq!(
        [line_taps(Form::Cpu, 100), line_taps(Form::Cpu, 2), line_taps(Form::Gpu, 100)],
        [1, 9, 9]
    );
}

#[test]
fn colours_lie_within_the_side() {
    let axes = [Axis::plain(7), filtered(100, 5), filtered(200, 5), Axis::plain(3)];
    let roles = Roles::of(Form::Gpu, &axes, (0..4).collect(), 16);
    assert_eq!([roles.line.len, roles.side.len, roles.inner, roles.planes()], [200, 100, 3, 7]);
}

#[test]
fn every_tile_fits_and_every_item_has_a_seat() {
    let mut random = fastrand::Rng::with_seed(1);
    let small_group = Profile { max_group: 16, ..Profile::gpu() };
    let profiles = [
        Profile::hopper(),
        Profile::cpu(),
        Profile::minimal(Form::Gpu),
        Profile::minimal(Form::Cpu),
        small_group,
    ];
    for _ in 0..20_000 {
        let mut size = |most: f64| if random.bool() { 1 } else { most.powf(random.f64()) as usize };
        let axis =
            |_| Axis { step: size(3e3), factor: size(3e3), ..filtered(size(1e5), size(1e4)) };
        let axes: Vec<_> = (0..3).map(axis).collect();
        let (dtype, profile) =
            ([DType::F32, DType::I64, DType::C64][random.usize(..3)], &profiles[random.usize(..5)]);
        let job = Convolve { dtype, axes, source: Vec::new(), is_swapped: false };
        let (roles, room, tiling): (_, _, Tiling) = job.lay_out(profile, (0..3).collect());

        let what = format!("{:?} as {tiling:?} on {profile:?}", job.axes);
        let mut sizes = Sizes::of(&roles, &room, &tiling);
        if profile.form == Form::Gpu {
            sizes.add_seats(&roles, &room, &tiling, [4, dtype.size()]);
            assert!(tiling.sums(&roles) * tiling.span <= room.group, "{what}");
            assert!(
                (room.tile + room.taps + 2 * room.pack) * dtype.size() <= profile.local_bytes,
                "{what}"
            );
        }
        assert!(sizes.pitch * tiling.rows(&roles) <= room.tile, "{what}");
        let taps = tiling.side_chunk * tiling.branches * tiling.chunk.next_multiple_of(room.pack);
        assert!(taps <= room.taps, "{what}");
    }
}

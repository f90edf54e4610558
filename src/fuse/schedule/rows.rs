//! Loops that reduce a row or a column and then use it again.

use super::across_gpu::Columns;
use super::layout::prefers_columns;
use super::{CPU_TASK, SHORT, SMALL, Schedule, THIN, are_many, cpu_tasks, gpu_group, log2};
use crate::device::{Form, Profile};
use crate::fuse::kernel::{CPU_WIDTH, Skeleton};
use crate::fuse::loops::Loop;
use crate::fuse::stage::Draft;
use crate::ir::Along;

/// The size of the group that holds a row, in registers on a GPU and in a core's cache on a CPU, if
/// a row fits there. With `down`, neighbours in memory belong to different rows.
pub(in crate::fuse) fn whole_group(
    profile: &Profile,
    extents @ [rows, cols]: [usize; 2],
    down: bool,
) -> Option<usize> {
    let is_short = cols <= SHORT && are_many(extents);
    match profile.form {
        _ if down && rows * cols >= SMALL && !is_short => None,
        Form::Gpu => gpu_team(profile, extents).map(|(group, _)| group),
        Form::Cpu => (cols <= 1 << 16 && (rows > 1 || cols <= CPU_TASK)).then_some(1),
    }
}

/// The size of a group, and the lanes of an item.
fn gpu_team(profile: &Profile, [rows, cols]: [usize; 2]) -> Option<(usize, usize)> {
    let (usual, needed) = (gpu_group(profile), cols.div_ceil(16));
    let is_large = rows * cols >= SMALL && rows >= profile.units;
    let team = match cols {
        // A row within one warp is merged without barriers.
        ..=256 if is_large && usual >= 32 => (usual, 8),
        ..=512 if is_large && usual >= 32 => (usual, 16),
        _ if cols <= 4 * usual => (usual, 4),
        // Idle lanes compute too. But each size is a kernel of its own, so only many rows get a close fit.
        _ if is_large => (needed.next_multiple_of(if needed <= 256 { 32 } else { 64 }), 16),
        _ => (needed.next_power_of_two(), 16),
    };
    (team.0 <= profile.max_group.min(1024)).then_some(team)
}

pub(super) fn schedule(draft: &mut Draft, body: &mut Loop, along: Along) -> Schedule {
    match along {
        Along::All => body.flatten(draft),
        Along::Columns => body.transpose(draft),
        Along::Rows => {}
    }
    match draft.profile.form {
        Form::Gpu => gpu(draft, body),
        Form::Cpu => cpu(draft, body),
    }
}

fn gpu(draft: &mut Draft, body: &mut Loop) -> Schedule {
    let [rows, cols] = body.extents;
    if let Some(columns) = Columns::of(draft, &[body]) {
        return columns.schedule(draft, Skeleton::WholeColumns, &mut [body]);
    }
    let (group, width) = gpu_team(draft.profile, body.extents).expect("the row was found to fit");
    let span = cols.div_ceil(width).next_power_of_two().min(group);
    body.width = width;
    let grid = vec![("rows", rows), ("cols", cols), ("shift", log2(span))];
    let launches = vec![(rows.div_ceil(group / span), grid)];
    let alone = width == 16 && span == group;
    Schedule { alone, ..Schedule::new(Skeleton::WholeRows, group, launches) }
}

fn cpu(draft: &mut Draft, body: &mut Loop) -> Schedule {
    let [rows, cols] = body.extents;
    let height = rows.div_ceil(cpu_tasks(draft.profile, body.len()));
    let thin = if prefers_columns(draft, body) { SHORT + 1 } else { THIN };
    if body.len() < SMALL || cols >= thin {
        let grid = vec![("rows", rows), ("cols", cols), ("height", height)];
        // Values are kept between passes if two rows of `f64` fit on the stack.
        let longest = 1 << log2(draft.profile.stack_bytes / 16);
        let room = if cols <= longest { longest + CPU_WIDTH } else { 0 };
        let launches = vec![(rows.div_ceil(height), grid)];
        return Schedule { room, ..Schedule::new(Skeleton::WholeRows, 1, launches) };
    }
    body.transpose(draft);
    let width = height.next_multiple_of(2 * CPU_WIDTH);
    let grid = vec![("rows", cols), ("cols", rows), ("width", width)];
    let (room, launches) = (SHORT * CPU_WIDTH, vec![(rows.div_ceil(width), grid)]);
    Schedule { room, ..Schedule::new(Skeleton::WholeColumns, 1, launches) }
}

//! The plans of typical expressions on fixed profiles.

use crate::device::Profile;
use crate::exec::graph_of;
use crate::fuse;
use crate::ir::{Graph, NodeRef, Operation, VertexKind};
use crate::prelude::*;

/// Stands for an array, since a real one needs a device.
fn array<S: crate::Dims>(dims: S) -> Expr<f32, S::Rank> {
    full(dims.as_ref().iter().product(), 0.0).to_shape(dims)
}

/// The graph in which each [`array`], and each view of one, is read from memory.
fn graph(values: &[NodeRef]) -> Graph {
    let mut graph = graph_of(values);
    for number in (0..graph.vertices.len()).rev() {
        let vertex = &graph.vertices[number];
        let (buffer, steps) = match &vertex.kind {
            VertexKind::Constant if vertex.shape.rank() > 0 => (number as u32, [1][..].into()),
            VertexKind::Compute(Operation::View(source), _) => {
                let below = &graph.vertices[vertex.slots[0] as usize];
                if below.kind != VertexKind::Constant || below.shape.rank() == 0 {
                    continue;
                }
                (vertex.slots[0], source[0].steps[..vertex.shape.rank()].into())
            }
            _ => continue,
        };
        (graph.vertices[number].kind, graph.vertices[number].arity) =
            (VertexKind::Leaf { buffer, steps }, 0);
    }
    graph
}

/// Asserts each kernel's loop and the groups of its launches, on a CPU, a portable GPU and Hopper.
#[track_caller]
fn assert_plans<D>(value: Expr<f32, D>, want: [&str; 3]) {
    let summary = |profile: Profile| {
        let kernels =
            fuse::plan(&graph(std::slice::from_ref(&value.node)), &profile).unwrap().kernels;
        let planned = |planned: &fuse::Planned| {
            let groups: Vec<_> = planned.launches.iter().map(|launch| launch.groups).collect();
            format!("{} {groups:?}", planned.name().split(" {").next().unwrap_or_default())
        };
        kernels.iter().map(planned).collect::<Vec<_>>().join(", ")
    };
    assert_eq!([Profile::cpu(), Profile::gpu(), Profile::hopper()].map(summary), want);
}

#[test]
fn vectors() {
    let [a, b] = [0; 2].map(|_| array([1 << 26]));
    assert_plans(&a / &b - 2.0, ["map Rows [64]", "map Flat [65536]", "map Flat [65536]"]);
    assert_plans(
        (&a - a.mean()) / a.std(1),
        [
            "reduce Along [64, 1], map Rows [64]",
            "reduce Along [480, 1], map Flat [65536]",
            "reduce Along [528], map Flat [65536]",
        ],
    );
    assert_plans(
        (&a * &b).cumsum(),
        ["scan Along [8, 8]", "scan Along [8192, 64, 8192]", "scan Along [8192]"],
    );
}

#[test]
fn matrices() {
    let [m, k] = [0; 2].map(|_| array([4096, 4096]));
    let grown = exp(&m - m.max_axis(Axis(1)).as_col());
    assert_plans(&m + k.t(), ["map Tiled [64]", "map Tiled [4096]", "map Tiled [4096]"]);
    assert_plans(
        (&m * &m).sum_axis(Axis(0)),
        ["reduce Across [64, 8]", "reduce Along [448, 64]", "reduce Along [1024]"],
    );
    assert_plans(
        &grown / grown.sum_axis(Axis(1)).as_col(),
        ["rows Passes [64]", "rows Registers [4096]", "rows Registers [4096]"],
    );
    assert_plans(
        m.matmul(&k).tanh(),
        ["matmul Tiled [704]", "matmul Tiled [1024]", "matmul Tiled [1024]"],
    );
}

#[test]
fn more_axes() {
    let images = array([64, 512, 512, 3]);
    assert_plans(
        (&images - array([1, 1, 1, 3])).permute([0, 3, 1, 2]),
        ["map Rows [64]", "map Rows [24576]", "map Rows [24576]"],
    );
    assert_plans(
        array([64, 64, 128, 128]).var_axis([Axis(0), Axis(2), Axis(3)], 1),
        ["reduce Along [64]", "reduce Along [384, 64]", "reduce Along [512]"],
    );
    assert_plans(
        array([1_000_000, 4, 4]).matmul(array([1_000_000, 4, 4])),
        ["matmul Tiny [64]", "matmul Tiny [15625]", "matmul Tiny [15625]"],
    );
}

#[test]
fn a_filter_is_one_kernel_with_what_surrounds_it() {
    let (x, taps) = (array([1 << 20]), array([63]));
    assert_plans(
        (x.sqr().convolve(taps, Mode::Same) + &x).step_by(8).abs(),
        ["convolve Sliding [16]", "convolve Sliding [547]", "convolve Sliding [547]"],
    );
    assert_plans(
        &x.select(249..) - x.abs().windows(250, 1).mean_axis(Axis(1)),
        ["rolling Windows [32]", "rolling Windows [274]", "rolling Windows [274]"],
    );
}

#[test]
fn a_recurrence_shares_out_its_rows_only_if_they_are_few() {
    let sections = [[1.0, 0.0, 0.0, 1.0, 0.5, 0.25]; 3];
    assert_plans(
        array([1 << 24]).sos_filter(&sections),
        [
            "recurrence Carried [64, 1, 64]",
            "recurrence Carried [2051, 1, 2048]",
            "recurrence Carried [2051, 1, 2048]",
        ],
    );
    assert_plans(
        array([1 << 12, 1 << 12]).sos_filter(&sections),
        ["recurrence Carried [64]", "recurrence Carried [4096]", "recurrence Carried [4096]"],
    );
}

#[test]
fn windows_take_a_pass_more_for_each_sixteenfold_beyond_a_tile() {
    assert_plans(
        array([1 << 24]).windows(1 << 20, 1).max_axis(Axis(1)),
        [
            "rolling Windows [64, 32, 32, 32, 64]",
            "rolling Windows [4096, 256, 256, 256, 8778]",
            "rolling Windows [4096, 256, 256, 256, 8778]",
        ],
    );
    // These are made of blocks of a thousand.
    assert_plans(
        array([1 << 24]).windows(50_000, 1000).sum_axis(Axis(1)),
        [
            "reduce Along [64], rolling Windows [1]",
            "rows Registers [16777], rolling Windows [5]",
            "rows Registers [16777], rolling Windows [5]",
        ],
    );
}

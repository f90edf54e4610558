//! Plans for fixed device profiles, made without a device.

use crate::device::{Form, LARGE_STACK, Profile};
use crate::exec::graph_of;
use crate::fuse;
use crate::ir::{Graph, NodeRef, Operation, VertexKind};
use crate::prelude::*;
use std::fmt::Write;

fn profiles() -> [(&'static str, Profile); 4] {
    let base = Profile { has_f64: true, max_group: 1024, ..Profile::minimal(Form::Gpu) };
    let cpu = Profile { form: Form::Cpu, units: 8, stack_bytes: LARGE_STACK, ..base.clone() };
    let gpu = Profile { units: 60, max_group: 256, local_bytes: 64 << 10, ..base.clone() };
    let hopper = Profile {
        nvidia: 9,
        extended: true,
        units: 132,
        local_bytes: 48 << 10,
        argument_bytes: 4352,
        ..base.clone()
    };
    [("cpu", cpu), ("gpu", gpu), ("hopper", hopper), ("small", Profile { max_group: 64, ..base })]
}

/// Stands for an array, since a real one needs a device.
fn array<T: Element>(len: usize) -> VectorExpr<T> {
    full(len, T::default())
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

type Cases = Vec<(String, Vec<NodeRef>)>;

macro_rules! cases {
    ($list:ident, $setting:expr; $($($value:expr),+;)*) => {
        $($list.push((format!("{} {}", $setting, stringify!($($value),+)), vec![$($value.node),+]));)*
    };
}

fn floating<T: Float>(list: &mut Cases) {
    let name = std::any::type_name::<T>();
    for n in [1, 1000, 40_000, 1 << 26, 1 << 31] {
        let (a, b, at) = (&array::<T>(n), &array::<T>(n), &array::<u32>(n));
        let two = T::from_f64(2.0);
        cases! { list, format!("{name} {n}");
            a / b - two;
            sqrt(a * two) * a * sqr(b) * exp(-a * sqr(b));
            sin(a) + sin(b);
            a + b, a - b;
            (a * b + two) / (a + conj(b));
            a.diff();
            a.step_by(2) - b.rev().step_by(2);
            sum(sqr(a - b));
            (a - a.mean()) / a.std(1);
            a + b, (a + b).dot(a);
            a.abs().argmax(), a.norm_l2();
            cumsum(a * b);
            cumprod(a);
            a.rotate(3) + b.shift(-2, two);
            a.concat(b);
            a.upsample(3);
            a.gather(at);
            if_else(a.abs().gt(b.abs()), a, b);
            a.abs().gt(b.abs()).count();
        }
    }
    let shapes = [
        [5, 70],
        [1000, 1000],
        [8192, 8192],
        [1 << 22, 3],
        [3, 1 << 22],
        [1 << 20, 20],
        [1 << 18, 200],
        [40, 1 << 20],
        [500, 100_000],
    ];
    for [rows, cols] in shapes {
        let matrix = |rows: usize, cols: usize| array::<T>(rows * cols).reshape(rows, cols);
        let (m, k, t) = (&matrix(rows, cols), &matrix(rows, cols), &matrix(cols, rows));
        let (row, col) = (&array::<T>(cols), &array::<T>(rows));
        cases! { list, format!("{name} {rows}x{cols}");
            m + t.t();
            t.t() * T::one();
            m * row.as_row() + col.as_col();
            m.block(..rows - 2, 1..cols - 1) + m.block(2.., 1..cols - 1) + m.block(1..rows - 1, ..cols - 2);
            t.t().flatten().step_by(2);
            (m + k).flatten().reshape(rows, cols) + k;
            m.sum_axis(Axis(0));
            m.sum_axis(Axis(1));
            m.var_axis(Axis(0), 1);
            m.abs().argmax_axis(Axis(1));
            t.t().sum_axis(Axis(1));
            (m * t.t()).sum_axis(Axis(1));
            m.block(1.., 1..).sum();
            t.t().abs().argmin();
            m.cumsum_axis(Axis(0));
            m.cumsum_axis(Axis(1));
            m - m.mean_axis(Axis(0)).as_row();
            { let e = exp(m - m.abs().max_axis(Axis(1)).as_col()); &e / e.sum_axis(Axis(1)).as_col() };
            m / m.norm_l2();
            m.matmul(row);
            col.matmul(m);
            m.gather_rows(array::<u64>(rows));
            m.rotate_axis(Axis(1), 2);
        }
    }
    for [rows, inner, cols] in
        [[9, 9, 9], [256; 3], [1000; 3], [4096; 3], [1 << 20, 32, 16], [32, 1 << 20, 32]]
    {
        let matrix = |rows: usize, cols: usize| array::<T>(rows * cols).reshape(rows, cols);
        cases! { list, format!("{name} {rows}x{inner}x{cols}");
            matrix(rows, inner).matmul(matrix(inner, cols));
            tanh(matrix(inner, rows).t().matmul(matrix(inner, cols) * T::one()) + array::<T>(cols).as_row());
        }
    }
}

fn others(list: &mut Cases) {
    for n in [1000, 1 << 26] {
        let (x, y, bytes, ints) =
            (&array::<f32>(n), &array::<f32>(n), &array::<u8>(n), &array::<i32>(n));
        let normal = |d: VectorExpr<f32>| 0.5 + 0.5 * erf(d * 0.7);
        let (spread, paid) = (0.3 * sqrt(y), y * exp(-0.02 * x));
        let d = (ln(x / y) + 0.065 * x) / &spread;
        let call = x * normal(d.clone()) - &paid * normal(d - spread);
        cases! { list, n;
            call.clone(), &call - x + &paid;
            bytes / 3 + bytes;
            bytes.sum();
            bytes.cumsum();
            bytes.cast::<f32>() * 0.5;
            x.cast::<u8>();
            (ints % 7).pow(ints) ^ ints;
            bytes.gt(3) & bytes.lt(9);
            ClRng::new(1).normal::<f32>(n).sqr().mean();
            linspace(0.0_f32, 1.0, n);
            (0..40).map(|k| x.select(k..n - 40 + k) * k as f32).sum::<VectorExpr<f32>>();
            (0..400).map(|_| array::<f32>(n) * 2.0).sum::<VectorExpr<f32>>();
            (0..400).fold(x.clone(), |v, _| sin(v));
        }
    }
}

/// Writes each profile's plans and source into the folder `CLFUSE_RECORD`, to compare two commits.
#[test]
#[ignore = "it is a tool"]
fn record() {
    let (folder, mut list) = (std::env::var("CLFUSE_RECORD").unwrap(), Cases::new());
    floating::<f32>(&mut list);
    floating::<f64>(&mut list);
    floating::<Complex32>(&mut list);
    others(&mut list);
    for (name, profile) in profiles() {
        let mut text = String::new();
        for (case, values) in &list {
            writeln!(text, "@@ {}", case.replace('\n', " ")).unwrap();
            let plan = fuse::plan(&graph(values), &profile);
            for step in &plan.steps {
                writeln!(text, "@ bindings {:?}", step.bindings).unwrap();
                for launch in &step.launches {
                    writeln!(
                        text,
                        "@ launch {} {:?}",
                        launch.groups,
                        launch.sizes.iter().map(|size| size.1).collect::<Vec<_>>()
                    )
                    .unwrap();
                }
                text += &step.source();
            }
            let bytes: Vec<_> = plan.temporaries.iter().map(|temporary| temporary.bytes).collect();
            writeln!(text, "@ temporaries {bytes:?}").unwrap();
        }
        std::fs::write(format!("{folder}/{name}.txt"), text).unwrap();
    }
}

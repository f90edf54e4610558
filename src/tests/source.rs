//! Code generation without a device.

use crate::device::{Form, Profile};
use crate::exec::plan_for;
use crate::ir::{DType, Function, Layout, NodeRef, Reducer, build, collective};
use crate::shape::Shape;

fn ramp(dtype: DType, len: usize) -> NodeRef {
    build::cast(build::positions(len), dtype)
}

fn sources(value: NodeRef, form: Form) -> Vec<String> {
    plan_for(&[value], &Profile::minimal(form))
        .kernels
        .iter()
        .map(|planned| planned.source())
        .collect()
}

/// A device without `f64` rejects the type, and may reject an unmarked literal too.
#[test]
fn single_precision_code_never_mentions_double() {
    let values = [DType::F32, DType::C32].into_iter().flat_map(|dtype| {
        let x = ramp(dtype, 99);
        let functions =
            [Function::Pow, Function::Div].map(|f| build::apply(f, dtype, [x.clone(), x.clone()]));
        let more = [Function::Acsch, Function::Tan, Function::Exp10]
            .map(|f| build::apply(f, dtype, [x.clone()]));
        functions.into_iter().chain(more).chain([collective::spread(
            Reducer::Std,
            [0].into_iter().collect(),
            x,
            1,
        )])
    });
    for text in values
        .flat_map(|value| [Form::Gpu, Form::Cpu].map(|form| sources(value.clone(), form)))
        .flatten()
    {
        let is_bare = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_digit())
                && word.contains('.')
                && !word.contains('p')
                && !word.ends_with('f')
        };
        let bare = text
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '_')
            .find(|word| is_bare(word));
        assert!(
            !text.contains("double") && !text.contains(['$', '@']) && bare.is_none(),
            "{bare:?} in {text}"
        );
    }
}

#[test]
fn a_kernel_includes_only_what_it_uses() {
    let text =
        &sources(build::apply(Function::Exp, DType::F64, [ramp(DType::F64, 9)]), Form::Cpu)[0];
    assert!(
        text.contains("exp_tail_f64x8")
            && text.contains("cl_khr_fp64")
            && !text.contains("sin_tail")
    );
}

#[test]
fn only_huge_arrays_get_64_bit_indices() {
    let text = |len| sources(ramp(DType::F32, len), Form::Gpu).remove(0);
    assert_eq!(text(5), text(1 << 29));
    assert!(text(5).contains("typedef int idx") && text(1 << 31).contains("typedef long idx"));
}

#[test]
fn kernels_stay_within_local_memory_and_argument_limits() {
    let profile = Profile { max_group: 1024, ..Profile::minimal(Form::Gpu) };
    let add = |a: NodeRef, b: NodeRef| build::apply(Function::Add, a.dtype, [a, b]);
    let deviations = |len| {
        (0..9).map(move |ddof| {
            collective::spread(Reducer::Std, [0].into_iter().collect(), ramp(DType::F64, len), ddof)
        })
    };
    let transposed = |_| {
        let matrix = build::reshape(ramp(DType::F32, 20), Shape::known(&[4, 5]));
        let flat = build::flatten(build::view(matrix, &Layout::reversed_axes).unwrap());
        build::view(flat, &|all| all.step_by_axis("step_by", 0, 2)).unwrap()
    };
    let views: Vec<_> = (0..60).map(transposed).collect();
    let values = [
        deviations(1 << 20).reduce(add).unwrap(),
        deviations(10_000).fold(ramp(DType::F64, 10_000), add),
        deviations(1000).fold(ramp(DType::F64, 1000), add),
        views.iter().chain(&views).cloned().reduce(add).unwrap(),
    ];
    let mut most_states = 0;
    for planned in values.into_iter().flat_map(|value| plan_for(&[value], &profile).kernels) {
        let (text, group) = (planned.source(), planned.kernel.group);
        // Each is declared as `__local std_state_f64x1 shared0[256];`, and has this many `double`s.
        let kinds = [("std", 7), ("std_about", 5), ("mean", 2)];
        let doubles = |line: &str| {
            let is_declared =
                |kind: &&(&str, usize)| line.contains(&format!(" {}_state_f64x1 ", kind.0));
            assert!(line.ends_with(&format!("[{group}];")), "{line}");
            kinds.iter().find(is_declared).expect("it is a known state").1
        };
        let all: usize =
            text.lines().filter(|line| line.trim().starts_with("__local")).map(doubles).sum();
        assert!(8 * all * group <= profile.local_bytes, "{all} doubles for {group} items");
        most_states = most_states.max(all / 7);
        let sizes = planned.kernel.parameter_sizes().map(|size| size.unwrap_or(8));
        assert!(
            sizes.fold(0, |end: usize, size| end.next_multiple_of(size) + size)
                <= profile.argument_bytes
        );
    }
    assert_eq!(most_states, 2, "local memory is what limits these kernels");
}

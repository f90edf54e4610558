//! Code generation without a device.

use super::source;
use crate::device::{Form, Profile};
use crate::exec::plan_for;
use crate::ir::{Along, DType, Function, NodeRef, Reducer, build, collective};

fn ramp(dtype: DType, len: usize) -> NodeRef {
    build::cast(build::positions(len), dtype)
}

fn sources(value: NodeRef, form: Form) -> Vec<String> {
    plan_for(&[value], &Profile::minimal(form))
        .steps
        .iter()
        .map(|step| source(&step.kernel))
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
            Along::All,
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

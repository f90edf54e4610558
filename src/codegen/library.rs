//! The sections of the files in `kernels/`, by name. `kernels/README.md` gives their format.

use crate::device::Form;
use crate::fuse::kernel::{Kernel, Skeleton};
use crate::ir::{Class, DType};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// The first section that fits is taken, so special cases come before general ones.
const FILES: &[&str] = &[
    include_str!("../../kernels/basics.cl"),
    include_str!("../../kernels/memory.cl"),
    include_str!("../../kernels/integer.cl"),
    include_str!("../../kernels/half.cl"),
    include_str!("../../kernels/coefficients.cl"),
    include_str!("../../kernels/twofold.cl"),
    include_str!("../../kernels/exponential.cl"),
    include_str!("../../kernels/angles.cl"),
    include_str!("../../kernels/special.cl"),
    include_str!("../../kernels/real.cl"),
    include_str!("../../kernels/complex.cl"),
    include_str!("../../kernels/complex_functions.cl"),
    include_str!("../../kernels/random.cl"),
    include_str!("../../kernels/reducers.cl"),
    include_str!("../../kernels/collectives.cl"),
    include_str!("../../kernels/loops/map_gpu.cl"),
    include_str!("../../kernels/loops/map_cpu.cl"),
    include_str!("../../kernels/loops/rows_gpu.cl"),
    include_str!("../../kernels/loops/rows_cpu.cl"),
    include_str!("../../kernels/loops/columns.cl"),
    include_str!("../../kernels/loops/across_gpu.cl"),
    include_str!("../../kernels/loops/across_cpu.cl"),
    include_str!("../../kernels/loops/fold_gpu.cl"),
    include_str!("../../kernels/loops/fold_cpu.cl"),
    include_str!("../../kernels/loops/product_gpu.cl"),
    include_str!("../../kernels/loops/product_cpu.cl"),
];

pub(super) struct Section {
    tags: Vec<&'static str>,
    pub text: &'static str,
    /// Whether the text is one expression in `$0`, `$1`, … rather than a definition.
    pub is_expression: bool,
}

static SECTIONS: LazyLock<FxHashMap<&str, Vec<Section>>> = LazyLock::new(|| {
    let mut sections = FxHashMap::<_, Vec<_>>::default();
    for section in FILES.iter().flat_map(|file| file.split("\n//: ").skip(1)) {
        let (header, definition) = section.split_once('\n').unwrap_or((section, ""));
        let expression = header.split_once(" = ");
        let (header, text) = expression.unwrap_or((header, definition));
        let mut words = header.split_whitespace();
        let names = words.next().expect("a section has a name");
        for name in names.split(',') {
            let (tags, is_expression) = (words.clone().collect(), expression.is_some());
            sections.entry(name).or_default().push(Section {
                tags,
                text: text.trim_end(),
                is_expression,
            });
        }
    }
    sections
});

/// Whether a tag, of a section or of an `#if`, holds for an instance. `None` if it is no such tag.
pub(super) fn holds(tag: &str, kernel: &Kernel, dtype: DType, width: usize) -> Option<bool> {
    Some(match tag {
        "gpu" => kernel.form == Form::Gpu,
        "cpu" => kernel.form == Form::Cpu,
        "nvidia" => kernel.nvidia > 0,
        "ampere" => kernel.nvidia >= 8,
        "scalar" => width == 1,
        "sixteen" => width == 16,
        "real" => dtype.class() == Class::Real,
        "floating" => dtype.is_float(),
        "complex" => dtype.is_complex(),
        "plain" => !dtype.is_complex(),
        "single" => dtype.real() == DType::F32,
        "double" => dtype.real() == DType::F64,
        "integer" => dtype.is_integer(),
        "signed" => dtype.class() == Class::Signed,
        "long" => dtype.is_integer() && dtype.size() == 8,
        "narrow" => dtype.is_integer() && dtype.size() < 4,
        "byte" => dtype.is_integer() && dtype.size() == 1,
        "extended" => kernel.extended,
        "mesa" => kernel.mesa,
        "inexact" => kernel.inexact,
        "alone" => kernel.alone,
        "wordwise" => kernel.wordwise,
        "seeded" => kernel.folds_lanes(),
        "adjacent" => kernel.wordwise || matches!(kernel.skeleton, Skeleton::Product(_)),
        "bool" => dtype == DType::Bool,
        _ => return None,
    })
}

pub(super) fn find(
    name: &str,
    kernel: &Kernel,
    dtype: DType,
    width: usize,
) -> Option<&'static Section> {
    let holds = |tag: &&str| holds(tag, kernel, dtype, width).expect("sections use known tags");
    SECTIONS.get(name)?.iter().find(|section| section.tags.iter().all(holds))
}

//! Templates are strict.

use super::{Expander, Lanes, Library, Scope, Style};
use crate::device::Profile;
use crate::ir::DType;
use crate::kernel::{Body, Dialect, Kernel};

/// The section `main` of a file, for `f32` on a CPU, with the flag `on` set and `off` clear.
fn expanded(file: &'static str, marks_lines: bool) -> String {
    let (parameters, sizes, feeds, folds) = Default::default();
    let main = Body { width: 8, values: Vec::new(), results: Vec::new(), aligns: false };
    let (dialect, index) = (Dialect::of(&Profile::cpu()), DType::I32);
    let kernel = Kernel {
        fixed: Vec::new(),
        dialect,
        index,
        group: 1,
        parameters,
        sizes,
        is_batched: false,
        main,
        feeds,
        folds,
    };
    let library = Box::leak(Box::new(Library::parse(&[("own.cl", file)])));
    let scope = Scope::new(DType::F32, 8).with_flag("on", true).with_flag("off", false);
    Expander::new(&kernel, Style { library, lanes: Lanes::Along }, marks_lines)
        .fragment("main", &scope)
}

#[test]
fn conditions_negate_and_nest_within_the_compilers_own() {
    let file = "//: main !gpu\n#ifdef A\n#if !$off\n$T a;\n#else\nb\n#endif\n#else\n#if !$real\nc\n#endif\n#endif";
    assert_eq!(expanded(file, false), "#ifdef A\nfloat8 a;\n#else\n#endif");
}

#[test]
fn marked_source_names_the_lines_of_the_template() {
    let text = expanded("// Two lines\n\n//: main\na;\n$use{rest}\n\n//: rest\nb;", true);
    assert!(
        text.starts_with("#line 4 \"kernels/own.cl\"\na;")
            && text.ends_with("#line 8 \"kernels/own.cl\"\nb;")
    );
}

#[test]
fn anything_unknown_is_named_with_its_place() {
    for (file, message) in [
        ("\n//: main\n#if $of\n#endif", "kernels/own.cl:2: there is no tag or flag `of`"),
        ("//: main cup\n", "kernels/own.cl:1: there is no tag `cup`"),
        ("//: main\n$WIDHT", "kernels/own.cl:1: there is no variable `$WIDHT`"),
        ("//: main\n@sqroot(x)", "no section `sqroot`"),
        ("//: main gpu\n", "has tags that hold for F32 of width 8; see kernels/own.cl:1"),
        ("//: main\n#if $on", "an `#if` has no `#endif`"),
    ] {
        let fault = std::panic::catch_unwind(|| expanded(file, false)).unwrap_err();
        assert!(
            fault.downcast_ref::<String>().is_some_and(|text| text.contains(message)),
            "{message}"
        );
    }
}

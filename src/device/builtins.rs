//! Declaring the few builtins that a kernel calls.
//!
//! PoCL otherwise reads 18,000 lines of declarations for each kernel, which takes as long as all the rest
//! of a small one's compile.

use std::collections::BTreeSet;
use std::fmt::Write;

/// The guard of clang's `opencl-c.h`, as a build option.
pub(super) const SKIP_HEADER: &str = " -D_OPENCL_H_";

/// Which of OpenCL's builtins a kernel may call.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Builtins {
    /// Those that the loops for a CPU use, which are listed here.
    Listed,
    Any,
}

const FLOATS: &[&str] = &["float", "double"];
const INTEGERS: &[&str] = &["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"];
const WIDTHS: &[&str] = &["", "2", "4", "8", "16"];

/// The result, the parameters and the element types of a builtin. `T` is each of those at each width.
fn signature(name: &str) -> Option<(&str, &str, Vec<&'static str>)> {
    Some(match name {
        "get_group_id" | "get_num_groups" | "get_local_id" | "get_global_id" => {
            ("size_t", "uint", vec!["int"])
        }
        "ceil" | "cos" | "exp2" | "fabs" | "floor" | "log" | "rint" | "rsqrt" | "sin" | "sqrt"
        | "trunc" => ("T", "T", FLOATS.into()),
        "copysign" | "fmod" => ("T", "T, T", FLOATS.into()),
        "fma" => ("T", "T, T, T", FLOATS.into()),
        "clz" => ("T", "T", INTEGERS.into()),
        "mul_hi" => ("T", "T, T", INTEGERS.into()),
        "min" | "max" => ("T", "T, T", [INTEGERS, FLOATS].concat()),
        "any" => ("int", "T", INTEGERS.iter().copied().step_by(2).collect()),
        _ => (
            name.strip_prefix("convert_").filter(|to| !to.contains('_'))?,
            "T",
            [INTEGERS, FLOATS].concat(),
        ),
    })
}

/// The declarations that `source` needs in place of the header.
pub(super) fn declarations(source: &str) -> String {
    let words: BTreeSet<_> =
        source.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').collect();
    let mut text = String::from(
        "#define BUILTIN __attribute__((overloadable, const))\n\
         uint __attribute__((overloadable)) atomic_max(volatile __global uint *, uint);\n\
         uint __attribute__((overloadable)) atomic_xchg(volatile __global uint *, uint);\n",
    );
    for name in words {
        let Some((result, parameters, types)) = signature(name) else { continue };
        // A conversion's name has its width.
        let own = [name.trim_start_matches(|c: char| !c.is_ascii_digit())];
        for width in if name.starts_with("convert_") { &own } else { WIDTHS } {
            for element in &types {
                let [result, parameters] = [result, parameters]
                    .map(|part| part.replace('T', &format!("{element}{width}")));
                let _ = writeln!(text, "{result} BUILTIN {name}({parameters});");
            }
        }
    }
    text
}

//! The sections of the files in `kernels/`, by name. `kernels/README.md` gives their format.

use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// A [`Library`] of these files in `kernels/`, which is parsed at its first use.
macro_rules! templates {
    ($($path:literal),* $(,)?) => {
        std::sync::LazyLock::new(|| $crate::codegen::Library::parse(&[
            $(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $path)))),*
        ]))
    };
}
pub(crate) use templates;

/// What every family may use. The first section that fits is taken, so special cases come first.
pub(super) static COMMON: LazyLock<Library> = templates![
    "basics.cl",
    "memory.cl",
    "integer.cl",
    "half.cl",
    "coefficients.cl",
    "twofold.cl",
    "exponential.cl",
    "angles.cl",
    "special.cl",
    "real.cl",
    "complex.cl",
    "complex_functions.cl",
    "random.cl",
    "reducers.cl",
    "collectives.cl",
    "shared/gpu.cl",
    "shared/cpu.cl",
    "shared/across_gpu.cl",
    "shared/across_cpu.cl",
    "shared/shares.cl",
    "shared/shares_gpu.cl",
    "shared/shares_cpu.cl",
];

/// The functions of OpenCL C that stand in where no section fits. Any other name is an error.
pub(super) const BUILTINS: &[&str] = &[
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "ceil", "copysign", "cos",
    "cosh", "erf", "erfc", "exp", "exp10", "exp2", "fabs", "floor", "fma", "hypot", "log10",
    "log2", "pow", "rint", "round", "rsqrt", "sin", "sinh", "sqrt", "tan", "tanh", "trunc",
];

pub(crate) struct Library {
    sections: FxHashMap<&'static str, Vec<Section>>,
}

#[derive(Clone)]
pub(super) struct Section {
    pub tags: Vec<&'static str>,
    pub text: &'static str,
    /// Whether the text is one expression in `$0`, `$1`, … rather than lines of code.
    pub is_expression: bool,
    /// The file, and the number of the header's line in it.
    pub path: &'static str,
    pub line: usize,
}

impl Library {
    /// From the path and the text of each file.
    pub fn parse(files: &[(&'static str, &'static str)]) -> Self {
        let mut sections = FxHashMap::<_, Vec<_>>::default();
        for &(path, file) in files {
            let (mut line, mut rest) = (1, file);
            // Each part ends just before the next header, and the first may have none.
            while !rest.is_empty() {
                let (part, after) =
                    rest.split_at(rest.find("\n//: ").map_or(rest.len(), |end| end + 1));
                if let Some(section) = part.strip_prefix("//: ") {
                    let (names, section) = Section::parse(section, path, line);
                    for name in names.split(',') {
                        sections.entry(name).or_default().push(section.clone());
                    }
                }
                (line, rest) = (line + part.matches('\n').count(), after);
            }
        }
        Self { sections }
    }

    /// In the order of the files.
    pub(super) fn named(&self, name: &str) -> &[Section] {
        self.sections.get(name).map_or(&[], Vec::as_slice)
    }

    #[cfg(test)]
    pub(super) fn all(&self) -> impl Iterator<Item = (&'static str, &Section)> {
        self.sections.iter().flat_map(|(name, all)| all.iter().map(|section| (*name, section)))
    }
}

impl Section {
    /// Also returns its names, with commas between them.
    fn parse(part: &'static str, path: &'static str, line: usize) -> (&'static str, Self) {
        let (header, lines) = part.split_once('\n').unwrap_or((part, ""));
        let expression = header.split_once(" = ");
        let (header, text) = expression.unwrap_or((header, lines));
        let mut words = header.split_whitespace();
        let names = words.next().expect("a section has a name");
        let is_expression = expression.is_some();
        (names, Self { tags: words.collect(), text: text.trim_end(), is_expression, path, line })
    }

    /// A directive that tells a compiler where a line is from, counting from the header.
    pub fn mark(&self, line: usize) -> String {
        format!("#line {} \"kernels/{}\"\n", self.line + line, self.path)
    }

    /// The text, with a mark before each line.
    pub fn with_lines(&self) -> String {
        (1..).zip(self.text.lines()).map(|(line, text)| self.mark(line) + text + "\n").collect()
    }
}

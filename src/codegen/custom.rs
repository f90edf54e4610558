//! Calls of users' own functions.

use super::scope::Scope;
use super::template::Expander;
use super::types;
use crate::ir::{Custom, DType};
use std::hash::BuildHasher;

impl Expander<'_> {
    /// The user's code sees one element at a time, in the types that memory holds.
    pub fn custom(&mut self, custom: &Custom, operands: &[String], width: usize) -> String {
        let inner = format!("user_{:x}", rustc_hash::FxBuildHasher.hash_one(custom));
        let outer = format!("{inner}_x{width}");
        let user_type =
            |dtype| if dtype == DType::Bool { "bool".into() } else { types::element(dtype) };
        self.define(&inner, |_| {
            let parameters: Vec<_> = custom
                .parameters
                .iter()
                .map(|(name, dtype)| format!("{} {name}", user_type(*dtype)))
                .collect();
            // The line directives make the compiler's log count from the start of the body.
            format!(
                "INLINE {} {inner}({}) {{\n#line 1 \"function\"\n{}\n#line 1 \"kernel\"\n}}",
                user_type(custom.result),
                parameters.join(", "),
                custom.body
            )
        });
        self.define(&outer, |this| {
            let (mut parameters, mut unpacking, mut arguments) = (Vec::new(), String::new(), Vec::new());
            for (n, &(_, dtype)) in custom.parameters.iter().enumerate() {
                let scope = Scope::new(dtype, width).with("n", n);
                parameters.push(this.expand("$T x$n", &scope));
                unpacking += &this.expand("$E elements$n[$W]; @to_elements(x$n, elements$n);\n", &scope);
                arguments.push(format!("elements{n}[$l]"));
            }
            let calls = format!("{inner}({})", arguments.join(", "));
            let text = format!(
                "INLINE $T {outer}({}) {{\n  {unpacking}\n  const $E results[$W] = {{$lanes{{{calls}}}}};\n  return @from_elements(results);\n}}",
                parameters.join(", ")
            );
            this.expand(&text, &Scope::new(custom.result, width))
        });
        format!("{outer}({})", operands.join(", "))
    }
}

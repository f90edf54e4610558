//! Imports go one way.

use std::path::{Path, PathBuf};

/// From the bottom up. The typed surface is one layer, since arrays and expressions make each other.
const LAYERS: &[&[&str]] = &[
    &["error", "shape", "trace"],
    &["device"],
    &["ir"],
    &["kernel"],
    &["codegen"],
    &["loops"],
    &["fuse"],
    &["exec"],
    &["array", "choice", "expr"],
];

/// The files of `fuse/`, from the bottom up.
const FUSE: &[&str] = &[
    "lookup",
    "grain",
    "stage",
    "below",
    "cut",
    "planned",
    "lowering",
    "watch",
    "reduction",
    "parts",
    "rows",
    "finish_rows",
    "tiles",
    "clusters",
    "windows",
    "unroll",
    "narrow",
    "elementwise",
    "fourier",
    "collective",
    "iterate",
    "outputs",
    "plan",
    "mod",
];

fn files(path: PathBuf) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

fn code(path: &Path) -> String {
    let text = std::fs::read_to_string(path).unwrap();
    let before_tests = text.split("#[cfg(test)]\nmod tests {").next().unwrap_or(&text);
    before_tests.lines().filter(|line| !line.trim().starts_with("//")).collect()
}

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name)
}

#[test]
fn no_layer_knows_of_one_above_it() {
    for (height, layer) in LAYERS[..LAYERS.len() - 1].iter().enumerate() {
        // The surface also adds methods to `Device`.
        let above = LAYERS[height + 1..].concat().into_iter().map(|name| format!("crate::{name}"));
        let forbidden: Vec<_> =
            above.chain(["Device::best".into(), "Device::all".into()]).collect();
        for path in layer.iter().flat_map(|name| files(source(name))) {
            let found = forbidden.iter().find(|name| code(&path).contains(*name));
            assert_eq!(found, None, "in {}", path.display());
        }
    }
}

#[test]
fn the_planner_has_no_circle_of_imports() {
    assert_eq!(files(source("fuse")).len(), FUSE.len());
    for (height, name) in FUSE.iter().enumerate() {
        let code = code(&source(&format!("fuse/{name}.rs")));
        let found = FUSE[height..].iter().find(|above| code.contains(&format!("super::{above}::")));
        assert_eq!(found, None, "in fuse/{name}.rs");
    }
}

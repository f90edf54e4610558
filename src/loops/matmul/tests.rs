//! The choices for typical layouts.

use crate::device::Profile;
use crate::ir::DType;
use crate::loops::shared::Job;
use crate::loops::shared::testing::{body, draft, summary};

fn chosen(profile: &Profile, dtype: DType, left: &[usize], right: &[usize]) -> String {
    let job = super::Matmul::new(
        profile,
        dtype,
        &[left, right].map(|dims| dims.iter().copied().collect()),
        false,
    );
    let mut draft = draft(profile);
    let mut feeds: Vec<_> =
        job.feeds().iter().map(|feed| body(&mut draft, &feed.dims, &[], None)).collect();
    let mut main =
        body(&mut draft, &[&left[..left.len() - 1], &right[right.len() - 1..]].concat(), &[], None);
    summary(&job.schedule(&draft, &mut main, &mut feeds), &main)
}

#[test]
fn only_hopper_has_matrix_instructions_and_only_for_f64() {
    let has_them =
        |profile, dtype| chosen(&profile, dtype, &[4096; 2], &[4096; 2]).contains("mma: true");
    assert!(has_them(Profile::hopper(), DType::F64));
    assert!(!has_them(Profile::hopper(), DType::F32) && !has_them(Profile::gpu(), DType::F64));
}

#[test]
fn a_long_inner_dimension_is_split_unless_there_are_many_batches() {
    assert!(
        chosen(&Profile::hopper(), DType::F32, &[32, 1 << 20], &[1 << 20, 32])
            .ends_with("; 2 launch(es)")
    );
    assert!(
        chosen(&Profile::hopper(), DType::F32, &[200, 32, 4096], &[200, 4096, 32])
            .ends_with("; 1 launch(es)")
    );
}

#[test]
fn sizes_are_compiled_in_only_for_many_tiny_matrices() {
    let is_tiny = |profile, left: &[usize], right: &[usize]| {
        chosen(&profile, DType::F32, left, right).starts_with("Tiny")
    };
    assert!(is_tiny(Profile::gpu(), &[10_000, 4, 4], &[10_000, 4, 4]));
    assert!(is_tiny(Profile::gpu(), &[480, 640, 3], &[3, 3]));
    assert!(is_tiny(Profile::cpu(), &[100, 64, 64], &[100, 64, 64]));
    assert!(!is_tiny(Profile::gpu(), &[100, 64, 64], &[100, 64, 64]));
    assert!(!is_tiny(Profile::cpu(), &[10, 4, 4], &[10, 4, 4]));
    assert!(!is_tiny(Profile::cpu(), &[64, 64], &[64, 64]));
}

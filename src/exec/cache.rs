//! The two caches in memory: plans by graph, and programs by kernel.
//!
//! A new length misses the first and hits the second. Neither lock is held while planning or compiling.

use crate::codegen;
use crate::device::{Builtins, Device, Profile, Program};
use crate::error::{Error, Result};
use crate::fuse::{self, Plan, Planned};
use crate::ir::Graph;
use crate::kernel::{Instruction, Kernel, Value};
use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use std::hash::Hash;
use std::num::NonZero;
use std::sync::{Arc, LazyLock, OnceLock};

const MAX_PLANS: usize = 512;
const MAX_PROGRAMS: usize = 512;
/// A larger graph is planned each time, so that the cache's size in bytes is bounded too.
const MAX_CACHED_VERTICES: usize = 1024;

type Cache<K, V> = LazyLock<Mutex<LruCache<K, Arc<V>, FxBuildHasher>>>;

fn bounded<K: Hash + Eq, V>(entries: usize) -> Mutex<LruCache<K, V, FxBuildHasher>> {
    Mutex::new(LruCache::with_hasher(
        NonZero::new(entries).expect("a cache has room"),
        FxBuildHasher,
    ))
}

/// A plan with a program for each kernel.
pub(super) struct Prepared {
    pub plan: Plan,
    pub programs: Vec<Arc<Program>>,
}

pub(super) fn prepare(graph: &Graph, device: &Device) -> Result<Arc<Prepared>> {
    static PLANS: Cache<Box<Graph>, Prepared> = LazyLock::new(|| bounded(MAX_PLANS));
    if let Some(prepared) = PLANS.lock().get(graph) {
        return Ok(prepared.clone());
    }
    let prepared = Arc::new(plan_and_build(graph, device)?);
    if graph.vertices.len() <= MAX_CACHED_VERTICES {
        // Bound to a name, so that it is dropped after the lock.
        let _evicted = PLANS.lock().push(Box::new(graph.clone()), prepared.clone());
    }
    Ok(prepared)
}

/// Only a built kernel tells how large its groups may be. If they are too large, planning starts again.
fn plan_and_build(graph: &Graph, device: &Device) -> Result<Prepared> {
    let mut profile = device.profile().clone();
    'planning: loop {
        let (plan, mut programs) = (fuse::plan(graph, &profile)?, Vec::new());
        check_precision(&plan, &profile, device)?;
        for planned @ Planned { kernel, .. } in &plan.kernels {
            let program = program(planned, device)?;
            let limit = program.group_limit;
            if kernel.group > limit {
                log::debug!(
                    "planning again: a kernel runs in groups of {limit}, not {}",
                    kernel.group
                );
                profile.max_group = 1 << limit.ilog2();
                continue 'planning;
            }
            programs.push(program);
        }
        return Ok(Prepared { plan, programs });
    }
}

fn check_precision(plan: &Plan, profile: &Profile, device: &impl ToString) -> Result<()> {
    if !profile.has_f64 && plan.kernels.iter().any(|planned| planned.kernel.uses_f64()) {
        return Err(Error::NoDoublePrecision { device: device.to_string() });
    }
    Ok(())
}

fn program(planned: &Planned, device: &Device) -> Result<Arc<Program>> {
    type Slot = OnceLock<Result<Arc<Program>>>;
    static PROGRAMS: Cache<(usize, String, Kernel), Slot> = LazyLock::new(|| bounded(MAX_PROGRAMS));
    let key = (device.number(), planned.name(), planned.kernel.clone());
    let slot = PROGRAMS.lock().get_or_insert_ref(&key, Arc::default).clone();
    // Threads that want the same kernel wait here for one compile.
    let built = slot.get_or_init(|| build(planned, device).map(Arc::new));
    if built.is_err() {
        // The cause may pass, as a lack of memory does.
        PROGRAMS.lock().pop(&key);
    }
    built.clone()
}

fn build(planned: &Planned, device: &Device) -> Result<Program> {
    let Planned { kernel, config, .. } = planned;
    let build = |source: String, builtins| {
        Program::build(device, &source, builtins, kernel.parameter_sizes(), kernel.group)
    };
    let is_custom = |value: &Value| matches!(value.instruction, Instruction::Custom(_));
    let builtins = if kernel.is_gpu() || kernel.values().any(is_custom) {
        Builtins::Any
    } else {
        Builtins::Listed
    };
    match build(planned.source(), builtins) {
        // Line directives would clutter every kernel, so they are only added for a log that is needed.
        Err(Error::Build { log, .. }) => {
            let again = build(codegen::source_with_lines(kernel, &**config), Builtins::Any);
            debug_assert!(again.is_err(), "only the whole header lets this build: {log}");
            again
        }
        built => built,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Form;
    use crate::exec::explain::plan_for;
    use crate::ir::{DType, build};

    #[test]
    fn a_device_without_f64_takes_f32_and_explains_f64() {
        let profile = Profile::minimal(Form::Gpu);
        let check = |dtype| {
            let plan = plan_for(&[build::cast(build::positions(9), dtype)], &profile);
            check_precision(&plan, &profile, &"Tiny").map_err(|error| error.to_string())
        };
        assert_eq!(check(DType::C32), Ok(()));
        assert!(check(DType::C64).is_err_and(|text| text.contains("Tiny has no f64")));
    }
}

//! Which loops the device runs, as `explain` and the log name them.

use clfuse::prelude::*;
use std::cell::RefCell;
use std::sync::Once;

thread_local!(static LAUNCHED: RefCell<Option<Vec<String>>> = const { RefCell::new(None) });

struct Listener;

impl log::Log for Listener {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        LAUNCHED.with_borrow_mut(|launched| {
            if let Some(names) = launched {
                let text = record.args().to_string();
                // The family and the configuration's own name, without its fields.
                let name = text.strip_prefix("launching ").and_then(|rest| rest.split(" {").next());
                names.extend(name.map(String::from));
            }
        });
    }

    fn flush(&self) {}
}

/// The items in a plain kernel's group, if the device runs the GPU's loops.
pub fn gpu_group() -> Option<usize> {
    let text = full(1, 0_u8).explain().expect("the tests need a device");
    let (_, rest) =
        text.split_once(": map Flat").and_then(|(_, rest)| rest.split_once("in 1 group(s) of "))?;
    rest.split(' ').next()?.parse().ok()
}

/// Asserts that `work` launches the loop that is named for a GPU or for a CPU.
#[track_caller]
pub fn ran_either<V>([gpu, cpu]: [&str; 2], work: impl FnOnce() -> V) -> V {
    static LISTEN: Once = Once::new();
    LISTEN.call_once(|| {
        log::set_logger(&Listener).expect("no other test sets one");
        log::set_max_level(log::LevelFilter::Trace);
    });
    let (device, want) = (Device::best(), if gpu_group().is_some() { gpu } else { cpu });
    LAUNCHED.set(Some(Vec::new()));
    let value = work();
    let launched = LAUNCHED.take().unwrap_or_default();
    assert!(launched.iter().any(|name| name == want), "{launched:?} on {device:?} lacks {want:?}");
    value
}

#[track_caller]
pub fn ran<V>(name: &str, work: impl FnOnce() -> V) -> V {
    ran_either([name; 2], work)
}

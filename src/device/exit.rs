//! Letting the process exit while other threads use the drivers.
//!
//! A driver is torn down by exit handlers, and crashes if it is in use then. So every use is a
//! [`Visit`]. Our own handler waits for the visits under way and for the queues, and keeps later
//! visitors waiting for good.
//!
//! Handlers run newest first, and a driver's compiler adds its own as it goes. Ours is therefore added
//! again after each compile, and also at the start of an exit during one, by a *watch*: a thread-local,
//! which its thread drops before it runs any handler. The main thread and all visitors have one. If
//! any other thread exits during a compile, it is too late to wait, and the process ends at once.

use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// A driver adds nearly all its handlers in this many visits: as it loads, opens and first compiles.
const EARLY_VISITS: usize = 5;

static GATE: RwLock<()> = RwLock::new(());
/// The compiler visits under way, and those ever begun.
static COMPILES: AtomicUsize = AtomicUsize::new(0);
static COMPILER_VISITS: AtomicUsize = AtomicUsize::new(0);
static QUEUES: Mutex<Vec<ocl::Queue>> = Mutex::new(Vec::new());

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
    /// Whether this thread's watch has been dropped, as it is when the thread begins an exit.
    static WAS_WATCHED: Cell<bool> = const { Cell::new(false) };
    static WATCH: Watch = const { Watch { is_main: Cell::new(false) } };
}

/// Keeps the drivers alive. It must begin before any lock is taken that another visitor may want.
pub(super) struct Visit(Option<RwLockReadGuard<'static, ()>>);

#[inline]
pub(super) fn visit() -> Visit {
    begin(|| Some(GATE.read())).expect("a blocking read gives a guard")
}

/// `None` once the process is exiting.
pub(super) fn try_visit() -> Option<Visit> {
    begin(|| GATE.try_read())
}

#[inline]
fn begin(pass_gate: impl FnOnce() -> Option<RwLockReadGuard<'static, ()>>) -> Option<Visit> {
    if IS_INSIDE.get() {
        return Some(Visit(None));
    }
    // This sets the watch, unless the thread is already ending.
    let _ = WATCH.try_with(|_| ());
    let visit = Visit(Some(pass_gate()?));
    IS_INSIDE.set(true);
    Some(visit)
}

impl Drop for Visit {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_some() {
            IS_INSIDE.set(false);
        }
    }
}

/// A visit during which the driver may add exit handlers: it loads, opens a device or compiles.
pub(super) struct CompilerVisit {
    _visit: Visit,
}

pub(super) fn visit_compiler() -> CompilerVisit {
    let _visit = visit();
    COMPILES.fetch_add(1, Ordering::SeqCst);
    add_handler();
    if cfg!(target_os = "linux") && COMPILER_VISITS.fetch_add(1, Ordering::Relaxed) < EARLY_VISITS {
        // Without this thread, an exit by an unwatched one is only likelier to crash.
        let _ = std::thread::Builder::new().name("clfuse-exit".into()).spawn(keep_handler_new);
    }
    CompilerVisit { _visit }
}

/// Leaves an unwatched thread's exit next to nothing to tear down before it reaches our handler.
fn keep_handler_new() {
    for _ in (0..2000).take_while(|_| COMPILES.load(Ordering::SeqCst) > 0) {
        add_handler();
        std::thread::sleep(Duration::from_millis(1));
    }
}

impl Drop for CompilerVisit {
    fn drop(&mut self) {
        add_handler();
        COMPILES.fetch_sub(1, Ordering::SeqCst);
    }
}

struct Watch {
    is_main: Cell<bool>,
}

impl Drop for Watch {
    fn drop(&mut self) {
        WAS_WATCHED.set(true);
        // Other threads mostly just end, and each handler takes memory for good.
        if self.is_main.get() || COMPILES.load(Ordering::SeqCst) > 0 {
            add_handler();
        }
    }
}

/// The main thread may return without ever having used the crate, so the loader sets its watch.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static WATCH_MAIN_THREAD: extern "C" fn() = {
    extern "C" fn watch() {
        WATCH.with(|watch| watch.is_main.set(true));
    }
    watch
};

pub(super) fn finish_at_exit(queue: ocl::Queue) {
    QUEUES.lock().push(queue);
}

fn add_handler() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
        }
        use std::ffi::{c_int, c_void};

        extern "C" fn close_or_end(status: c_int, _: *mut c_void) {
            if COMPILES.load(Ordering::SeqCst) > 0 && !WAS_WATCHED.get() {
                // Newer handlers have already torn down part of a running compiler.
                // SAFETY: these flush C's streams, and end the process with the status asked for.
                unsafe {
                    libc::fflush(std::ptr::null_mut());
                    libc::_exit(status);
                }
            }
            close();
        }
        // SAFETY: the handler cannot unwind.
        unsafe { on_exit(close_or_end, std::ptr::null_mut()) };
    }
    // Windows has already stopped the other threads by then, so a wait would never end.
    #[cfg(all(unix, not(all(target_os = "linux", target_env = "gnu"))))]
    // SAFETY: the handler cannot unwind.
    unsafe {
        libc::atexit(close);
    }
}

#[cfg(unix)]
extern "C" fn close() {
    static IS_CLOSED: std::sync::Once = std::sync::Once::new();
    IS_CLOSED.call_once(|| {
        // Later handlers on this thread may still use the crate.
        if IS_INSIDE.replace(true) {
            // SAFETY: the exit was called within a visit, as by a logger. Its guard is never dropped.
            unsafe { GATE.force_unlock_read() };
        }
        std::mem::forget(GATE.write());
        for queue in QUEUES.lock().iter() {
            // SAFETY: the list keeps the queue live.
            unsafe { ocl::ffi::clFinish(queue.as_core().as_ptr()) };
        }
    });
}

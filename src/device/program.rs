//! Building a kernel, from source or from the disk cache, and enqueueing it.

use super::arguments::Arguments;
use super::builtins::{self, Builtins};
use super::commands::Commands;
use super::disk_cache::Entry;
use super::handle::{Handle, check, failed};
use super::profile::Maker;
use super::queue::Queue;
use super::settings::settings;
use super::{Argument, Device, exit};
use crate::error::{Error, Result};
use crate::trace;
use ocl::core::ClDeviceIdPtr;
use ocl::ffi;
use parking_lot::Mutex;
use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// From this many work-items on, PoCL runs another build of a kernel.
const LARGE_GRID: usize = 65_535;

/// A built kernel, with its fixed work-group size.
pub(crate) struct Program {
    kernel: Handle,
    group: usize,
    /// The largest group that the device can run it in, which falls as it takes more registers.
    pub group_limit: usize,
    /// Held from setting the arguments through the enqueue.
    arguments: Mutex<Arguments>,
    /// Whether the driver may compile it once more, at its first launch of a large grid.
    compiles_again: AtomicBool,
}

impl Program {
    /// Builds the kernel `fused` in `source`. It must do nothing when every argument is zero.
    ///
    /// `sizes` has `None` for each of its pointers and the size of each value. The values are the
    /// fields of a struct, which is its last parameter.
    pub fn build(
        device: &Device,
        source: &str,
        builtins: Builtins,
        sizes: impl Iterator<Item = Option<usize>>,
        group: usize,
    ) -> Result<Self> {
        let (started, visit) = (Instant::now(), exit::visit_compiler());
        let is_pocl = device.0.facts.maker == Maker::PoclCpu;
        let builder = Builder::new(device, is_pocl && builtins == Builtins::Listed)?;
        let options = builder.options.to_string_lossy();
        let entry = Entry::new(&[source, &options, device.name(), device.driver()]);
        // PoCL compiles a kernel a second time to give its binary. It has a cache of its own, so its entries
        // only tell that the kernel is there.
        let stored = entry.load();
        let loaded =
            stored.as_ref().filter(|_| !is_pocl).and_then(|binary| builder.load(binary).ok());
        let is_cached = loaded.is_some() || is_pocl && stored.is_some();
        let (program, kernel) = loaded.map_or_else(|| builder.compile(source), Ok)?;

        let arguments = Mutex::new(Arguments::new(sizes));
        let group_limit = builder.group_limit(&kernel)?;
        // Intel's runtime does all in the build, and would not start the side queue while the other is busy.
        let compiles_late = device.0.facts.is_cpu && device.0.facts.maker != Maker::IntelCpu;
        let built =
            Self { kernel, group, group_limit, arguments, compiles_again: compiles_late.into() };
        if compiles_late && group <= group_limit && (is_pocl || !is_cached) {
            built.warm_up(device)?;
        }
        if !is_cached {
            entry.store(|| if is_pocl { Some(b"compiled".into()) } else { binary(&program) });
        }
        drop(visit);
        if is_cached {
            log::debug!(
                "loaded a kernel for {device} from the disk cache in {:.1?}",
                started.elapsed()
            );
            return Ok(built);
        }
        trace::count(|totals| &mut totals.compiles);
        log::info!("compiled a kernel for {device} in {:.1?}", started.elapsed());
        Ok(built)
    }

    /// PoCL finishes compiling at the first launch. An empty launch on the side queue keeps
    /// that wait away from other threads' work and from process exit.
    fn warm_up(&self, device: &Device) -> Result<()> {
        let Queue { side, placeholder, .. } = device.queue()?;
        let count = self.arguments.lock().len();
        self.enqueue(side, placeholder, std::iter::repeat_n(Argument::Value(0), count), 1)?;
        side.finish()
    }

    /// Whether a launch of this size may start a compile. It says so only once.
    pub(super) fn starts_compile(&self, groups: usize) -> bool {
        groups * self.group >= LARGE_GRID
            && self.compiles_again.load(Ordering::Relaxed)
            && self.compiles_again.swap(false, Ordering::Relaxed)
    }

    pub(super) fn enqueue<'a>(
        &self,
        queue: &Commands,
        placeholder: &Handle,
        arguments: impl Iterator<Item = Argument<'a>>,
        groups: usize,
    ) -> Result<()> {
        let (kernel, mut held) = (self.kernel.raw(), self.arguments.lock());
        held.set(&self.kernel, placeholder, arguments)?;
        let items = groups * self.group;
        // SAFETY: every argument is set, and the plan keeps the kernel within its buffers.
        check("clEnqueueNDRangeKernel", unsafe {
            ffi::clEnqueueNDRangeKernel(
                queue.raw(),
                kernel,
                1,
                null(),
                &items,
                &self.group,
                0,
                null(),
                null_mut(),
            )
        })
    }
}

struct Builder<'a> {
    device: &'a Device,
    context: ffi::cl_context,
    options: CString,
    skips_header: bool,
}

impl<'a> Builder<'a> {
    fn new(device: &'a Device, skips_header: bool) -> Result<Self> {
        let mut options = String::from("-w");
        if device.rounds_division() {
            options += " -cl-fp32-correctly-rounded-divide-sqrt";
        }
        if settings()?.simulated.no_subnormals {
            options += " -cl-denorms-are-zero";
        }
        if skips_header {
            options += builtins::SKIP_HEADER;
        }
        let options = CString::new(options).expect("the options hold no NUL");
        Ok(Self {
            device,
            context: device.queue()?.context.as_core().as_ptr(),
            options,
            skips_header,
        })
    }

    fn compile(&self, source: &str) -> Result<(Handle, Handle)> {
        let declarations =
            if self.skips_header { builtins::declarations(source) } else { String::new() };
        let source = declarations + source;
        let (text, len) = (source.as_ptr().cast(), source.len());
        // SAFETY: one string of the given length is passed, and the call returns a program.
        let program = unsafe {
            Handle::create(ffi::clReleaseProgram, |status| {
                ffi::clCreateProgramWithSource(self.context, 1, &text, &len, status)
            })
        };
        self.link(program.map_err(failed("clCreateProgramWithSource"))?)
    }

    fn load(&self, binary: &[u8]) -> Result<(Handle, Handle)> {
        let (id, bytes, len) = (self.device.0.id.as_ptr(), binary.as_ptr(), binary.len());
        // SAFETY: the cache has checked that these are the very bytes that this driver gave.
        let program = unsafe {
            Handle::create(ffi::clReleaseProgram, |status| {
                ffi::clCreateProgramWithBinary(
                    self.context,
                    1,
                    &id,
                    &len,
                    &bytes,
                    null_mut(),
                    status,
                )
            })
        };
        self.link(program.map_err(failed("clCreateProgramWithBinary"))?)
    }

    /// Returns the program and its kernel.
    fn link(&self, program: Handle) -> Result<(Handle, Handle)> {
        let (id, options) = (self.device.0.id.as_ptr(), self.options.as_ptr());
        // SAFETY: one device and a terminated string are passed; without a callback it blocks.
        let status =
            unsafe { ffi::clBuildProgram(program.raw(), 1, &id, options, None, null_mut()) };
        if let Err(error) = check("clBuildProgram", status) {
            let log = self.log(&program).filter(|log| !log.is_empty());
            let log = log.unwrap_or_else(|| error.to_string());
            return Err(Error::Build { device: self.device.to_string(), log });
        }
        // SAFETY: the name is terminated, and the call returns a kernel.
        let kernel = unsafe {
            Handle::create(ffi::clReleaseKernel, |status| {
                ffi::clCreateKernel(program.raw(), c"fused".as_ptr(), status)
            })
        };
        Ok((program, kernel.map_err(failed("clCreateKernel"))?))
    }

    fn group_limit(&self, kernel: &Handle) -> Result<usize> {
        let (id, name, mut limit) =
            (self.device.0.id.as_ptr(), ffi::CL_KERNEL_WORK_GROUP_SIZE, 0_usize);
        // SAFETY: the place has the size that is stated.
        check("clGetKernelWorkGroupInfo", unsafe {
            ffi::clGetKernelWorkGroupInfo(
                kernel.raw(),
                id,
                name,
                size_of::<usize>(),
                (&raw mut limit).cast(),
                null_mut(),
            )
        })?;
        // NVIDIA's driver never answers more than 256, though it fits a kernel's registers to its group.
        if matches!(self.device.0.facts.maker, Maker::Nvidia(_)) && limit >= 256 {
            limit = usize::MAX;
        }
        Ok(limit.clamp(1, settings()?.simulated.kernel_group.unwrap_or(usize::MAX)))
    }

    fn log(&self, program: &Handle) -> Option<String> {
        let id = self.device.0.id.as_ptr();
        // SAFETY: `query` passes a place of the size that it states.
        let log = query::<u8>(|size, place, needed| unsafe {
            ffi::clGetProgramBuildInfo(
                program.raw(),
                id,
                ffi::CL_PROGRAM_BUILD_LOG,
                size,
                place,
                needed,
            )
        })?;
        Some(String::from_utf8_lossy(&log).trim_matches(['\0', '\n', ' ']).to_owned())
    }
}

/// OpenCL's two-step query: the size, then the contents.
fn query<T: num_traits::PrimInt>(
    call: impl Fn(usize, *mut c_void, *mut usize) -> ffi::cl_int,
) -> Option<Vec<T>> {
    let mut bytes = 0;
    (call(0, null_mut(), &mut bytes) == ffi::CL_SUCCESS).then_some(())?;
    let mut values = vec![T::zero(); bytes.div_ceil(size_of::<T>())];
    (call(bytes, values.as_mut_ptr().cast(), null_mut()) == ffi::CL_SUCCESS).then_some(values)
}

/// `None` also for an adopted context of several devices, which gives one binary for each.
fn binary(program: &Handle) -> Option<Vec<u8>> {
    // SAFETY: `query` passes a place of the size that it states.
    let sizes = query::<usize>(|size, place, needed| unsafe {
        ffi::clGetProgramInfo(program.raw(), ffi::CL_PROGRAM_BINARY_SIZES, size, place, needed)
    })?;
    let [size @ (1..)] = sizes[..] else { return None };
    let mut binary = vec![0_u8; size];
    let mut places = [binary.as_mut_ptr()];
    let (name, len, list) = (ffi::CL_PROGRAM_BINARIES, size_of_val(&places), places.as_mut_ptr());
    // SAFETY: the list has one place, of the size that the driver asked for.
    let status =
        unsafe { ffi::clGetProgramInfo(program.raw(), name, len, list.cast(), null_mut()) };
    (status == ffi::CL_SUCCESS).then_some(binary)
}

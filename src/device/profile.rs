//! What a device can do, as plain data.

use super::handle::{check, ocl_error};
use super::settings::{Settings, settings};
use super::trust;
use crate::error::{Error, Result};
use ocl::core::ClDeviceIdPtr;
use ocl::ffi;
use std::ptr::null_mut;

pub(super) const POCL: &str = "Portable Computing Language";

/// From the extension `cl_nv_device_attribute_query`.
const COMPUTE_CAPABILITY_MAJOR_NV: ffi::cl_device_info = 0x4000;

/// The bytes of arrays that a CPU's loop may put on the stack, where the driver is known to have room
/// for that and some more. OpenCL has no query for it, and rusticl overflows at this size.
pub(crate) const LARGE_STACK: usize = 320 << 10;
const SMALL_STACK: usize = 32 << 10;

/// From this generation on, NVIDIA's threads progress independently and `shfl.sync` gathers its warp.
const VOLTA: u32 = 7;

/// Which family of loops a device runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    /// Many small work-items in groups that share local memory.
    Gpu,
    /// A few work-items, each looping with explicit vectors.
    Cpu,
}

/// All that planning and code generation know of a device.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    pub form: Form,
    /// NVIDIA's major compute capability, which says what inline PTX kernels may hold. It is 0 for
    /// other makers and before Volta.
    pub nvidia: u32,
    /// Whether two things hold that OpenCL does not promise: a group may wait for an earlier one, and
    /// an aligned 16-byte word may be read for any byte in it.
    pub extended: bool,
    pub has_f64: bool,
    /// Whether the driver is Mesa's, a few of whose builtins are wrong.
    pub mesa: bool,
    /// Whether kernels are to divide by the reciprocal, as some drivers do. For tests.
    pub inexact: bool,
    pub units: usize,
    /// Whether a CPU has AVX-512: 32 registers of 64 bytes, and a stack for arrays of those.
    pub has_wide_vectors: bool,
    /// The largest work-group, rounded down to a power of two.
    pub max_group: usize,
    pub local_bytes: usize,
    pub stack_bytes: usize,
    pub argument_bytes: usize,
    pub cache_bytes: usize,
}

/// The drivers whose ways are known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Maker {
    /// With the major compute capability.
    Nvidia(u32),
    PoclCpu,
    IntelCpu,
    /// Mesa's.
    Rusticl,
    Other,
}

/// What only this module needs to know of a device.
pub(super) struct Facts {
    pub maker: Maker,
    pub is_gpu: bool,
    pub is_cpu: bool,
    pub shares_memory: bool,
    pub rounds_division: bool,
    pub has_subnormals: bool,
    pub total_bytes: u64,
    pub largest_buffer: u64,
    pub driver: String,
    /// Whether the crate's tests have passed on this version of it.
    pub is_tested: bool,
}

impl Facts {
    pub fn read(id: ocl::Device) -> Result<Self> {
        let usable = number::<u32>(id, ffi::CL_DEVICE_AVAILABLE)? != 0
            && number::<u32>(id, ffi::CL_DEVICE_COMPILER_AVAILABLE)? != 0;
        if !usable {
            return Err(Error::argument("Device", "the device is offline or has no compiler"));
        }
        let kind = number::<u64>(id, ffi::CL_DEVICE_TYPE)?;
        let platform = platform(id)?;
        let name = platform.name().map_err(ocl_error("clGetPlatformInfo"))?;
        let release = platform.version().map_err(ocl_error("clGetPlatformInfo"))?;
        let version = text(id, ffi::CL_DRIVER_VERSION)?;
        let single = number::<u64>(id, ffi::CL_DEVICE_SINGLE_FP_CONFIG)?;
        let (is_cpu, simulated) = (kind & ffi::CL_DEVICE_TYPE_CPU != 0, &settings()?.simulated);
        let maker = match name.as_str() {
            "NVIDIA CUDA" => Maker::Nvidia(number(id, COMPUTE_CAPABILITY_MAJOR_NV)?),
            "rusticl" => Maker::Rusticl,
            POCL if is_cpu => Maker::PoclCpu,
            _ if is_cpu && name.starts_with("Intel") => Maker::IntelCpu,
            _ => Maker::Other,
        };
        Ok(Self {
            maker,
            is_tested: trust::TESTED
                .iter()
                .any(|tested| tested.0 == maker && version.starts_with(tested.1)),
            is_gpu: kind & ffi::CL_DEVICE_TYPE_GPU != 0,
            is_cpu,
            shares_memory: number::<u32>(id, ffi::CL_DEVICE_HOST_UNIFIED_MEMORY)? != 0,
            rounds_division: single & ffi::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0
                && !simulated.inexact_division,
            has_subnormals: single & ffi::CL_FP_DENORM != 0 && !simulated.no_subnormals,
            total_bytes: number(id, ffi::CL_DEVICE_GLOBAL_MEM_SIZE)?,
            largest_buffer: number(id, ffi::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            driver: format!("{name}, {}, driver {version}", release.trim()),
        })
    }
}

impl Profile {
    pub(super) fn read(id: ocl::Device, facts: &Facts) -> Result<Self> {
        let Settings { form: forced, simulated } = settings()?;
        let nvidia = match facts.maker {
            Maker::Nvidia(generation @ VOLTA..) => generation,
            _ => 0,
        };
        // On a CPU, rusticl makes vectors of work-items, and takes minutes over explicit ones.
        let own_form =
            if facts.is_gpu || facts.maker == Maker::Rusticl { Form::Gpu } else { Form::Cpu };
        let (form, extended) = forced.unwrap_or((own_form, nvidia > 0));
        let has_large_stack = match facts.maker {
            // Its threads have the system's default stack, which only glibc makes large.
            Maker::PoclCpu => cfg!(all(target_os = "linux", target_env = "gnu")),
            maker => maker == Maker::IntelCpu,
        };
        let has_large_stack = has_large_stack && !simulated.small_stack;
        let native_floats = number::<u32>(id, ffi::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)?;
        let at_most = |own: usize, limit: Option<usize>| limit.unwrap_or(own).min(own);
        let group = number::<usize>(id, ffi::CL_DEVICE_MAX_WORK_GROUP_SIZE)?;
        let local_bytes = number::<u64>(id, ffi::CL_DEVICE_LOCAL_MEM_SIZE)? as usize;
        Ok(Self {
            form,
            nvidia,
            // PoCL's threads take their groups in order too, which lets tests run these loops without a GPU.
            extended: extended && (nvidia > 0 || facts.maker == Maker::PoclCpu),
            has_f64: text(id, ffi::CL_DEVICE_EXTENSIONS)?.contains("cl_khr_fp64")
                && !simulated.no_f64,
            mesa: facts.maker == Maker::Rusticl,
            inexact: simulated.inexact_division,
            units: number::<u32>(id, ffi::CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1) as usize,
            has_wide_vectors: has_large_stack && (simulated.wide_vectors || native_floats >= 16),
            max_group: 1 << at_most(group, simulated.group).max(1).ilog2(),
            local_bytes: at_most(local_bytes, simulated.local_bytes),
            stack_bytes: if has_large_stack { LARGE_STACK } else { SMALL_STACK },
            argument_bytes: number(id, ffi::CL_DEVICE_MAX_PARAMETER_SIZE)?,
            cache_bytes: number::<u64>(id, ffi::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)? as usize,
        })
    }

    /// The least that OpenCL 1.2 promises, for tests that need no device.
    #[cfg(test)]
    pub(crate) fn minimal(form: Form) -> Self {
        Self {
            form,
            nvidia: 0,
            extended: false,
            has_f64: false,
            mesa: false,
            inexact: false,
            units: 4,
            has_wide_vectors: false,
            max_group: 64,
            local_bytes: 32 << 10,
            stack_bytes: SMALL_STACK,
            argument_bytes: 1024,
            cache_bytes: 0,
        }
    }
}

/// Fixed profiles of typical devices, for tests of what is chosen for them.
#[cfg(test)]
impl Profile {
    pub(crate) fn cpu() -> Self {
        Self { units: 8, has_f64: true, stack_bytes: LARGE_STACK, ..Self::minimal(Form::Cpu) }
    }

    /// One that gets the portable loops.
    pub(crate) fn gpu() -> Self {
        Self {
            units: 60,
            has_f64: true,
            max_group: 256,
            local_bytes: 64 << 10,
            ..Self::minimal(Form::Gpu)
        }
    }

    pub(crate) fn hopper() -> Self {
        let (max_group, local_bytes, argument_bytes) = (1024, 48 << 10, 4352);
        Self {
            nvidia: 9,
            extended: true,
            units: 132,
            max_group,
            local_bytes,
            argument_bytes,
            ..Self::gpu()
        }
    }
}

pub(super) fn platform(id: ocl::Device) -> Result<ocl::Platform> {
    let raw = number::<usize>(id, ffi::CL_DEVICE_PLATFORM)? as ffi::cl_platform_id;
    // SAFETY: the driver has just returned this platform.
    Ok(unsafe { ocl::core::PlatformId::from_raw(raw) }.into())
}

fn number<T: num_traits::PrimInt>(id: ocl::Device, name: ffi::cl_device_info) -> Result<T> {
    let mut value = T::zero();
    let place = (&raw mut value).cast();
    // SAFETY: the driver writes at most `size_of::<T>()` bytes, and any bits are an integer.
    let status =
        unsafe { ffi::clGetDeviceInfo(id.as_ptr(), name, size_of::<T>(), place, null_mut()) };
    check("clGetDeviceInfo", status).map(|()| value)
}

pub(super) fn text(id: ocl::Device, name: ffi::cl_device_info) -> Result<String> {
    let bytes = ocl::core::get_device_info_raw(id, name).map_err(ocl_error("clGetDeviceInfo"))?;
    Ok(String::from_utf8_lossy(&bytes).trim_matches(['\0', ' ']).to_owned())
}

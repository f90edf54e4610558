//! What a device can do, as plain data.

use super::handle::{check, ocl_error};
use crate::error::{Error, Result};
use ocl::core::ClDeviceIdPtr;
use ocl::ffi;
use std::ptr::null_mut;

/// From the extension `cl_nv_device_attribute_query`.
const COMPUTE_CAPABILITY_MAJOR_NV: ffi::cl_device_info = 0x4000;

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
    /// NVIDIA's major compute capability, which says what inline PTX kernels may hold; else 0.
    pub nvidia: u32,
    /// Whether two things hold that OpenCL does not promise: a group may wait for an earlier one, and
    /// an aligned 16-byte word may be read for any byte in it.
    pub extended: bool,
    pub has_f64: bool,
    /// The widest atomic store.
    pub atomic_bytes: usize,
    pub units: usize,
    /// The largest work-group, rounded down to a power of two.
    pub max_group: usize,
    pub local_bytes: usize,
    pub argument_bytes: usize,
    pub cache_bytes: usize,
}

/// What only this module needs to know of a device.
pub(super) struct Facts {
    pub is_gpu: bool,
    pub is_cpu: bool,
    pub shares_memory: bool,
    pub rounds_division: bool,
    pub total_bytes: u64,
    pub largest_buffer: u64,
    pub driver: String,
}

impl Facts {
    pub fn read(id: ocl::Device) -> Result<Self> {
        let usable = number::<u32>(id, ffi::CL_DEVICE_AVAILABLE)? != 0
            && number::<u32>(id, ffi::CL_DEVICE_COMPILER_AVAILABLE)? != 0;
        if !usable {
            return Err(Error::argument("Device", "the device is offline or has no compiler"));
        }
        let kind = number::<u64>(id, ffi::CL_DEVICE_TYPE)?;
        let platform = platform(id)?.version().map_err(ocl_error("clGetPlatformInfo"))?;
        let version = text(id, ffi::CL_DRIVER_VERSION)?;
        let single = number::<u64>(id, ffi::CL_DEVICE_SINGLE_FP_CONFIG)?;
        Ok(Self {
            is_gpu: kind & ffi::CL_DEVICE_TYPE_GPU != 0,
            is_cpu: kind & ffi::CL_DEVICE_TYPE_CPU != 0,
            shares_memory: number::<u32>(id, ffi::CL_DEVICE_HOST_UNIFIED_MEMORY)? != 0,
            rounds_division: single & ffi::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
            total_bytes: number(id, ffi::CL_DEVICE_GLOBAL_MEM_SIZE)?,
            largest_buffer: number(id, ffi::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            driver: format!("{platform}, driver {version}"),
        })
    }
}

impl Profile {
    /// `forced` is a form, and whether it may be extended.
    pub(super) fn read(
        id: ocl::Device,
        facts: &Facts,
        forced: Option<(Form, bool)>,
    ) -> Result<Self> {
        let extensions = text(id, ffi::CL_DEVICE_EXTENSIONS)?;
        let is_nvidia = ["cl_nv_compiler_options", "cl_nv_device_attribute_query"]
            .iter()
            .all(|name| extensions.contains(name));
        let (form, extended) =
            forced.unwrap_or((if facts.is_gpu { Form::Gpu } else { Form::Cpu }, is_nvidia));
        // PoCL's threads take their groups in order too, which lets tests run these loops without a GPU.
        let is_pocl = facts.is_cpu && facts.driver.contains("PoCL");
        Ok(Self {
            form,
            extended: extended && (is_nvidia || is_pocl),
            atomic_bytes: if extensions.contains("cl_khr_int64_base_atomics") { 8 } else { 4 },
            nvidia: if is_nvidia { number(id, COMPUTE_CAPABILITY_MAJOR_NV)? } else { 0 },
            has_f64: extensions.contains("cl_khr_fp64"),
            units: number::<u32>(id, ffi::CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1) as usize,
            max_group: 1 << number::<usize>(id, ffi::CL_DEVICE_MAX_WORK_GROUP_SIZE)?.max(1).ilog2(),
            local_bytes: number::<u64>(id, ffi::CL_DEVICE_LOCAL_MEM_SIZE)? as usize,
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
            atomic_bytes: 4,
            units: 4,
            max_group: 64,
            local_bytes: 32 << 10,
            argument_bytes: 1024,
            cache_bytes: 0,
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

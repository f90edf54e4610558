//! What clfuse is measured against on the same device, written with `ocl` alone.

use crate::Outcome;
use crate::timing::{time, time_briefly};
use clfuse::ocl::core::{self, ArgVal};
use clfuse::ocl::{Buffer, Program};
use clfuse::prelude::*;

pub fn buffer(device: &Device, values: &[f32]) -> Outcome<Buffer<f32>> {
    Ok(Buffer::builder()
        .queue(device.ocl_queue()?.clone())
        .len(values.len())
        .copy_host_slice(values)
        .build()?)
}

/// Microseconds per byte read or written by the driver's copy of a buffer of this size.
pub fn copy_speed(device: &Device, bytes: usize) -> Outcome<f64> {
    let values = crate::data::values(bytes.div_ceil(4), 0);
    let (from, to) = (buffer(device, &values)?, buffer(device, &values)?);
    Ok(time(device, || Ok(from.copy(&to, None, None).enq()?))? / (2 * bytes) as f64)
}

/// The driver's blocking read of this many bytes.
pub fn download(device: &Device, bytes: usize) -> Outcome<f64> {
    let mut values = crate::data::values(bytes.div_ceil(4), 0);
    let memory = buffer(device, &values)?;
    time_briefly(device, || Ok(memory.read(&mut values).enq()?))
}

fn kernel(device: &Device, source: &str) -> Outcome<core::Kernel> {
    let program = Program::builder().src(source).cmplr_opt("-w").build(device.ocl_context()?)?;
    Ok(core::create_kernel(&program, "run")?)
}

fn launch(
    device: &Device,
    kernel: &core::Kernel,
    arguments: &[ArgVal],
    [items, group]: [usize; 2],
) -> Outcome {
    (0..)
        .zip(arguments)
        .try_for_each(|(n, argument)| core::set_kernel_arg(kernel, n, argument.clone()))?;
    let (none, no_event) = (None::<core::Event>, None::<&mut core::Event>);
    // SAFETY: the callers' kernels stay within their buffers.
    Ok(unsafe {
        core::enqueue_kernel(
            device.ocl_queue()?,
            kernel,
            1,
            None,
            &[items, 1, 1],
            Some([group, 1, 1]),
            none,
            no_event,
        )
    }?)
}

/// A launch of an empty kernel that sets the same arguments as the explained one: its pointers, and a
/// struct of its values, which all take four bytes here.
pub fn bare_launch(device: &Device, explanation: &str) -> Outcome<f64> {
    let text = explanation.rsplit("void fused(").next().ok_or("no kernel")?;
    let (pointers, values) = (
        text.split(')').next().unwrap_or_default().matches('*').count(),
        text.matches("= args.").count(),
    );
    let declared: String = (0..pointers).map(|n| format!("__global float *p{n}, ")).collect();
    let kernel = kernel(
        device,
        &format!(
            "typedef struct {{ int v[{values}]; }} s; __kernel void run({declared}s given) {{}}"
        ),
    )?;
    let (memory, given) = (buffer(device, &[0.0; 1024])?, vec![1_i32; values]);
    let mut arguments = vec![ArgVal::mem(&memory); pointers];
    // SAFETY: `given` is that long, and outlives the launches.
    arguments.push(unsafe { ArgVal::from_raw(4 * values, given.as_ptr().cast(), false) });
    let group = if device.is_gpu() { 256 } else { 1 };
    time(device, || launch(device, &kernel, &arguments, [group, group]))
}

/// The least that any call can cost: a bare launch, or with `waits` one that is waited for.
pub fn least_call(device: &Device, waits: bool) -> Outcome<f64> {
    let kernel = kernel(device, "__kernel void run(__global float *p) {}")?;
    let memory = buffer(device, &[0.0])?;
    time_briefly(device, || {
        launch(device, &kernel, &[ArgVal::mem(&memory)], [1, 1])?;
        Ok(if waits { memory.read(&mut [0.0][..]).enq() } else { Ok(()) }?)
    })
}

/// The kernel that one would write first: `statement` for each `i` below `count`, in a grid-stride
/// loop on a GPU. It sees the inputs `a`, `b` and `c`, the output `y`, and `n` and `side`.
pub fn plain(
    device: &Device,
    statement: &str,
    inputs: &[Buffer<f32>; 3],
    [count, n, side, results]: [usize; 4],
) -> Outcome<(f64, Vec<f32>)> {
    let (each, items) = match device.is_gpu() {
        true => (
            "for (int i = get_global_id(0); i < count; i += get_global_size(0))",
            count.min(1 << 20),
        ),
        false => ("const int i = get_global_id(0); if (i < count)", count),
    };
    let inputs_declared =
        "__global const float *a, __global const float *b, __global const float *c";
    let source = format!(
        "__kernel void run({inputs_declared}, __global float *y, int count, int n, int side) {{ {each} {{ {statement} }} }}"
    );
    let (kernel, mut values) = (kernel(device, &source)?, vec![0.0; results]);
    let (output, numbers) =
        (buffer(device, &values)?, [count, n, side].map(|number| number as i32));
    let mut arguments: Vec<_> =
        inputs.iter().chain([&output]).map(|buffer| ArgVal::mem(buffer)).collect();
    arguments.extend(numbers.iter().map(ArgVal::scalar));
    let elapsed =
        time(device, || launch(device, &kernel, &arguments, [items.next_multiple_of(256), 256]))?;
    output.read(&mut values).enq()?;
    Ok((elapsed, values))
}

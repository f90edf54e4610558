//! Users' own kernels, raw `ocl`, and `ndarray`.

use crate::common::*;
use clfuse::ocl;
use clfuse::prelude::*;

#[test]
fn a_users_function_fuses_like_a_builtin() -> Outcome {
    // SAFETY: the bodies only compute with their parameters, and the loop is bounded.
    let (steps, turn) = unsafe {
        let collatz = "int n = 0;\nfor (; x > 1 && n < limit; n++) x = x % 2 ? 3 * x + 1 : x / 2; // $ @ 1.5\nreturn n;";
        (
            ClFunction::<(u64, i32), i32>::new(["x", "limit"], collatz),
            ClFunction::<(Complex32, bool), Complex32>::new(
                ["z", "turns"],
                "return turns ? (float2)(-z.y, z.x) : z;",
            ),
        )
    };
    let counts = steps.call(ramp(11, 1_u64, 1), 18);
    let (got, trace) =
        trace(|| (&counts * 2, turn.call(Complex32::new(1.0, 2.0), counts.gt(6))).eval());
    let (doubled, turned) = got?;
    assert_eq!(
        (trace.launches, doubled.to_vec()?),
        (1, vec![0, 2, 14, 4, 10, 16, 32, 6, 36, 12, 28])
    );
    assert_eq!(
        turned.select(1..3).to_vec()?,
        [Complex32::new(1.0, 2.0), Complex32::new(-2.0, 1.0)]
    );

    // SAFETY: as above.
    let is_odd = unsafe { ClFunction::<(i32,), bool>::new(["n"], "return n & 1;") };
    assert_eq!((is_odd.call(&counts) ^ counts.gt(99)).count().get()?, 4);
    Ok(())
}

#[test]
fn a_body_that_does_not_compile_gives_the_log() -> Outcome {
    // SAFETY: it never runs.
    let broken = unsafe { ClFunction::<(f32,), f32>::new(["x"], "return x + missing_name;") };
    let mut x = vector(&[1.0_f32]);
    assert_error(x.assign(broken.call(&x)), &["could not build", "missing_name"]);
    assert_eq!(x.to_vec()?, [1.0]);
    Ok(())
}

#[test]
fn a_hand_written_kernel_borrows_a_buffer() -> Outcome {
    let mut x = vector(&counting(64));
    let (whole, part, device) = (&x + 0.0, x.select(2..4).expr(), x.device());
    let source = "__kernel void triple(__global float *x) { x[get_global_id(0)] *= 3; }";
    let program = ocl::Program::builder().src(source).build(device.ocl_context()?)?;
    let queue = device.ocl_queue()?;
    let triple = |buffer: &ocl::Buffer<f32>| {
        let mut kernel = ocl::Kernel::builder();
        kernel.program(&program).name("triple").queue(queue.clone()).global_work_size(buffer.len());
        // SAFETY: one item for each element.
        unsafe { kernel.arg(buffer).build()?.enq() }
    };
    // SAFETY: the kernel stays within the array, on the device's queue.
    unsafe { x.with_buffer_mut(triple)?? };
    assert_eq!((x.at(5).get()?, whole.to_vec()?), (15.0, counting(64)));
    drop(whole);
    let later = x.select(2..4).expr();
    // SAFETY: as above.
    unsafe { x.with_buffer_mut(triple)?? };
    assert_eq!((part.to_vec()?, later.to_vec()?), (vec![2.0, 3.0], vec![6.0, 9.0]));

    let mut seen = vec![0.0; 64];
    // SAFETY: the read blocks, and writes nothing to the buffer.
    unsafe { x.with_buffer(|buffer| buffer.read(&mut seen).enq())?? };
    assert_eq!(seen, x.to_vec()?);
    Ok(())
}

#[test]
fn a_queue_and_a_buffer_are_adopted() -> Outcome {
    let best = Device::best()?;
    let (id, shared) = (best.ocl_queue()?.device(), best.ocl_context()?);
    let context = ocl::Context::builder()
        .platform(shared.platform()?.expect("it names one"))
        .devices(id)
        .build()?;
    let queue = ocl::Queue::new(&context, id, None)?;
    let buffer =
        ocl::Buffer::builder().queue(queue.clone()).len(6).copy_host_slice(&counting(6)).build()?;
    let device = Device::from_ocl_queue(&queue)?;
    assert!(
        device == Device::from_ocl_queue(&queue)?
            && best == Device::from_ocl_queue(best.ocl_queue()?)?
    );

    // SAFETY: nothing else uses the buffer while an array over it lives.
    unsafe {
        assert_error(ClVector::<f32>::from_ocl_buffer(&best, &buffer), &["another context"]);
        assert_error(
            ClMatrix::<f32>::from_ocl_buffer(&device, 2, 2, &buffer),
            &["matrix[2x2]", "vector[6]"],
        );
        ClMatrix::<f32>::from_ocl_buffer(&device, 2, 3, &buffer)?.row_mut(1).mul_mut(10.0)?;
    }
    // The pool must not hand the adopted memory out again.
    ClVector::<f32>::zeros_on(&device, 6)?;
    let mut seen = vec![0.0; 6];
    buffer.read(&mut seen).enq()?;
    assert_eq!(seen, [0.0, 1.0, 2.0, 30.0, 40.0, 50.0]);
    Ok(())
}

#[test]
fn ndarray_converts_both_ways_in_any_order() -> Outcome {
    use ndarray::{Array1, Array2, s};
    let host = Array2::from_shape_vec((4, 6), counting(24))?;
    let repeated = host.row(1);
    for view in [
        host.view(),
        host.t(),
        host.slice(s![..;-1, 1..;2]),
        host.slice(s![..0, ..]),
        repeated.broadcast((3, 6)).unwrap(),
    ] {
        let m = ClMatrix::from_ndarray(&view)?;
        assert_eq!(
            (m.to_ndarray()?, Array2::try_from(m.t())?),
            (view.to_owned(), view.t().to_owned())
        );
        assert_eq!((&m * 2.0).to_ndarray()?, &view * 2.0);
    }
    let column = host.slice(s![..;-1, 2]);
    assert_eq!(Array1::try_from(&ClVector::try_from(&column)?)?, column);
    Ok(())
}

//! Lists the devices, and adds up some numbers on each.

use clfuse::prelude::*;

fn main() -> clfuse::Result<()> {
    let best = Device::best()?;
    for device in Device::all()? {
        let mark = if device == best { '*' } else { ' ' };
        let kind = if device.is_gpu() { "GPU" } else { "CPU" };
        let gigabytes = device.memory().limit as f64 / 1e9;
        println!("{mark} {} ({kind}, {gigabytes:.1} GB, f64: {})", device.name(), device.has_f64());
        println!("  {}", device.driver());
        assert_eq!(ramp(100, 1_u32, 1).sum().eval_on(&device)?.get()?, 5050);
    }
    println!("* is the default. Set CLFUSE_DEVICE to gpu, cpu or part of a name to change it.");
    Ok(())
}

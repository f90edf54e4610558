//! The benchmarks.
//!
//! `cargo bench -- [section…] [--only name] [--seed number] [--csv file]`. The default section is
//! `workloads`, and `main` lists the others.

mod axes;
mod baselines;
mod data;
mod filters;
mod first_call;
mod fourier;
mod host;
mod jobs;
mod paired;
mod products;
mod programs;
mod sweep;
mod timing;
mod transfers;
mod workloads;

use clfuse::prelude::*;
use timing::Report;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Outcome {
    let (mut sections, mut only, mut csv, mut seed) = (Vec::new(), None, None, 1);
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--bench" => {}
            "--only" => only = arguments.next(),
            "--seed" => seed = arguments.next().unwrap_or_default().parse()?,
            "--csv" => csv = arguments.next(),
            "--first-call-child" => {
                return first_call::child(&arguments.next().unwrap_or_default());
            }
            _ => sections.push(argument),
        }
    }
    if sections.is_empty() {
        sections.push("workloads".into());
    }
    // Taken first: some OpenCL loaders cut their variables short in place, which hides devices from children.
    let environment: Vec<_> = std::env::vars_os().collect();
    let device = Device::best()?;
    println!("{}; {}", device.name(), device.driver());
    for section in sections {
        let mut report = Report::new(&section, only.clone(), seed);
        match section.as_str() {
            "workloads" => workloads::run(&device, &mut report)?,
            "products" => products::run(&device, &mut report)?,
            "axes" => axes::run(&device, &mut report)?,
            "axes-sweep" => sweep::axes(&device, &mut report)?,
            "filters" => filters::run(&device, &mut report)?,
            "filters-sweep" => sweep::filters(&device, &mut report)?,
            "fourier" => fourier::run(&device, &mut report)?,
            "fourier-lengths" => fourier::lengths(&device, &mut report)?,
            "fourier-sweep" => sweep::fourier(&device, &mut report)?,
            "rows" => sweep::rows(&device, &mut report)?,
            "compositions" => sweep::compositions(&device, &mut report)?,
            "transfers" => transfers::run(&device, &mut report)?,
            "first-call" | "long-expressions" => {
                first_call::run(&section, &device, &environment, &mut report)?
            }
            "programs" => programs::run(&device, &mut report)?,
            "kinds" => jobs::kinds(&device, &mut report)?,
            "middling" => jobs::middling(&device, &mut report)?,
            "fields" => jobs::fields(&device, &mut report)?,
            "more-fields" => jobs::more_fields(&device, &mut report)?,
            "functions" => sweep::functions(&device, &mut report)?,
            "sweep" => sweep::operations(&device, &mut report)?,
            other => return Err(format!("there is no section `{other}`").into()),
        }
        report.print();
        csv.as_deref().map_or(Ok(()), |path| report.append_to(path, &device))?;
        device.release_pool()?;
    }
    Ok(())
}

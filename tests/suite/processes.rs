//! What needs a process of its own: settings, the disk cache, logging and exit.

use crate::common::*;
use clfuse::prelude::*;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> =
    LazyLock::new(|| std::env::vars_os().collect());

/// Runs before any test. Some OpenCL loaders cut their variables short in place, which would hide
/// devices from the children.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static SAVE_ENVIRONMENT: extern "C" fn() = {
    extern "C" fn save() {
        LazyLock::force(&ENVIRONMENT);
    }
    save
};

/// Runs the test `child` below in a new process.
fn start(role: &str, settings: &[(&str, &Path)]) -> Child {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["--exact", "processes::child", "--ignored", "--nocapture"])
        .envs(ENVIRONMENT.iter().cloned())
        .env("CLFUSE_TEST_ROLE", role);
    command
        .envs(settings.iter().copied())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

#[track_caller]
fn output(child: Child) -> String {
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{}: {text}", output.status);
    text
}

#[track_caller]
fn assert_prints(role: &str, settings: &[(&str, &Path)], parts: &[&str]) {
    let text = output(start(role, settings));
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} lacks one of {parts:?}");
}

static BYSTANDER: std::sync::OnceLock<ClVector<f32>> = std::sync::OnceLock::new();

struct Printer;

impl log::Log for Printer {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        let text = record.args().to_string();
        println!("{text}");
        // This thread is still inside its compile, and now waits there for another's launch.
        if let Some(x) = BYSTANDER.get().filter(|_| text.starts_with("compiled")) {
            let launch = std::thread::spawn(move || (x + 1.0).to_vec());
            println!("launched meanwhile: {:?}", launch.join().unwrap());
        }
    }

    fn flush(&self) {}
}

fn print_log() {
    log::set_logger(&Printer).expect("it is the first");
    log::set_max_level(log::LevelFilter::Debug);
}

/// Starts threads that compile, launch and transfer for ever, and lets them run for a while.
fn keep_busy() {
    std::thread::spawn(|| {
        let mut x = full(9, 1.0_f32);
        while x.sum().get().is_ok() {
            x = x.sin();
        }
    });
    std::thread::spawn(|| {
        let mut y = ClVector::<f32>::zeros(1 << 20).unwrap();
        loop {
            (0..100).for_each(|_| y += 1.0);
            y.write_from(&y.to_vec().unwrap()).unwrap();
        }
    });
    let delay = std::env::var("CLFUSE_TEST_DELAY").unwrap().parse().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(delay));
}

#[test]
#[ignore = "the other tests here run it, each with a role"]
fn child() -> Outcome {
    thread_local!(static KEPT: ClVector<f32> = vector(&[1.0; 1000]));
    match std::env::var("CLFUSE_TEST_ROLE").as_deref() {
        Ok("device") => {
            let racers: Vec<_> = (0..8).map(|_| std::thread::spawn(Device::best)).collect();
            let found: Vec<_> = racers.into_iter().map(|racer| racer.join().unwrap()).collect();
            assert!(found.iter().all(|device| *device == found[0]));
            println!(
                "{}",
                found[0]
                    .as_ref()
                    .map_or_else(ToString::to_string, |device| format!("found {device}"))
            );
        }
        Ok("choice") => {
            print_log();
            println!("{:?}", Device::best());
        }
        Ok("small groups") => {
            print_log();
            let m = matrix(70, 3000, &[2.0_f32; 210_000]);
            let shares = (m.t() / m.sum_axis(Axis(0)).as_col()).eval()?.cumsum_axis(Axis(1));
            let got = shares.matmul(m.block(.., ..2)).to_vec()?;
            assert_near("product", &got, &[71.0.into(); 6000], |_| 1e-4);
            println!("right");
        }
        Ok("exit") => {
            let mut x = ClVector::<f32>::zeros(1 << 20)?;
            KEPT.with(|kept| (0..50).for_each(|_| x += kept.at(1).tanh()));
            std::process::exit(0);
        }
        Ok("exit after a large grid") => {
            ramp(1 << 22, 0.0_f32, 1.0).eval()?;
            std::process::exit(0);
        }
        Ok("return while others work") => keep_busy(),
        Ok("exit while others work") => {
            Device::best()?;
            keep_busy();
            std::process::exit(0);
        }
        Ok("exit from a stranger") => {
            // This thread never uses the crate.
            std::thread::spawn(Device::best).join().unwrap()?;
            keep_busy();
            std::process::exit(0);
        }
        Ok("log") => {
            print_log();
            let mut x = vector(&counting(100_000));
            let held = x.select(..2).expr();
            x.select_mut(..2).assign(1.0)?;
            (x.select(1..) / x.sum()).assign_to(x.select_mut(..99_999))?;
            x.select(1..).expr().assign_to(x.select_mut(..99_999))?;
            assert_eq!(held.to_vec()?, [0.0, 1.0]);
            let bystander = (vector(&[0.0_f32]) + 1.0).eval()?;
            BYSTANDER.get_or_init(|| bystander).sqrt().eval()?;
        }
        _ => {
            let (got, trace) = trace(|| (vector(&[1.0_f32, 2.0]) * 3.0).to_vec());
            assert_eq!(got?, [3.0, 6.0]);
            println!("compiles: {}", trace.compiles);
        }
    }
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn no_platform_says_what_to_install() -> Outcome {
    let empty = tempfile::tempdir()?;
    let settings = [("OCL_ICD_VENDORS", empty.path()), ("OCL_ICD_FILENAMES", Path::new(""))];
    assert_prints("device", &settings, &["no OpenCL platform", "pocl-opencl-icd"]);
    Ok(())
}

#[test]
fn settings_choose_the_device_or_list_the_choices() -> Outcome {
    let last = Device::all()?.pop().expect("there is a device");
    let name = last.name().to_uppercase();
    assert_prints("device", &[("CLFUSE_DEVICE", Path::new(&name[1..]))], &["found", last.name()]);
    assert_prints(
        "device",
        &[("CLFUSE_DEVICE", Path::new("abacus"))],
        &["CLFUSE_DEVICE=abacus", last.name()],
    );
    assert_prints(
        "device",
        &[("CLFUSE_KERNELS", Path::new("fpga"))],
        &["CLFUSE_KERNELS=fpga", "gpu, gpu-extended, cpu"],
    );
    let simulated = [("CLFUSE_SIMULATE", Path::new("no-f64,group=0"))];
    assert_prints("device", &simulated, &["CLFUSE_SIMULATE=group=0", "inexact-division"]);
    Ok(())
}

#[test]
fn a_stray_device_type_hides_nothing() {
    assert_prints("device", &[("OCL_DEFAULT_DEVICE_TYPE", Path::new("ACCELERATOR"))], &["found "]);
}

#[test]
fn a_driver_without_its_cache_folder_is_not_called_missing() {
    let text = output(start("device", &[("POCL_CACHE_DIR", Path::new("/dev/null/pocl"))]));
    assert!(text.contains("found ") || text.contains("set POCL_CACHE_DIR"), "{text}");
    assert!(!text.contains("install your"), "{text}");
}

#[test]
fn a_kernel_that_needs_smaller_groups_is_planned_again() {
    let settings = [("CLFUSE_KERNELS", "gpu"), ("CLFUSE_SIMULATE", "kernel-group=24")];
    let parts = ["planning again: a kernel runs in groups of 24", "right"];
    assert_prints("small groups", &settings.map(|(name, value)| (name, Path::new(value))), &parts);
}

#[test]
fn a_new_driver_is_checked_once_and_refused_by_name() -> Outcome {
    use sha2::{Digest, Sha256};
    let (cache, best) = (tempfile::tempdir()?, Device::best()?);
    let settings = [
        ("CLFUSE_CACHE_DIR", cache.path()),
        ("CLFUSE_SIMULATE", Path::new("untested")),
        ("CLFUSE_DEVICE", Path::new(best.name())),
    ];
    assert_prints("choice", &settings, &["checking", "compiled", "Ok("]);
    let again = output(start("choice", &settings));
    assert!(again.contains("Ok(") && !again.contains("checking"), "{again}");

    // A pass is a checksum alone. This makes it a failure, as a faulty driver would leave.
    let is_pass = |entry: &PathBuf| entry.metadata().is_ok_and(|file| file.len() == 32);
    let verdict = entries(cache.path()).into_iter().find(is_pass).ok_or("no verdict")?;
    let (name, fault) = (verdict.file_stem().ok_or("no name")?, "a sum gave 0 for 3");
    let checksum =
        Sha256::new().chain_update(name.as_encoded_bytes()).chain_update(fault).finalize();
    std::fs::write(&verdict, [&checksum[..], fault.as_bytes()].concat())?;
    assert_prints("choice", &settings, &["Err(", "is refused", best.name(), best.driver(), fault]);
    Ok(())
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    let listed =
        |folder: &Path| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    listed(cache).flat_map(|folder| listed(&folder).collect::<Vec<_>>()).collect()
}

#[test]
fn the_disk_cache_survives_races_and_damage() -> Outcome {
    let folder = tempfile::tempdir()?;
    let cache = folder.path().join("made on demand");
    let settings = [("CLFUSE_CACHE_DIR", cache.as_path())];
    // A new driver leaves the entries of its checks first.
    assert_prints("device", &settings, &["found"]);
    let of_checks = if cache.exists() { entries(&cache) } else { vec![] };
    let racers: Vec<_> = (0..8).map(|_| start("compute", &settings)).collect();
    let texts: Vec<_> = racers.into_iter().map(output).collect();
    assert!(texts.iter().any(|text| text.contains("compiles: 1")));
    assert_prints("compute", &settings, &["compiles: 0"]);

    let mut added = entries(&cache);
    added.retain(|entry| !of_checks.contains(entry));
    let [entry] = &added[..] else { panic!("one kernel, one entry") };
    let whole = std::fs::read(entry)?;
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&whole[..whole.len() / 2], &[], &flipped] {
        std::fs::write(entry, damaged)?;
        assert_prints("compute", &settings, &["compiles: 1"]);
    }
    assert_prints("compute", &settings, &["compiles: 0"]);

    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let modes =
            [&cache, entry].map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
        assert_eq!(modes, [0o700, 0o600]);
        std::fs::set_permissions(entry, PermissionsExt::from_mode(0o666))?;
        assert_prints("compute", &settings, &["compiles: 1"]);
    }
    // No folder can be made below a file.
    assert_prints("compute", &[("CLFUSE_CACHE_DIR", &entry.join("below"))], &["compiles: 1"]);
    Ok(())
}

#[test]
fn exit_with_work_in_flight_is_clean() -> Outcome {
    for _ in 0..4 {
        let cache = tempfile::tempdir()?;
        let settings = ["CLFUSE_CACHE_DIR", "POCL_CACHE_DIR"].map(|name| (name, cache.path()));
        assert!(!output(start("exit", &settings)).contains("panicked"));
    }
    Ok(())
}

#[test]
fn exit_is_clean_whatever_other_threads_do() -> Outcome {
    exits_cleanly(&["return while others work", "exit while others work"], cases(4).cases)
}

pub fn exits_cleanly(roles: &[&str], rounds: u32) -> Outcome {
    let mut random = fastrand::Rng::with_seed(1);
    for n in 0..rounds {
        let (cache, delay) = (tempfile::tempdir()?, random.u32(..20 << (n % 8)).to_string());
        let caches = ["CLFUSE_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"];
        let mut settings = caches.map(|name| (name, cache.path())).to_vec();
        settings.push(("CLFUSE_TEST_DELAY", Path::new(&delay)));
        let children: Vec<_> = roles.iter().map(|role| (role, start(role, &settings))).collect();
        for (role, child) in children {
            println!("{role}, after {delay} ms");
            assert!(!output(child).contains("panicked"));
        }
    }
    Ok(())
}

/// The GPU's loops make a large grid of a small array. The second run loads its kernel from disk.
#[test]
fn exit_after_the_first_large_grid_is_clean() -> Outcome {
    let cache = tempfile::tempdir()?;
    for _ in 0..2 {
        let drivers = tempfile::tempdir()?;
        let settings = [
            ("CLFUSE_CACHE_DIR", cache.path()),
            ("POCL_CACHE_DIR", drivers.path()),
            ("CLFUSE_KERNELS", Path::new("gpu")),
        ];
        assert!(!output(start("exit after a large grid", &settings)).contains("panicked"));
    }
    Ok(())
}

#[test]
fn the_log_tells_of_compiles_and_copies_and_a_compile_stalls_no_launch() -> Outcome {
    let cache = tempfile::tempdir()?;
    let parts = [
        "using ",
        "compiled a kernel",
        "copying a vector[2] view",
        "writes a temporary: it is made from many elements",
        "overlaps a partial",
        "launched meanwhile: Ok([2.0])",
    ];
    assert_prints("log", &[("CLFUSE_CACHE_DIR", cache.path())], &parts);
    Ok(())
}

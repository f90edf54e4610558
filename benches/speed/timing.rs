//! Timing calls, and the table of results.

use crate::Outcome;
use clfuse::prelude::*;
use std::io::Write;
use std::time::{Duration, Instant};

/// Microseconds per call: warm, many calls and then one wait, the best of nine such rounds.
pub fn time(device: &Device, call: impl FnMut() -> Outcome) -> Outcome<f64> {
    time_rounds(device, 9, Duration::from_millis(10), call)
}

/// As [`time`], briefly, for sweeps of many cases.
pub fn time_briefly(device: &Device, call: impl FnMut() -> Outcome) -> Outcome<f64> {
    time_rounds(device, 3, Duration::from_millis(3), call)
}

fn time_rounds(
    device: &Device,
    rounds: usize,
    length: Duration,
    mut call: impl FnMut() -> Outcome,
) -> Outcome<f64> {
    let mut round = |calls: u32| -> Outcome<Duration> {
        let started = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        device.finish()?;
        Ok(started.elapsed() / calls)
    };
    round(2)?;
    let calls = length.div_duration_f64(round(2)?).clamp(1.0, 4000.0) as u32;
    let times = (0..rounds).map(|_| round(calls)).collect::<Outcome<Vec<_>>>()?;
    Ok(times.into_iter().min().unwrap_or_default().as_secs_f64() * 1e6)
}

struct Row {
    name: String,
    size: String,
    values: Vec<(&'static str, f64)>,
}

impl Row {
    fn get(&self, column: &str) -> Option<f64> {
        self.values.iter().find(|value| value.0 == column).map(|value| value.1)
    }

    /// The time over the floor, or over a bare launch if that is longer.
    fn excess(&self) -> Option<f64> {
        Some(self.get("clfuse")? / self.get("floor")?.max(self.get("launch").unwrap_or(0.0)))
    }
}

/// Rows of microseconds, by who took them.
pub struct Report {
    section: String,
    only: Option<String>,
    /// For the cases that are drawn at random.
    pub seed: u64,
    rows: Vec<Row>,
}

impl Report {
    pub fn new(section: &str, only: Option<String>, seed: u64) -> Self {
        Self { section: section.into(), only, seed, rows: Vec::new() }
    }

    pub fn wants(&self, name: &str) -> bool {
        self.only.as_ref().is_none_or(|only| only.split(',').any(|part| name.contains(part)))
    }

    pub fn add(&mut self, name: &str, size: impl ToString, values: Vec<(&'static str, f64)>) {
        self.rows.push(Row { name: name.into(), size: size.to_string(), values });
    }

    pub fn sort_worst_first(&mut self) {
        self.rows.sort_by(|a, b| b.excess().unwrap_or(0.0).total_cmp(&a.excess().unwrap_or(0.0)));
    }

    pub fn print(&self) {
        let mut columns = Vec::new();
        for value in self.rows.iter().flat_map(|row| &row.values) {
            if !columns.contains(&value.0) {
                columns.push(value.0);
            }
        }
        let width = self.rows.iter().map(|row| row.name.len()).max().unwrap_or(0).max(16);
        let line = |name: &str, size: &str, cells: Vec<String>| {
            println!(
                "{name:width$} {size:>15}{}",
                cells.iter().map(|cell| format!("{cell:>12}")).collect::<String>()
            );
        };
        println!();
        line(
            &format!("{} (µs)", self.section),
            "size",
            columns.iter().chain(&["over floor"]).map(|name| name.to_string()).collect(),
        );
        for row in &self.rows {
            let cells = columns.iter().map(|column| row.get(column)).chain([row.excess()]);
            line(
                &row.name,
                &row.size,
                cells
                    .map(|cell| cell.map_or_else(String::new, |value| format!("{value:.2}")))
                    .collect(),
            );
        }
    }

    /// Lines of `section,name,size,who,value`, which `benches/report.py` reads.
    pub fn append_to(&self, path: &str, device: &Device) -> Outcome {
        let mut file = std::fs::OpenOptions::new().create(true).append(true).open(path)?;
        writeln!(file, "about,device,,,\"{}; {}\"", device.name(), device.driver())?;
        for row in &self.rows {
            for (who, value) in &row.values {
                writeln!(file, "{},\"{}\",{},{who},{value:.7e}", self.section, row.name, row.size)?;
            }
        }
        Ok(())
    }
}

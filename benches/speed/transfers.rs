//! Uploads and downloads, from and to ordinary host memory.

use crate::data::{check, values};
use crate::timing::{Report, time};
use crate::{Outcome, baselines};
use clfuse::prelude::*;

pub fn run(device: &Device, report: &mut Report) -> Outcome {
    for bytes in [4, 4 << 10, 1 << 20, 3 << 20, 16 << 20, 256 << 20] {
        let (data, mut back) = (values(bytes / 4, 1), vec![0.0; bytes / 4]);
        let (x, raw) = (ClVector::from_slice(&data)?, baselines::buffer(device, &data)?);
        let upload = time(device, || Ok(ClVector::from_slice(&data).map(drop)?))?;
        report.add(
            "upload",
            bytes,
            vec![("clfuse", upload), ("driver", time(device, || Ok(raw.write(&data).enq()?))?)],
        );
        let download = time(device, || Ok(x.read_into(&mut back)?))?;
        check("read_into", &back, &data, 0.0)?;
        report.add(
            "read_into",
            bytes,
            vec![
                ("clfuse", download),
                ("driver", time(device, || Ok(raw.read(&mut back).enq()?))?),
            ],
        );
        report.add("to_vec", bytes, vec![("clfuse", time(device, || Ok(x.to_vec().map(drop)?))?)]);
    }
    Ok(())
}

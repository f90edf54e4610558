//! Where the points of an exchange lie in local memory, so that neighbouring items meet different banks.

use super::levels::{Level, Sharing};

/// The bytes that all banks together deliver at once.
const BANK_BYTES: usize = 128;

/// The pattern of the first items stands for that of all.
const ITEMS_TRIED: usize = 128;

/// Point `p` of a line is at `line * pitch + p + p / block * pad`.
#[derive(Clone, Copy)]
pub(super) struct Padding {
    pub block: usize,
    pub pad: usize,
    pub pitch: usize,
}

impl Padding {
    /// The one with the fewest conflicts, within `slots` of `slot_bytes` each. The level `from` writes runs of
    /// `run` neighbours that begin `block` apart, and `to` reads its butterflies' points.
    pub fn choose(
        sharing: &Sharing,
        [from, to]: [Level; 2],
        [run, block]: [usize; 2],
        [slots, slot_bytes]: [usize; 2],
    ) -> Self {
        let (len, banks, height) = (to.radix * to.count, BANK_BYTES / slot_bytes, sharing.height);
        let places = |level: Level, point: &dyn Fn(usize) -> usize| -> Vec<_> {
            let tasks = 0..(height * level.count).min(ITEMS_TRIED);
            tasks.map(|task| level.place(height, task)).map(|[line, b]| [line, point(b)]).collect()
        };
        let both = [places(from, &|b| b / run * block + b % run), places(to, &|b| b)];
        let turns = |padding: &Self| -> usize {
            let busiest = |together: &[[usize; 2]]| {
                let mut uses = [0; BANK_BYTES / 4];
                for [line, p] in together {
                    uses[(line * padding.pitch + p + p / block * padding.pad) % banks] += 1;
                }
                uses.into_iter().max().unwrap_or(0)
            };
            both.iter().flat_map(|places| places.chunks(banks)).map(busiest).sum()
        };
        // Each line has a spare slot at its end, where a real transform looks for the opposite of point 0.
        let least_pitch = len + usize::from(run == len);
        let pads = 0..if (2..len).contains(&block) { banks } else { 1 };
        let with_pad = |pad: usize| {
            let least = least_pitch + len / block * pad;
            let pitches = least..least + if height > 1 { banks } else { 1 };
            pitches.map(move |pitch| Self { block, pad, pitch })
        };
        // Spare slots cost room for other groups, so an eighth more of them must save an eighth of the turns.
        let fitting = pads
            .flat_map(with_pad)
            .filter(|own| own.pitch == least_pitch || height * own.pitch < slots);
        fitting.min_by_key(|own| turns(own) * own.pitch).expect("the lines fit without padding")
    }
}

//! What the generators of repositories share: choices that follow from a seed, and the files that were made.

use std::collections::BTreeMap;
use std::{env, fmt};

/// Set `TFMESH_TEST_SEEDS` to try more than the default.
pub fn seed_count(default: u64) -> u64 {
    env::var("TFMESH_TEST_SEEDS").map_or(default, |count| count.parse().unwrap())
}

pub trait Seeded: Sized {
    /// Starts as the seed.
    fn state(&mut self) -> &mut u64;

    /// SplitMix64.
    fn below(&mut self, bound: usize) -> usize {
        let state = self.state();
        *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (*state ^ (*state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn one_in(&mut self, count: usize, text: impl FnOnce(&mut Self) -> String) -> String {
        if self.below(count) == 0 { text(self) } else { String::new() }
    }
}

/// Texts by their paths. They are shown in the message of a failure.
#[derive(Clone, Default, PartialEq)]
pub struct Files(pub BTreeMap<String, String>);

impl Files {
    /// An empty text makes no file.
    pub fn add(&mut self, path: &str, text: &str) {
        if !text.is_empty() {
            self.0.insert(path.into(), text.into());
        }
    }
}

impl fmt::Display for Files {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(path, text)| write!(formatter, "--- {path}\n{text}"))
    }
}

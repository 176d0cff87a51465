//! This repository's workflows: running them on a desk under act, and reading what act cannot judge.

pub mod expression;
mod hosted;

use std::fs;

use serde_json::Value;

use crate::workspace_root;

pub use hosted::{FORK, Hosted};

pub fn workflow(name: &str) -> Value {
    serde_norway::from_str(&fs::read_to_string(workspace_root().join(".github/workflows").join(name)).unwrap()).unwrap()
}

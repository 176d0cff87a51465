//! `licenses` prints the licence notices of everything that the binary links. `make licenses` generates the text.

use std::process::ExitCode;

use anyhow::Result;

use crate::output::{self, stamp};

const NOTICE: &str = include_str!("../../licenses.txt");

pub fn run() -> Result<ExitCode> {
    output::print(&format!("tfmesh {}\n\n{NOTICE}", stamp::version()), false).map(|()| ExitCode::SUCCESS)
}

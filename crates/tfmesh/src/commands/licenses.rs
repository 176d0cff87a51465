//! `licenses`: the notice of all that the binary links. `make licenses` writes it.

use std::process::ExitCode;

use anyhow::Result;

use crate::{report, stamp};

const NOTICE: &str = include_str!("../../licenses.txt");

pub fn run() -> Result<ExitCode> {
    report::print(&format!("tfmesh {}\n\n{NOTICE}", stamp::version()), false).map(|()| ExitCode::SUCCESS)
}

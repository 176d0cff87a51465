//! Runs the tests of the commit that is released.

use anyhow::Result;
use serde_json::json;

use crate::build::{Checkout, Rust};
use crate::cli::Flags;
use crate::output::{Outcome, progress};
use crate::system::process;

pub async fn command(version: &str, flags: &Flags) -> Result<Outcome> {
    let (_, checkout) = super::build::check_out(&flags.request(version)?).await?;
    run(&Rust::find(&checkout.folder)?, &checkout, flags.skip_tests)?;
    let verdict = if flags.skip_tests { "were skipped" } else { "passed" };
    let json = json!({ "commit": checkout.commit, "skipped": flags.skip_tests });
    Ok(Outcome::success(format!("the tests of {} {verdict}", checkout.commit), json))
}

pub fn run(rust: &Rust, checkout: &Checkout, skip: bool) -> Result<()> {
    if skip {
        progress::step("test: skipped, as --skip-tests asks");
        return Ok(());
    }
    progress::step(format!("test {}", checkout.commit));
    process::show(rust.cargo(&rust.own_cargo(), &["test"], checkout)?, "`cargo test`")?;
    checkout.reset()
}

//! Runs the tests of the commit that is released.

use anyhow::Result;
use serde_json::json;

use crate::build::{Checkout, Rust, run_tests};
use crate::cli::Flags;
use crate::output::{Outcome, progress};
use crate::plan::Plan;

pub async fn command(version: &str, flags: &Flags) -> Result<Outcome> {
    let (plan, checkout) = super::build::check_out(&flags.request(version)?).await?;
    run(&plan, &Rust::find(&checkout.folder)?, &checkout, flags.skip_tests)?;
    let verdict = if flags.skip_tests { "were skipped" } else { "passed" };
    let json = json!({ "commit": checkout.commit, "skipped": flags.skip_tests });
    Ok(Outcome::success(format!("the tests of {} {verdict}", checkout.commit), json))
}

pub fn run(plan: &Plan, rust: &Rust, checkout: &Checkout, skip: bool) -> Result<()> {
    if skip {
        progress::step("test: skipped, because --skip-tests was given");
        return Ok(());
    }
    progress::step(format!("test {}", checkout.commit));
    run_tests(rust, plan.project()?, &checkout.commit)
}

//! A whole release, in order.

use anyhow::Result;
use signed_sums::SigningKey;

use super::notarize::Notary;
use super::{build, notarize, package, sign, test, upload};
use crate::build::{Checkout, CrossCompiler};
use crate::cli::Flags;
use crate::github::{Draft, GitHub};
use crate::output::{Outcome, progress};
use crate::plan::Plan;
use crate::signing::{Trust, key};
use crate::system::Faults;
use crate::verify;

pub async fn command(version: &str, flags: &Flags) -> Result<Outcome> {
    let plan = flags.plan(version)?;
    let Ready { github, draft, trust, key, checkout, compiler, notary } = validate(&plan, flags).await?;

    test::run(&compiler.rust, &checkout, flags.skip_tests)?;
    build::run(&plan, &compiler, &checkout)?;
    // Apple's signature changes the bytes, so it comes before the zips and the sums.
    notarize::run(&plan, notary.as_ref())?;
    package::run(&plan)?;
    sign::run(&plan, &key, &trust)?;
    upload::run(&plan, &github, &draft, &trust).await?;

    let report = verify::draft(&plan, &github, &draft, &trust).await;
    if !report.as_ref().is_ok_and(verify::Report::is_ok) {
        upload::withdraw_signature(&plan, &github, &draft).await;
    }
    report?.into_outcome()
}

/// All that the steps need.
struct Ready {
    github: GitHub,
    draft: Draft,
    trust: Trust,
    key: SigningKey,
    checkout: Checkout,
    compiler: CrossCompiler,
    notary: Option<Notary>,
}

/// Names everything that is missing at once, before the slow part.
async fn validate(plan: &Plan, flags: &Flags) -> Result<Ready> {
    progress::step(format!("validate {} of {}", plan.tag, plan.repository));
    let (project, mut faults) = (&plan.project, Faults::default());

    let github = faults.keep(GitHub::new(&plan.repository));
    let draft = match &github {
        Some(github) => faults.keep(Draft::find(github, plan).await),
        None => None,
    };
    let trust = faults.keep(Trust::load(project, &flags.trust()));
    let key = trust.as_ref().and_then(|trust| faults.keep(key::unlock(trust)));
    let checkout = draft
        .as_ref()
        .and_then(|draft| faults.keep(Checkout::new(&project.root, &draft.commit, &project.work_folder())));
    let pinned_in = checkout.as_ref().map_or(&project.root, |checkout| &checkout.folder);
    let compiler = faults.keep(CrossCompiler::find(&project.root, pinned_in));
    let notary = faults.keep(Notary::find(plan));

    let ready = || {
        Some(Ready {
            github: github?,
            draft: draft?,
            trust: trust?,
            key: key?,
            checkout: checkout?,
            compiler: compiler?,
            notary: notary?,
        })
    };
    let ready = faults.finish(ready())?;
    progress::note(format!("the draft targets {}", ready.draft.commit));
    progress::note(&ready.trust.identity);
    Ok(ready)
}

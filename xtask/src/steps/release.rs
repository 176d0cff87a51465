//! A whole release, in order.

use anyhow::Result;

use super::notarize::Notary;
use super::remote::Drafted;
use super::review::Review;
use super::{build, notarize, package, rules, sign, smoke, test, upload};
use crate::build::{Checkout, CrossCompiler};
use crate::cli::Flags;
use crate::output::{Outcome, WrongUsage, progress};
use crate::plan::{Plan, Request};
use crate::signing::{Signer, Trust};
use crate::system::Faults;

pub async fn command(version: &str, flags: &Flags) -> Result<Outcome> {
    let Ready { drafted, trust, signer, checkout, compiler, notary } =
        validate(&flags.request(version)?, flags).await?;
    let Drafted { remote, draft, plan } = drafted;
    let github = &remote.github;

    test::run(&plan, &compiler.rust, &checkout, flags.skip_tests)?;
    build::run(&plan, &compiler, &checkout)?;
    // Apple's signature changes the bytes, so notarizing comes before the smoke test and packaging.
    notarize::run(&plan, notary.as_ref())?;
    let trials = smoke::run(&plan, flags)?;
    package::run(&plan)?;
    sign::run(&plan, &signer, &trust)?;
    upload::run(&plan, github, &draft, &trust).await?;

    progress::step("verify");
    let verified = async {
        // The upload may have marked the draft as a pre-release.
        let release = draft.check_unchanged(github, &plan).await?;
        let mut review = Review::of(&remote, &plan, &trust, &release, Ok(draft.commit.clone()), flags).await?;
        review.report.faults.extend(draft.check_unchanged(github, &plan).await.err().map(|error| format!("{error:#}")));
        anyhow::Ok(review.into_report(&plan, flags).0)
    };
    let report = verified.await;
    if !report.as_ref().is_ok_and(|report| report.is_ok()) {
        upload::withdraw_signature(&plan, github, &draft).await;
    }
    let mut report = report?;
    match trials {
        Some(trials) => report.add_trials(&trials),
        None => report.add_not_run("--skip-smoke was given"),
    }
    if flags.skip_tests {
        report.not_checked.push("that the tests pass, because --skip-tests was given".into());
    }
    report.into_outcome()
}

/// All that the steps need.
struct Ready {
    drafted: Drafted,
    trust: Trust,
    signer: Signer,
    checkout: Checkout,
    compiler: CrossCompiler,
    notary: Option<Notary>,
}

/// Reports everything that is missing in one error, before the slow steps start.
async fn validate(request: &Request, flags: &Flags) -> Result<Ready> {
    progress::step(format!("validate {} of {}", request.tag, request.repository));
    let (project, mut faults) = (request.project()?, Faults::default());

    let drafted = match Drafted::find(request).await {
        Err(error) if error.is::<WrongUsage>() => return Err(error),
        other => faults.keep(other),
    };
    if let Some(Drafted { remote, draft, .. }) = &drafted {
        faults.keep(rules::check(remote, &draft.commit).await);
    }
    // Without a draft, the working tree is the best guess at what else will be needed.
    let plan = drafted.as_ref().map(|drafted| drafted.plan.clone()).or_else(|| Plan::of_working_tree(request).ok());
    let trust = faults.keep(Trust::for_release(plan.as_deref().unwrap_or(request), &flags.trust));
    let signer = trust.as_ref().and_then(|trust| faults.keep(Signer::find(&flags.signer, trust)));
    let checkout = drafted
        .as_ref()
        .and_then(|drafted| faults.keep(Checkout::new(&project.root, &drafted.draft.commit, &project.work_folder())));
    let pinned_in = checkout.as_ref().map_or(&project.root, |checkout| &checkout.folder);
    let compiler = faults.keep(CrossCompiler::find(&project.root, pinned_in));
    let notary = plan.and_then(|plan| faults.keep(Notary::find(&plan)));

    let ready = || {
        Some(Ready {
            drafted: drafted?,
            trust: trust?,
            signer: signer?,
            checkout: checkout?,
            compiler: compiler?,
            notary: notary?,
        })
    };
    let ready = faults.finish(ready())?;
    progress::note(format!("the draft targets {}", ready.drafted.draft.commit));
    progress::note(&ready.trust.identity);
    Ok(ready)
}

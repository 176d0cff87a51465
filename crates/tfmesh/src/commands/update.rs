//! `plan` and `apply`.

use std::io;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use super::LOCK_FILE_NOTE;
use super::listing::Listing;
use crate::decision::{Action, Decision, Movable};
use crate::edit::{Batch, Edit};
use crate::lookup::Answers;
use crate::options::Options;
use crate::pin::{Pin, Target};
use crate::policy::Policies;
use crate::report;
use crate::scan::{self, Scan};
use crate::usage::WrongUsage;

pub fn plan(options: &Options<'_>) -> Result<ExitCode> {
    let (scan, is_check) = (Scan::run(options)?, options.switch("check")?);
    let listing = Listing::new(decide(&scan, options)?, &scan.errors);
    let is_due = is_check && listing.changes().next().is_some();
    if options.switch("json")? {
        report::json(&listing.json(!is_due, false))?;
    } else {
        listing.print(options)?;
    }
    if is_due {
        report::note("Updates are due: run `tfmesh apply`.");
    }
    Ok(if listing.report_errors() || is_due { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

pub fn apply(options: &Options<'_>) -> Result<ExitCode> {
    let (scan, as_json, is_approved) = (Scan::run(options)?, options.switch("json")?, options.switch("auto-approve")?);
    let listing = Listing::new(decide(&scan, options)?, &scan.errors);
    let edits: Vec<Edit<'_>> =
        listing.changes().map(|(pin, to)| Edit::version(pin, &to.to_string())).collect::<Result<_>>()?;
    if !as_json {
        listing.print(options)?;
    }
    let has_failures = listing.report_errors();
    if !edits.is_empty() && !is_approved {
        if as_json {
            report::note(&listing.text(false, false));
        }
        ask()?;
    }
    Batch::new(&edits).context("nothing was changed")?.write(&options.folder()?)?;

    if as_json {
        report::json(&listing.json(true, true))?;
    } else if !edits.is_empty() {
        let mut text = format!(
            "\nApply complete: {} upgraded, {} downgraded\n",
            listing.count(Action::Upgrade),
            listing.count(Action::Downgrade)
        );
        if edits.iter().any(|edit| edit.pin.target == Target::Provider) {
            text += &format!("{LOCK_FILE_NOTE}\n");
        }
        report::print(&text, false)?;
    }
    Ok(if has_failures { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn ask() -> Result<()> {
    report::note("\nMake these changes? Only `yes` does.");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    ensure!(answer.trim().eq_ignore_ascii_case("yes"), "nothing was changed; answer `yes`, or pass --auto-approve");
    Ok(())
}

fn decide<'a>(scan: &'a Scan, options: &Options<'_>) -> Result<Vec<(&'a Pin, Decision)>> {
    let policies = Policies::new(options)?;
    let selected = targeted(scan, options)?.into_iter().filter(|pin| policies.selects(pin));
    let pins: Vec<_> = selected.map(|pin| (pin, Movable::of(pin, policies.of(pin)))).collect();
    let is_unmatched = pins.is_empty() && !scan.pins.is_empty() && scan.errors.is_empty();
    ensure!(!is_unmatched, "no pin has a source that --source matches; `tfmesh plan --json` lists each pin's source");
    let movable: Vec<&Pin> = pins.iter().filter(|(_, movable)| movable.is_ok()).map(|(pin, _)| *pin).collect();
    let answers = Answers::ask(&movable, options)?;
    let mut answers = answers.iter();
    let decide = |(pin, movable): (&'a Pin, Result<Movable, String>)| {
        let decision = match movable {
            Err(reason) => Decision::LeftAlone(reason),
            Ok(movable) => match answers.next().context("no answer")? {
                Ok(published) => movable.decide(pin, published, policies.of(pin)),
                Err(cause) => Decision::Failed(cause.clone()),
            },
        };
        Ok((pin, decision))
    };
    pins.into_iter().map(decide).collect()
}

fn targeted<'a>(scan: &'a Scan, options: &Options<'_>) -> Result<Vec<&'a Pin>> {
    let mut targets = Vec::new();
    for words in options.targets() {
        let (target, name) = match (words.first().and_then(|word| Target::named(word)), words.get(1).copied()) {
            (Some(target), name) if target.has_names() => (target, name),
            // The original tfmesh needs two words, as in `--target terraform terraform`.
            (Some(target), name) if name.is_none_or(|name| Target::named(name) == Some(target)) => (target, None),
            _ => bail!(WrongUsage("each --target takes one of terraform, provider NAME, module NAME or engine".into())),
        };
        // An unreadable file may hold it, and is reported in its own right.
        if scan.errors.is_empty() {
            scan::named(&scan.pins, target, name)?;
        }
        targets.push((target, name));
    }
    let is_targeted = |pin: &&Pin| {
        targets.is_empty()
            || targets.iter().any(|(target, name)| pin.target == *target && name.is_none_or(|name| pin.name == name))
    };
    Ok(scan.pins.iter().filter(is_targeted).collect())
}

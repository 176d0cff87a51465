//! `plan` and `apply`.

use std::io;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use super::LOCK_FILE_NOTE;
use super::listing::Listing;
use crate::decision::{self, Action, Limits};
use crate::edit::{Batch, Edit};
use crate::options::Options;
use crate::pin::{Pin, Target};
use crate::policy::Policies;
use crate::report;
use crate::scan::{self, Scan};
use crate::usage::WrongUsage;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Text,
    Json,
    Markdown,
}

impl Format {
    fn of(options: &Options<'_>) -> Result<Self> {
        match (options.switch("json")?, options.switch("markdown")?) {
            (true, true) => bail!(WrongUsage("--markdown and --json cannot be used together; choose one".into())),
            (true, false) => Ok(Self::Json),
            (false, true) => Ok(Self::Markdown),
            (false, false) => Ok(Self::Text),
        }
    }
}

pub fn plan(options: &Options<'_>) -> Result<ExitCode> {
    let (format, is_check, scan) = (Format::of(options)?, options.switch("check")?, Scan::run(options)?);
    let listing = decide(&scan, options)?;
    let is_due = is_check && listing.changes().next().is_some();
    match format {
        Format::Text => listing.print(options)?,
        Format::Json => report::json(&listing.json(!is_due, false))?,
        Format::Markdown => report::print(&listing.markdown(), false)?,
    }
    if is_due {
        report::note("Updates are due: run `tfmesh apply`.");
    }
    Ok(if listing.report_errors() || is_due { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

pub fn apply(options: &Options<'_>) -> Result<ExitCode> {
    let (format, is_approved, scan) = (Format::of(options)?, options.switch("auto-approve")?, Scan::run(options)?);
    let listing = decide(&scan, options)?;
    let edits: Vec<Edit<'_>> = listing.edits().map(|(pin, to)| Edit::version(pin, to)).collect::<Result<_>>()?;
    if format == Format::Text {
        listing.print(options)?;
    }
    let has_failures = listing.report_errors();
    if !edits.is_empty() && !is_approved {
        if format != Format::Text {
            report::note(&listing.text(false, false));
        }
        ask()?;
    }
    Batch::new(&edits).context("nothing was changed")?.write(&options.folder()?)?;

    if format == Format::Json {
        report::json(&listing.json(true, true))?;
    } else if format == Format::Markdown {
        report::print(&listing.markdown(), false)?;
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

fn decide<'a>(scan: &'a Scan, options: &Options<'_>) -> Result<Listing<'a>> {
    let (policies, is_targeted) = (Policies::new(options)?, targets(scan, options)?);
    let is_selected = Vec::from_iter(scan.pins.iter().map(|pin| is_targeted(pin) && policies.selects(pin)));
    let is_unmatched = !is_selected.contains(&true) && !scan.pins.is_empty() && scan.errors.is_empty();
    ensure!(!is_unmatched, "no pin has a source that --source matches; `tfmesh plan --json` lists each pin's source");
    let decisions = decision::decide(&scan.pins, &is_selected, &policies, &Limits::default(), options)?;
    Ok(Listing::new(decisions, &scan.errors, policies.judges_ranges()))
}

/// Tells whether `--target` lets a pin in.
fn targets(scan: &Scan, options: &Options<'_>) -> Result<impl Fn(&Pin) -> bool> {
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
    Ok(move |pin: &Pin| {
        targets.is_empty()
            || targets.iter().any(|(target, name)| pin.target == *target && name.is_none_or(|name| pin.name == name))
    })
}

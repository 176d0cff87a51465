//! `plan` and `apply`.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use super::LOCK_FILE_NOTE;
use super::listing::Listing;
use crate::decision::{self, Action, Limits};
use crate::edit::Batch;
use crate::lock::{Moves, Outcomes, ProviderMove, with_locks};
use crate::options::Options;
use crate::pin::{Pin, Target};
use crate::policy::Policies;
use crate::report;
use crate::scan::{self, Folders, Scan};
use crate::staging::Staging;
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
    let (format, is_check) = (Format::of(options)?, options.switch("check")?);
    let scan = Scan::run(options)?;
    let listing = decide_with_locks(&scan, options, false)?;
    let is_due =
        is_check && (listing.changes().next().is_some() || listing.stale_locks() > 0 || listing.needs_init_upgrade());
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
    let listing = decide_with_locks(&scan, options, true)?;
    let edits = listing.edits()?;
    let has_changes = !edits.is_empty() || listing.stale_locks() > 0;
    if format == Format::Text {
        listing.print(options)?;
    }
    let has_failures = listing.report_errors();
    if has_changes && !is_approved {
        if format != Format::Text {
            listing.text(false, false).lines().for_each(report::note);
        }
        ask()?;
    }
    let batch = Batch::new(&edits).context("nothing was changed")?;
    let mut staging = Staging::new(&scan.folder, &scan.leftovers)?;
    batch.stage(&mut staging)?;
    listing.locks.iter().try_for_each(|locks| locks.stage(&mut staging))?;
    staging.commit()?;

    if format == Format::Json {
        report::json(&listing.json(true, true))?;
    } else if format == Format::Markdown {
        report::print(&listing.markdown(), false)?;
    } else if has_changes {
        let mut text = format!(
            "\nApply complete: {} upgraded, {} downgraded\n",
            listing.count(Action::Upgrade),
            listing.count(Action::Downgrade)
        );
        match &listing.locks {
            Some(locks) if !locks.is_empty() => text += &format!("{}\n", locks.summary("updated")),
            None if listing.needs_init_upgrade() => text += &format!("{LOCK_FILE_NOTE}\n"),
            _ => {}
        }
        report::print(&text, false)?;
    }
    Ok(if has_failures { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn ask() -> Result<()> {
    report::note("");
    report::note("Make these changes? Type `yes` to confirm. Any other answer changes nothing.");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    ensure!(answer.trim().eq_ignore_ascii_case("yes"), "nothing was changed; answer `yes`, or pass --auto-approve");
    Ok(())
}

/// If a lock file fails, the pins in its folder must stay. That can change the plans of other folders, so this decides
/// again until no further folder is held back.
fn decide_with_locks<'a>(scan: &'a Scan, options: &Options<'_>, will_write: bool) -> Result<Listing<'a>> {
    if !options.switch_or("lock", options.config.settings.lock)? {
        return decide(scan, &Limits::default(), options);
    }
    with_locks(Folders::of(options)?.folders, options, will_write, |locks| {
        let (mut limits, mut outcomes) = (locks.limits(), Outcomes::default());
        loop {
            let mut listing = decide(scan, &limits, options)?;
            outcomes = locks.judge(moves_of(&listing)?, &outcomes);
            let held = outcomes.held();
            if held.len() == limits.held.len() {
                listing.locks = Some(outcomes);
                return Ok(listing);
            }
            limits.held = held;
        }
    })
}

fn moves_of(listing: &Listing<'_>) -> Result<Moves> {
    let providers = listing.provider_moves().map(|(pin, version)| {
        let folders = pin.units.iter().map(PathBuf::as_path).chain([pin.file.folder()]);
        ProviderMove {
            source: pin.source.clone().unwrap_or_else(|| pin.name.clone()),
            folders: folders.filter_map(|folder| Path::new(".").join(folder).canonicalize().ok()).collect(),
            version: version.clone(),
        }
    });
    Ok(Moves { files: Batch::new(&listing.edits()?)?.new_bytes()?, providers: providers.collect() })
}

fn decide<'a>(scan: &'a Scan, limits: &Limits, options: &Options<'_>) -> Result<Listing<'a>> {
    let (policies, is_targeted) = (Policies::new(options)?, targets(scan, options)?);
    let is_selected = Vec::from_iter(scan.pins.iter().map(|pin| is_targeted(pin) && policies.selects(pin)));
    let is_unmatched = !is_selected.contains(&true) && !scan.pins.is_empty() && scan.errors.is_empty();
    ensure!(!is_unmatched, "no pin has a source that --source matches; `tfmesh plan --json` lists each pin's source");
    let decisions = decision::decide(scan, &is_selected, &policies, limits, options)?;
    Ok(Listing::new(decisions, &scan.errors))
}

/// Returns a function that tells whether `--target` selects a pin.
fn targets(scan: &Scan, options: &Options<'_>) -> Result<impl Fn(&Pin) -> bool> {
    let mut targets = Vec::new();
    for words in options.targets() {
        let (target, name) = match (words.first().and_then(|word| Target::named(word)), words.get(1).copied()) {
            (Some(target), name) if target.has_names() => (target, name),
            // The original tfmesh needs two words, as in `--target terraform terraform`.
            (Some(target), name) if name.is_none_or(|name| Target::named(name) == Some(target)) => (target, None),
            _ => bail!(WrongUsage("each --target takes one of terraform, provider NAME, module NAME or engine".into())),
        };
        // The target may be in a file that could not be read. That file is already reported as an error.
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

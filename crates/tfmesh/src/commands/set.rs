//! `set` gives every pin of one name or source the same value. If any of those pins cannot take it, none is changed.

use std::collections::{BTreeSet, HashSet};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::json;
use tf_versions::{Constraint, Tool, Version};

use crate::output::{self, escape};
use crate::pin::{Pin, Spelled, Target, Written};
use crate::remote::{Answer, Remote};
use crate::report::LOCK_FILE_NOTE;
use crate::settings::{FILE_NAME, Policy, Set, SetAttribute};
use crate::workspace::{self, Workspace};
use crate::write::{Batch, Edit, Staging};

pub fn run(settings: &Set) -> Result<ExitCode> {
    let is_version = settings.attribute == SetAttribute::Version;
    let workspace = Workspace::open(&settings.selection)?;
    let roots = (is_version && !settings.is_forced).then(|| workspace.roots());
    let all = workspace.pins(roots.as_ref()).whole()?;
    let mut pins = match &settings.pins {
        Some(name) => workspace::named(&all, name)?,
        None => all.iter().filter(|pin| settings.policies.selects(pin)).collect(),
    };
    ensure!(
        !pins.is_empty(),
        "no pin has a source that the pattern matches; `tfmesh plan --json` lists each pin's source"
    );
    if pins.iter().any(|pin| pin.version_text().is_some()) {
        // A version file that cannot be read may hold a version too.
        pins.retain(|pin| pin.version_text().is_some() || pin.is_version_file);
    }
    let attribute = settings.attribute.name();
    if is_version {
        pins = with_those_that_share(of_one_tool(pins, settings.selection.tool)?, &all);
    } else {
        pins = without_version_files(pins, &settings.value)?;
    }
    let values = match settings.attribute {
        _ if settings.is_forced => vec![settings.value.clone(); pins.len()],
        SetAttribute::Version => checked_versions(&pins, settings)?,
        SetAttribute::Constraint => {
            let checked = |pin: &&Pin| checked_constraint(pin, &settings.value).with_context(|| refusal(pin));
            pins.iter().map(checked).collect::<Result<_>>()?
        }
    };

    let mut edits = Vec::new();
    let mut changes = Vec::new();
    let mut lines = Vec::new();
    for (pin, new) in pins.iter().zip(&values) {
        let is_plain = pin.comment.constraint(pin.rules()).is_ok();
        let constraint = pin.comment.candidate.as_ref().filter(|_| is_plain).map(|comment| comment.text.as_str());
        let old = if is_version { pin.version_text() } else { constraint }.unwrap_or_default();
        let edit = if is_version { Edit::version(pin, new) } else { Edit::constraint(pin, new) };
        let edit = edit.with_context(|| refusal(pin))?;
        let file = pin.file.path.display().to_string();
        let verb = if settings.is_dry_run { "would change" } else { "changed" };
        if old == new {
            lines.push(format!("{file}: the {attribute} of {} is {new:?} already", pin.title()));
        } else {
            lines.push(format!("{file}: {verb} the {attribute} of {} from {old:?} to {new:?}", pin.title()));
            changes.push(json!({ "file": file, "attribute": attribute, "from": old, "to": new }));
            edits.push(edit);
        }
    }
    let batch = Batch::new(&edits)?;
    if !settings.is_dry_run {
        let mut staging = Staging::new(&settings.selection.folder, workspace.leftovers())?;
        batch.stage(&mut staging)?;
        staging.commit()?;
        if is_version && edits.iter().any(|edit| edit.pin.target == Target::Provider) {
            lines.push(LOCK_FILE_NOTE.into());
        }
    }
    match settings.as_json {
        true => output::json(&json!({ "ok": true, "applied": !settings.is_dry_run, "changes": changes }))?,
        false => output::print(&String::from_iter(lines.iter().map(|line| escape::line(line) + "\n")), false)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Other version managers may misread a comment in a version file. So `set` writes none there, and only removes one.
fn without_version_files<'a>(pins: Vec<&'a Pin>, constraint: &str) -> Result<Vec<&'a Pin>> {
    // A version file that cannot be read is refused later, with its own fault.
    let (files, others): (Vec<_>, Vec<_>) =
        pins.into_iter().partition(|pin| pin.is_version_file && pin.version_text().is_some() && !constraint.is_empty());
    if files.is_empty() {
        return Ok(others);
    }
    let paths = BTreeSet::from_iter(files.iter().map(|pin| pin.file.path.display().to_string()));
    let advice = format!(
        "tfmesh writes no constraint in {}, because other version managers may misread a comment. To limit a version \
         file, add a [[rule]] to {FILE_NAME} with source = \"terraform\" and constraint = {constraint:?}",
        Vec::from_iter(paths).join(", ")
    );
    ensure!(!others.is_empty(), "nothing was changed: {advice}");
    output::note(&format!("note: {advice}"));
    Ok(others)
}

/// Keeps only one tool's pins. If some files are only for Terraform and others only for OpenTofu, `--tool` must choose.
fn of_one_tool(mut pins: Vec<&Pin>, chosen: Option<Tool>) -> Result<Vec<&Pin>> {
    let has = |tool| pins.iter().any(|pin| pin.target == Target::Terraform && pin.tool == Some(tool));
    if Tool::BOTH.into_iter().all(has) {
        match chosen {
            Some(chosen) => pins.retain(|pin| pin.tool.is_none_or(|tool| tool == chosen)),
            // A version file that cannot be read stands for both tools. It is refused later, with its own fault.
            None => ensure!(
                pins.iter().any(|pin| pin.is_version_file && pin.version_text().is_none()),
                "the files pin both Terraform and OpenTofu; choose one with --tool"
            ),
        }
    }
    Ok(pins)
}

/// Adds the pins that share a written version with one of `pins`. Editing a local changes every pin that uses the
/// local, so the value must suit each of them.
fn with_those_that_share<'a>(pins: Vec<&'a Pin>, all: &'a [Pin]) -> Vec<&'a Pin> {
    let place = |pin: &'a Pin| match &pin.written {
        Written::Text { span, .. } => Ok((&pin.file.path, span)),
        _ => Err(std::ptr::from_ref(pin)),
    };
    let places: HashSet<_> = pins.into_iter().map(place).collect();
    all.iter().filter(|pin| places.contains(&place(pin))).collect()
}

fn refusal(pin: &Pin) -> String {
    format!("nothing was changed, because tfmesh cannot set {} in {}", pin.title(), pin.file.path.display())
}

fn checked_versions(pins: &[&Pin], settings: &Set) -> Result<Vec<String>> {
    let allowed = |pin| allowed_version(pin, &settings.value, &settings.policies.of(pin)).with_context(|| refusal(pin));
    let wanted = pins.iter().copied().map(allowed);
    let wanted: Vec<Spelled> = wanted.collect::<Result<_>>()?;
    let published = |wanted: &Spelled, answer: Answer| {
        let choices = answer.map_err(|cause| anyhow!("{cause}"))?.choices(Some(wanted));
        let newest = choices.first().map_or("none".into(), ToString::to_string);
        let is_as_typed = |choice: &&Spelled| choice.version.as_str() == wanted.version.as_str();
        let found = choices.iter().find(is_as_typed).or_else(|| choices.iter().find(|choice| *choice == wanted));
        found.map(ToString::to_string).with_context(|| {
            format!("{wanted} is not published; the newest version is {newest}. Pass --force to set {wanted} anyway")
        })
    };
    let answers = Remote::new(&settings.network).published_for(pins);
    let each = pins.iter().zip(&wanted).zip(answers);
    each.map(|((pin, wanted), answer)| published(wanted, answer).with_context(|| refusal(pin))).collect()
}

/// Makes the checks that need no network.
fn allowed_version(pin: &Pin, value: &str, policy: &Policy<'_>) -> Result<Spelled> {
    let current = pin
        .version()
        .map_err(|reason| anyhow!("{reason}. If the value is plain text, pass --force to replace it anyway"))?;
    // If the value is a whole tag such as `network/v1.2.0`, its prefix replaces the pin's.
    let is_ref = matches!(pin.written, Written::Text { is_ref: true, .. });
    let tag = Spelled::tag(value).filter(|tag| is_ref && !tag.prefix.is_empty());
    let version: Version = match &tag {
        Some(tag) => tag.version.clone(),
        None => value.strip_prefix(&current.prefix).unwrap_or(value).parse().with_context(|| format!("{value:?}"))?,
    };
    let current = tag.filter(|tag| tag.decoded().prefix != current.decoded().prefix).unwrap_or(current);
    if version.is_prerelease() {
        if let Some(origin) = policy.prereleases_excluded_by {
            bail!("{value} is a prerelease, and {origin} is set; pass --exclude-prerelease=false to allow it");
        }
        ensure!(pin.target != Target::Terraform, "required_version cannot name a prerelease");
    }
    if !policy.ignore_constraints
        && let Some(constraint) = pin.comment.constraint(pin.rules()).map_err(|unclear| anyhow!(unclear))?
    {
        ensure!(
            constraint.allows(&version),
            "{value} is outside `{constraint}`, the pin's constraint comment; change the comment, or pass \
             --ignore-constraints"
        );
    }
    for rule in policy.rule_constraints(pin).map_err(anyhow::Error::msg)? {
        ensure!(
            rule.constraint.allows(&version),
            "{value} is outside `{}`, the constraint of the rule at {}; change the rule, or pass --force",
            rule.text,
            rule.place
        );
    }
    Ok(current.with(&version))
}

fn checked_constraint(pin: &Pin, value: &str) -> Result<String> {
    if value.is_empty() {
        return Ok(String::new());
    }
    let constraint = Constraint::parse(value, pin.rules()).with_context(|| format!("{value:?}"))?;
    if let Some(current) = pin.version().ok().filter(|current| !constraint.allows(&current.version)) {
        output::note(&format!(
            "note: {} is at {current}, which `{value}` does not allow; run `tfmesh apply` to move the pin",
            pin.title()
        ));
    }
    // Add `=`, because a bare version in a comment could be read as a remark.
    Ok(if value.starts_with(['=', '!', '<', '>', '~']) { value.into() } else { format!("={value}") })
}

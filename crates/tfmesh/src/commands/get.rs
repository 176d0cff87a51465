//! `get` prints bare values, one on each line. Only the attribute `versions` uses the network.

use std::collections::HashSet;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use serde_json::json;
use tf_versions::{Clause, Constraint, Operator};

use crate::address::redacted;
use crate::decision::is_allowed;
use crate::escape;
use crate::lookup::Answers;
use crate::options::Options;
use crate::pin::{Pin, Target};
use crate::report;
use crate::scan::{self, Scan};
use crate::usage::WrongUsage;

pub const ATTRIBUTES: [&str; 13] = [
    "target",
    "filepath",
    "filename",
    "code",
    "name",
    "source",
    "version",
    "versions",
    "constraint",
    "lower_constraint_operator",
    "lower_constraint",
    "upper_constraint_operator",
    "upper_constraint",
];

pub fn run(what: &str, options: &Options<'_>) -> Result<ExitCode> {
    let target = Target::named(what).context("no such command")?;
    let values = if what.ends_with('s') {
        let pins = Scan::run(options)?.whole()?;
        let tracked = pins.iter().filter(|pin| pin.target == target && pin.version_text().is_some());
        distinct(tracked.map(|pin| pin.name.clone()))
    } else {
        let hint = || WrongUsage(format!("name an attribute: {}", ATTRIBUTES.join(", ")));
        let (attribute, pins) = (options.argument("attribute").with_context(hint)?, Scan::run(options)?.whole()?);
        let pins = scan::named(&pins, target, options.argument("name"))?;
        match attribute {
            "versions" => versions(&pins, options)?,
            "code" => code(&pins)?,
            _ => pins
                .iter()
                .map(|pin| value(pin, attribute).map(|value| redacted(&value)).with_context(|| pin.title()))
                .collect::<Result<_>>()?,
        }
    };
    if options.switch("json")? {
        report::json(&json!({ "ok": true, "values": values }))?;
    } else {
        let is_code = !what.ends_with('s') && options.argument("attribute") == Some("code");
        let escaped = if is_code { escape::lines } else { escape::line };
        report::print(&String::from_iter(values.iter().map(|value| escaped(value) + "\n")), false)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn value(pin: &Pin, attribute: &str) -> Result<String> {
    Ok(match attribute {
        "target" => pin.target.to_string(),
        "filepath" => std::path::absolute(&pin.file.path)?.to_string_lossy().into(),
        "filename" => pin.file.path.file_name().unwrap_or_default().to_string_lossy().into(),
        "name" => pin.name.clone(),
        "source" => pin.source.clone().unwrap_or_default(),
        "version" => {
            let cause = || pin.obstacle.clone().unwrap_or_else(|| "the pin names no version".into());
            pin.version_text().with_context(cause)?.into()
        }
        "constraint" => constraint(pin)?.map(|(text, _)| text.into()).unwrap_or_default(),
        _ => {
            let constraint = constraint(pin)?;
            let clause = constraint.as_ref().and_then(|(_, all)| bound(all, attribute.starts_with("upper")));
            let part = |clause: &Clause| match attribute.ends_with("operator") {
                true => clause.operator.symbol().into(),
                false => clause.version.as_str().into(),
            };
            clause.map(part).unwrap_or_default()
        }
    })
}

/// Each file is read once, however many of the pins it holds.
fn code(pins: &[&Pin]) -> Result<Vec<String>> {
    let mut blocks = Vec::new();
    for of_one_file in pins.chunk_by(|one, other| one.file.path == other.file.path) {
        let file = of_one_file[0].file.read_again().with_context(|| of_one_file[0].title())?;
        let text = |pin: &&Pin| String::from_utf8_lossy(&file.bytes[pin.code.clone()]).replace("\r\n", "\n");
        blocks.extend(of_one_file.iter().map(|pin| redacted(&text(pin))));
    }
    Ok(blocks)
}

/// The pin's constraint comment with its text. Without such a comment, the range in the pin's `version`, if it has one.
fn constraint(pin: &Pin) -> Result<Option<(&str, Constraint)>> {
    let commented = pin.comment.constraint(pin.rules()).map_err(|unclear| anyhow!(unclear))?;
    let native = || {
        let text = pin.version_text().filter(|_| pin.version().is_err())?;
        Some((text, Constraint::parse(text, pin.rules()).ok().filter(|_| text.contains(['<', '>', '=']))?))
    };
    Ok(pin.comment.candidate.as_ref().map(|comment| comment.text.as_str()).zip(commented).or_else(native))
}

fn bound(constraint: &Constraint, is_upper: bool) -> Option<&Clause> {
    let is_wanted = |clause: &&Clause| matches!(clause.operator, Operator::Less | Operator::LessOrEqual) == is_upper;
    constraint.clauses().iter().filter(is_wanted).min_by_key(|clause| clause.operator == Operator::NotEqual)
}

fn versions(pins: &[&Pin], options: &Options<'_>) -> Result<Vec<String>> {
    let (only_allowed, only_releases) = (options.switch("allowed")?, options.switch("exclude-prerelease")?);
    let (top, mut all) = (options.value("top")?.unwrap_or(usize::MAX), Vec::new());
    for (pin, answer) in pins.iter().zip(Answers::ask(pins, options)?.iter()) {
        let mut choices =
            answer.map_err(|cause| anyhow!("{}: {cause}", pin.title()))?.choices(pin.version().ok().as_ref());
        let constraint = if only_allowed { constraint(pin)?.map(|(_, constraint)| constraint) } else { None };
        choices.retain(|choice| {
            is_allowed(choice, constraint.as_ref()) && !(only_releases && choice.version.is_prerelease())
        });
        all.extend(choices);
    }
    all.sort_by(|one, other| other.version.cmp(&one.version));
    Ok(distinct(all.iter().map(ToString::to_string)).into_iter().take(top).collect())
}

fn distinct(values: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    values.filter(|value| seen.insert(value.clone())).collect()
}

//! `get` prints bare values, one on each line. Only the attribute `versions` uses the network.

use std::collections::HashSet;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use serde_json::json;
use tf_versions::{Clause, Constraint, Operator};

use crate::output::{self, escape, redacted};
use crate::pin::Pin;
use crate::remote::Remote;
use crate::resolve::is_allowed;
use crate::settings::{Attribute, Bound, Get, Policies, Policy, Query, VersionsQuery};
use crate::workspace::{self, Workspace};

pub fn run(settings: &Get) -> Result<ExitCode> {
    let workspace = Workspace::open(&settings.selection)?;
    let roots = settings.query.depends_on_the_tool().then(|| workspace.roots());
    let pins = workspace.pins(roots.as_ref());
    let all = pins.whole()?;
    let named = || workspace::named(all, &settings.pins);
    let values = match &settings.query {
        Query::Names => {
            let tracked = all.iter().filter(|pin| settings.pins.matches(pin) && pin.version_text().is_some());
            distinct(tracked.map(|pin| pin.name.clone()))
        }
        Query::Versions(query) => versions(&named()?, query, &settings.policies)?,
        Query::Code => code(&named()?)?,
        Query::Attribute(attribute) => {
            let value_of = |pin: &Pin| value(pin, *attribute, &settings.policies).with_context(|| pin.title());
            named()?.into_iter().map(|pin| Ok(redacted(&value_of(pin)?))).collect::<Result<_>>()?
        }
    };
    if settings.as_json {
        output::json(&json!({ "ok": true, "values": values }))?;
    } else {
        let escaped = if matches!(settings.query, Query::Code) { escape::lines } else { escape::line };
        output::print(&String::from_iter(values.iter().map(|value| escaped(value) + "\n")), false)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn value(pin: &Pin, attribute: Attribute, policies: &Policies) -> Result<String> {
    let constraints = || constraints(pin, &policies.of(pin));
    Ok(match attribute {
        Attribute::Target => pin.target.to_string(),
        Attribute::FilePath => std::path::absolute(&pin.file.path)?.to_string_lossy().into(),
        Attribute::FileName => pin.file.path.file_name().unwrap_or_default().to_string_lossy().into(),
        Attribute::Name => pin.name.clone(),
        Attribute::Source => pin.source.clone().unwrap_or_default(),
        Attribute::Version => {
            let cause = || pin.obstacle.clone().unwrap_or_else(|| "the pin names no version".into());
            pin.version_text().with_context(cause)?.into()
        }
        Attribute::Constraint => Vec::from_iter(constraints()?.into_iter().map(|(text, _)| text)).join(", "),
        Attribute::BoundOperator(side) => bound(&constraints()?, side).map_or("", |it| it.operator.symbol()).into(),
        Attribute::BoundVersion(side) => bound(&constraints()?, side).map_or("", |it| it.version.as_str()).into(),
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

/// Each constraint on the pin with its text: the constraint comment or else the pin's own range, and then the rules'.
fn constraints<'a>(pin: &'a Pin, policy: &Policy<'a>) -> Result<Vec<(&'a str, Constraint)>> {
    let commented = pin.comment.constraint(pin.rules()).map_err(anyhow::Error::msg)?;
    let range = || {
        let text = pin.version_text().filter(|_| pin.version().is_err())?;
        Some((text, Constraint::parse(text, pin.rules()).ok().filter(|_| text.contains(['<', '>', '=']))?))
    };
    let own = pin.comment.candidate.as_ref().map(|comment| comment.text.as_str()).zip(commented).or_else(range);
    let of_rules = policy.rule_constraints(pin).map_err(anyhow::Error::msg)?;
    Ok(own.into_iter().chain(of_rules.into_iter().map(|rule| (rule.text, rule.constraint))).collect())
}

/// The tightest of the constraints' bounds. A `!=` stands in for the lower bound if there is no other.
fn bound<'a>(constraints: &'a [(&str, Constraint)], side: Bound) -> Option<&'a Clause> {
    let is_upper = |clause: &Clause| matches!(clause.operator, Operator::Less | Operator::LessOrEqual);
    let is_exclusion = |clause: &&Clause| clause.operator == Operator::NotEqual;
    let bounds = constraints.iter().filter_map(|(_, constraint)| {
        constraint.clauses().iter().filter(|clause| is_upper(clause) == (side == Bound::Upper)).min_by_key(is_exclusion)
    });
    match side {
        Bound::Upper => bounds.min_by_key(|clause| &clause.version),
        Bound::Lower => bounds.max_by_key(|clause| (!is_exclusion(clause), &clause.version)),
    }
}

fn versions(pins: &[&Pin], query: &VersionsQuery, policies: &Policies) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for (pin, answer) in pins.iter().zip(Remote::new(&query.network).published_for(pins)) {
        let published = answer.map_err(|cause| anyhow!("{}: {cause}", pin.title()))?;
        let policy = policies.of(pin);
        let constraints = if query.only_allowed { constraints(pin, &policy)? } else { Vec::new() };
        all.extend(published.choices(pin.version().ok().as_ref()).into_iter().filter(|choice| {
            constraints.iter().all(|(_, constraint)| is_allowed(choice, constraint))
                && (policy.prereleases_excluded_by.is_none() || !choice.version.is_prerelease())
        }));
    }
    all.sort_by(|one, other| other.version.cmp(&one.version));
    Ok(distinct(all.iter().map(ToString::to_string)).into_iter().take(query.top.unwrap_or(usize::MAX)).collect())
}

fn distinct(values: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    values.filter(|value| seen.insert(value.clone())).collect()
}

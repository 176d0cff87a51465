//! Checks the value of `set` against each pin on its own.

use anyhow::{Context, Result, anyhow, bail, ensure};
use tf_versions::{Constraint, Version};

use crate::output;
use crate::pin::{Pin, Spelled, Target, Written};
use crate::remote::{Answer, Remote};
use crate::settings::{Policy, Set};

pub struct Checked {
    /// None for a range that allows the new version, and so stays.
    pub current: Option<Spelled>,
    /// As the source spells it.
    pub new: Spelled,
    pub answer: Answer,
}

pub fn refusal(pin: &Pin) -> String {
    format!("nothing was changed, because tfmesh cannot set {} in {}", pin.title(), pin.file.path.display())
}

pub fn checked_versions(pins: &[&Pin], settings: &Set, remote: &Remote<'_>) -> Result<Vec<Checked>> {
    let allowed = |pin| allowed_version(pin, &settings.value, &settings.policies.of(pin)).with_context(|| refusal(pin));
    let wanted: Vec<Spelled> = pins.iter().copied().map(allowed).collect::<Result<_>>()?;
    let published = |pin: &Pin, wanted: &Spelled, answer: Answer| {
        let published = answer.as_ref().map_err(|cause| anyhow!("{cause}"))?;
        let choices = published.choices(Some(wanted));
        let newest = choices.first().map_or("none".into(), ToString::to_string);
        let is_as_typed = |choice: &&Spelled| choice.version.as_str() == wanted.version.as_str();
        let found = choices.iter().find(is_as_typed).or_else(|| choices.iter().find(|choice| *choice == wanted));
        let new = found.cloned().with_context(|| {
            format!("{wanted} is not published; the newest version is {newest}. Pass --force to set {wanted} anyway")
        })?;
        ensure!(published.can_run(&new.version), "{new} has only plugin protocols that Terraform and OpenTofu lack");
        Ok(Checked { current: pin.version().ok(), new, answer })
    };
    let each = pins.iter().zip(&wanted).zip(remote.published_for(pins));
    each.map(|((pin, wanted), answer)| published(pin, wanted, answer).with_context(|| refusal(pin))).collect()
}

/// Makes the checks that need no network.
fn allowed_version(pin: &Pin, value: &str, policy: &Policy<'_>) -> Result<Spelled> {
    let current = match (pin.version(), pin.range()) {
        (Ok(current), _) => current,
        (_, Some(range)) => {
            let version: Version = value.parse().with_context(|| format!("{value:?}"))?;
            ensure!(
                range.select([&version]).is_some(),
                "the pin is a range, `{range}`, that does not allow {value}; pass --force to replace the range"
            );
            Spelled { prefix: String::new(), version }
        }
        (Err(reason), None) => bail!("{reason}. If the value is plain text, pass --force to replace it anyway"),
    };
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

pub fn checked_constraint(pin: &Pin, value: &str) -> Result<String> {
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

//! A plan as the body of a pull request.

use std::collections::BTreeMap;

use super::groups::{self, grouped, place, reason_of, some_of};
use super::locks::{self, Remark};
use super::plan::Plan;
use super::{LOCK_FILE_NOTE, links};
use crate::output::escape;
use crate::pin::TerragruntRegistry;
use crate::resolve::{Action, Decision, Outcome};

/// In bytes. GitHub refuses a body of more than 65,536 characters.
const LONGEST_BODY: usize = 60_000;

/// A heading with its rows. It is left out if there is no row.
type Section = (String, Vec<String>);

impl Plan<'_> {
    /// Whatever may come from a user's files is escaped.
    pub fn markdown(&self, is_verbose: bool, registry: &TerragruntRegistry) -> String {
        let is_shown = |it: &&Decision<'_>| {
            it.outcome.change().is_some() || !matches!(it.outcome, Outcome::Take { held_back: None, .. })
        };
        let mut changes = BTreeMap::<String, Vec<String>>::new();
        let mut others = Vec::new();
        for group in groups::of_decisions(self.distinct().filter(is_shown), is_verbose) {
            let first = group[0];
            let reason = reason_of(group.iter().filter_map(|it| it.outcome.reason())).map(|it| escaped(&it));
            let Some(to) = first.outcome.change() else {
                others.push(format!("{} {} |\n", cells(&group), reason.as_deref().unwrap_or("no suitable version")));
                continue;
            };
            let is_major = matches!(first.outcome, Outcome::Take { is_major: true, .. });
            let downgrade = (first.outcome.action() == Action::Downgrade).then(|| "downgrade".into());
            let notes = notes(is_major, [downgrade, reason], links::of_move(first, registry));
            changes.entry(groups::source(first.pin)).or_default().push(format!(
                "{} {} | {notes} |\n",
                cells(&group),
                code(to)
            ));
        }

        let mut sections = vec![list("Errors", &self.errors())];
        sections.extend(changes.into_iter().map(|(source, rows)| {
            (format!("### {}\n\n| Pin | File | From | To | Note |\n|---|---|---|---|---|\n", code(&source)), rows)
        }));
        let remarks = locks::remarks(self.locks.iter().flat_map(|locks| &locks.0), is_verbose);
        sections
            .push(("### Lock files\n\n| File | Change |\n|---|---|\n".into(), remarks.iter().map(lock_row).collect()));
        sections.push(list("Not checked", &self.unchecked_lines(is_verbose)));
        sections.push(("### Not moved\n\n| Pin | File | Version | Reason |\n|---|---|---|---|\n".into(), others));

        let mut summary = vec![format!("{}.", self.tally())];
        summary.extend(self.held_line().map(|line| line + "."));
        summary.extend(self.notes().into_iter().map(String::from));
        summary.extend((self.locks.is_none() && self.needs_init_upgrade()).then(|| LOCK_FILE_NOTE.into()));
        within_the_limit(format!("## Version updates\n\n{}\n", summary.join("\n\n")), sections)
    }
}

/// The names, the places and the version of a group's pins.
fn cells(group: &[&Decision<'_>]) -> String {
    let names = grouped(group, |it| &it.pin.name);
    let names = some_of(names.iter().map(|namesakes| code(&namesakes[0].pin.name)), false);
    let version = groups::common_version(group).map(|text| code(&text)).unwrap_or_default();
    format!("| {names} | {} | {version} |", places(group.iter().map(|it| place(it.pin))))
}

fn places(all: impl ExactSizeIterator<Item = String>) -> String {
    let count = if all.len() > 1 { format!("{} places: ", all.len()) } else { String::new() };
    count + &some_of(all.map(|place| code(&place)), false)
}

fn lock_row(Remark { files, text, change }: &Remark<'_>) -> String {
    let notes = notes(change.is_some_and(locks::is_major), [Some(escaped(text))], change.and_then(locks::link));
    format!("| {} | {notes} |\n", places(files.iter().cloned()))
}

fn notes(is_major: bool, others: impl IntoIterator<Item = Option<String>>, link: Option<String>) -> String {
    let all = [is_major.then(|| "**major**".into())]
        .into_iter()
        .chain(others)
        .chain([link.map(|it| format!("[changes]({it})"))]);
    Vec::from_iter(all.flatten()).join("; ")
}

fn list(title: &str, items: &[String]) -> Section {
    (format!("### {title}\n\n"), items.iter().map(|item| format!("- {}\n", escaped(item))).collect())
}

fn within_the_limit(mut body: String, sections: Vec<Section>) -> String {
    let mut left_out = 0;
    for (heading, rows) in sections {
        let mut heading = format!("\n{heading}");
        for row in rows {
            if left_out > 0 || body.len() + heading.len() + row.len() > LONGEST_BODY {
                left_out += 1;
            } else {
                body.extend([std::mem::take(&mut heading), row]);
            }
        }
    }
    if left_out > 0 {
        body += &format!("\n{left_out} more rows do not fit here. `tfmesh plan --verbose` lists them all.\n");
    }
    body
}

/// Formats text as code. Backticks are easier to read as plain text, but are safe only around harmless characters.
fn code(text: &str) -> String {
    let is_harmless = |each: char| each.is_alphanumeric() || " .,:/_-+~=!<>".contains(each);
    let has_tag = text.split('<').skip(1).any(|rest| rest.starts_with(|first: char| !" =0123456789".contains(first)));
    match text.chars().all(is_harmless) && !has_tag && !text.trim().is_empty() {
        true => format!("`{text}`"),
        false => format!("<code>{}</code>", escaped(text)),
    }
}

/// Escapes Markdown, HTML, table separators and line ends. Also stops GitHub from turning the text into a mention, an
/// issue reference or a link.
fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for each in text.chars() {
        match each {
            '@' | '#' => safe += &format!("&#{};&#8203;", u32::from(each)),
            '\\' | '`' | '*' | '_' | '~' | '[' | ']' | '<' | '>' | '&' | '|' | '$' => {
                safe += &format!("&#{};", u32::from(each));
            }
            _ if escape::is_invisible(each) => safe.push(' '),
            _ => safe.push(each),
        }
    }
    safe.replace("://", ":&#8203;//").replace("www.", "www&#8203;.")
}

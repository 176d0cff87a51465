//! A plan as the body of a pull request.

use std::collections::BTreeMap;

use tf_config::ModuleSource;

use crate::output::{escape, redacted};
use crate::pin::{Pin, Target};
use crate::resolve::{Action, Decision, Outcome};

/// In bytes. GitHub refuses a body of more than 65,536 characters.
const LONGEST_BODY: usize = 60_000;

/// `summary` is tfmesh's own text. Everything else may come from a user's files, so it is escaped.
pub fn body(
    decisions: &[Decision<'_>],
    locks: &[(String, Vec<String>)],
    lists: &[(&str, Vec<String>)],
    summary: &str,
) -> String {
    let mut changes = BTreeMap::<String, Vec<String>>::new();
    let mut others = Vec::new();
    for Decision { pin, outcome, .. } in decisions.iter().filter(|decision| !decision.is_repeat) {
        let cells = format!(
            "| {} | {} | {} |",
            code(&pin.name),
            code(&format!("{}:{}", pin.file.path.display(), pin.line.number)),
            pin.version_text().map(|text| code(&redacted(text))).unwrap_or_default()
        );
        if let Some(to) = outcome.change() {
            let row = format!("{cells} {} | {} |\n", code(to), notes(outcome));
            changes.entry(source(pin)).or_default().push(row);
        } else if !matches!(outcome, Outcome::Take { held_back: None, .. }) {
            others.push(format!("{cells} {} |\n", escaped(outcome.reason().unwrap_or("no suitable version"))));
        }
    }

    let list = |(title, items): &(&str, Vec<String>)| {
        (format!("### {title}\n\n"), Vec::from_iter(items.iter().map(|item| format!("- {}\n", escaped(item)))))
    };
    let mut sections = Vec::from_iter(lists.iter().map(list));
    sections.extend(changes.into_iter().map(|(source, rows)| {
        (format!("### {}\n\n| Pin | File | From | To | Note |\n|---|---|---|---|---|\n", code(&source)), rows)
    }));
    let locks = locks
        .iter()
        .flat_map(|(file, remarks)| remarks.iter().map(|remark| format!("| {} | {} |\n", code(file), escaped(remark))));
    sections.push(("### Lock files\n\n| File | Change |\n|---|---|\n".into(), locks.collect()));
    sections.push(("### Not moved\n\n| Pin | File | Version | Reason |\n|---|---|---|---|\n".into(), others));

    let mut body = format!("## Version updates\n\n{summary}\n");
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
        body += &format!("\n{left_out} more rows do not fit here. `tfmesh plan` lists them all.\n");
    }
    body
}

fn source(pin: &Pin) -> String {
    match (pin.target, pin.source.as_deref()) {
        (Target::Terraform, _) => pin.tool.map_or("terraform", |tool| tool.name()).into(),
        (Target::Provider, None) => format!("hashicorp/{}", pin.name),
        (_, source) => ModuleSource::split(&redacted(source.unwrap_or(&pin.name))).0.into(),
    }
}

fn notes(outcome: &Outcome) -> String {
    let notes = [
        matches!(outcome, Outcome::Take { is_major: true, .. }).then(|| "**major**".into()),
        (outcome.action() == Action::Downgrade).then(|| "downgrade".into()),
        outcome.reason().map(escaped),
    ];
    Vec::from_iter(notes.into_iter().flatten()).join("; ")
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

//! Our section of a release's notes. It holds how to install the release, or why it was withdrawn.

use anyhow::{Result, ensure};

use super::Release;

const START: &str = "<!-- xtask: start of the install section -->";
const END: &str = "<!-- xtask: end of the install section -->";
const WITHDRAWN: &str = "<!-- xtask: withdrawn -->";
const WITHDRAWN_HEADING: &str = "## Withdrawn";
/// GitHub's limit, in characters.
pub const MAX_NOTES: usize = 125_000;
/// More than the section needs, with the longest names and a certificate.
const ROOM: usize = 35_000;

impl Release {
    /// Why the release was withdrawn, if it was.
    pub fn withdrawal(&self) -> Option<String> {
        // The marker counts only as a whole line, because generated notes quote the titles of pull requests.
        let mut lines = self.body.as_deref()?.lines().map(str::trim).skip_while(|line| *line != WITHDRAWN);
        lines.next()?;
        let reason = lines.take_while(|line| *line != END).filter(|line| !["", WITHDRAWN_HEADING].contains(line));
        Some(Vec::from_iter(reason).join(" "))
    }

    /// The lines of every copy of the section, even of one that has lost its end. None if there is no section.
    pub fn section_lines(&self) -> Option<Vec<&str>> {
        let (_, rest) = self.body.as_deref()?.split_once(START)?;
        Some(rest.split(START).flat_map(|copy| copy.split(END).next()).flat_map(str::lines).collect())
    }
}

pub fn withdrawn(release: &Release, reason: &str) -> Result<String> {
    with_section(release, &format!("{WITHDRAWN}\n{WITHDRAWN_HEADING}\n\n{reason}\n"))
}

/// The release's notes with this section, which replaces an earlier one or else goes at the end.
pub fn with_section(release: &Release, section: &str) -> Result<String> {
    let new = replace_section(release.body.as_deref().unwrap_or_default(), section);
    let excess = new.chars().count().saturating_sub(MAX_NOTES);
    ensure!(
        excess == 0,
        "the notes and xtask's section together exceed GitHub's limit of {MAX_NOTES} characters. Shorten the notes by \
         {excess} characters at {}",
        release.html_url
    );
    Ok(new)
}

/// Shortens generated notes so that the install section fits. Their last line, which links to all changes, stays.
pub fn leave_room(notes: &str) -> String {
    const CUT: &str = "\n\nThe list is too long for this page.\n\n";
    const LONGEST_LINK: usize = 1000;

    let Some((end, _)) = notes.char_indices().nth(MAX_NOTES - ROOM) else { return notes.to_owned() };
    let kept = notes[..end].rsplit_once('\n').map_or(&notes[..end], |(whole_lines, _)| whole_lines);
    let last =
        notes[end..].trim_end().rsplit_once('\n').map(|(_, last)| last).filter(|last| last.len() <= LONGEST_LINK);
    format!("{kept}{CUT}{}", last.unwrap_or_default())
}

/// A marker without its partner is left alone, since the text beside it may be the maintainer's.
fn replace_section(notes: &str, section: &str) -> String {
    let marked = format!("{START}\n{section}\n{END}");
    let earlier = notes.rsplit_once(START).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    match earlier {
        Some((before, after)) => format!("{before}{marked}{after}"),
        None if notes.trim().is_empty() => marked,
        None => format!("{notes}\n\n{marked}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_maintainers_text_stays_whatever_became_of_the_markers() {
        for own in ["Mine\r\n".to_owned(), format!("{START} mine"), format!("mine {END} and mine")] {
            let twice = replace_section(&(replace_section(&own, "old") + "\nafter"), "new");
            assert_eq!(twice, format!("{own}\n\n{START}\nnew\n{END}\nafter"));
        }
    }
}

//! A pin whose values come from Terragrunt expressions. The pin's place is where its version is written, which may be
//! another file.

use std::ops::Range;
use std::sync::Arc;

use memchr::memmem;
use tf_config::terragrunt::Finding;
use tf_config::{File, Kind, ModuleSource, Piece, Text};

use super::comment::Comment;
use super::line::Lines;
use super::spelling::{self, Spelled};
use super::{Commit, Form, Pin, Scanned, Target, Written};

/// Returns the `Scanned` for a file, and whether the run includes that file.
pub type Locate<'a> = &'a dyn Fn(&Arc<File>) -> (Arc<Scanned>, bool);

/// The part of a text that is the version.
struct Version<'a> {
    text: &'a Text,
    part: Range<usize>,
    is_ref: bool,
}

impl Pin {
    /// Returns two pins if there is a constraint comment both where the version is written and where it is used,
    /// because both constraints must hold.
    pub fn of_finding(finding: &Finding, locate: Locate<'_>) -> Vec<Self> {
        let (target, name) = target_and_name(finding);
        let (version, obstacle) = version_of(finding);
        let origin = version.as_ref().map(Version::origin);
        let (file, value) = match &origin {
            Some(Ok((piece, span))) => (&piece.file, span.start..piece.string_end),
            _ => (&finding.file, finding.holder.clone()),
        };
        let is_in_the_block = Arc::ptr_eq(file, &finding.file) && finding.code.contains(&value.start);
        let mut lines = Lines::of(file);
        let (scanned, is_covered) = locate(file);
        let code =
            if is_in_the_block { finding.code.clone() } else { lines.around(value.start).unwrap_or(value.clone()) };
        let block_end = if is_in_the_block { code.end } else { value.end };
        let comment = Comment::of(value.end, block_end, file);

        let shown = version.as_ref().map_or(name.as_str(), Version::as_str);
        let mut pin = Self { comment, ..Self::new(target, name.clone(), scanned, code, lines.at(value.start, shown)) };
        let source_problem = finding
            .source
            .as_ref()
            .and_then(|source| source.problem_in(0..ModuleSource::split(&source.masked()).0.len()));
        pin.source = finding.source.as_ref().map(|source| source.as_str().to_owned());
        pin.is_source_computed = source_problem.is_some();
        pin.is_terragrunts =
            matches!(finding.kind, Kind::UnitSource | Kind::Engine | Kind::StackSource | Kind::StackValue);
        pin.form = if locate(&finding.file).1 { form_of(finding) } else { Form::Indirect };
        pin.tool = finding.tool.or((finding.kind == Kind::Language).then_some(tf_versions::Tool::OpenTofu));
        let own_obstacle = match version.as_ref().zip(origin) {
            Some((version, Ok((_, span)))) => {
                pin.written = Written::Text { text: version.as_str().into(), span, is_ref: version.is_ref };
                pin.commit = Commit::labelled(&pin.written, value.end, block_end, file);
                (!is_covered).then(|| "the version is written in a file that this run leaves out".into())
            }
            Some((version, Err(obstacle))) => {
                pin.written = Written::Computed(version.as_str().into());
                Some(obstacle)
            }
            None => None,
        };
        let of_source = || source_problem.map(|problem| format!("the source is computed: {problem}"));
        pin.obstacle = obstacle.or_else(of_source).or(own_obstacle).map(Into::into);
        if pin.obstacle.is_some() && !matches!(pin.written, Written::Text { .. }) {
            pin.uses = finding.uses().map(|(file, span)| (locate(&file).0, span)).collect();
        }

        let is_used_elsewhere = !Arc::ptr_eq(file, &finding.file) || value.end != finding.holder.end;
        let mut pins = vec![pin];
        if is_used_elsewhere && !finding.holder.is_empty() {
            let comment = Comment::of(finding.holder.end, finding.code.end, &finding.file);
            bound_too(&mut pins, Comment { is_elsewhere: !Arc::ptr_eq(file, &finding.file), ..comment });
        }
        pins
    }

    /// Joins a literal `values.version` to the pins of the block's source, so that one change edits both.
    pub fn join_value(sources: &mut Vec<Self>, values: Vec<Self>, finding: &Finding) {
        for value in values {
            match &value.written {
                Written::Text { text, span, .. }
                    if value.obstacle.is_none()
                        && value.code == finding.code
                        && text.len() == span.len()
                        && sources.iter().all(|source| source.file.path == value.file.path) =>
                {
                    sources.iter_mut().for_each(|source| source.echo = Some(span.clone()));
                    bound_too(sources, value.comment);
                }
                _ => {
                    if value.obstacle.is_some() {
                        sources.iter_mut().for_each(|source| source.stay_if_repeated_in(finding));
                    }
                    sources.push(value);
                }
            }
        }
    }

    /// Holds a stack's source back if a `values.version` names the same release and cannot be edited.
    fn stay_if_repeated_in(&mut self, block: &Finding) {
        let Written::Text { text, span, .. } = &self.written else { return };
        let number = text.trim_start_matches(|letter: char| !letter.is_ascii_digit());
        let places = memmem::find_iter(&block.file.bytes[block.code.clone()], number);
        if !number.is_empty() && places.into_iter().any(|at| !span.contains(&(block.code.start + at))) {
            self.obstacle.get_or_insert(
                "the block's values.version names the same release, and tfmesh cannot edit that value".into(),
            );
        }
    }
}

fn bound_too(pins: &mut Vec<Pin>, comment: Comment) {
    match pins.first_mut().filter(|_| comment.candidate.is_some()) {
        Some(first) if first.comment.candidate.is_none() => first.comment = comment,
        Some(first) => {
            let second = Pin { comment, ..first.clone() };
            pins.push(second);
        }
        None => {}
    }
}

fn form_of(finding: &Finding) -> Form {
    let is_written_out = |text: &Text| {
        let origin = text.origin(0..text.as_str().len());
        origin.is_some_and(|(file, span)| file.path == finding.file.path && finding.code.contains(&span.start))
    };
    let has_a_separate_version = finding.kind == Kind::UnitSource && finding.version.is_some();
    match finding.kind {
        Kind::UnitSource | Kind::Engine => {
            let is_plain = !has_a_separate_version && finding.source.iter().chain(&finding.version).all(is_written_out);
            if is_plain { Form::Plain } else { Form::Composed }
        }
        _ => Form::Indirect,
    }
}

fn target_and_name(finding: &Finding) -> (Target, String) {
    match Target::of(finding.kind) {
        Target::Module if finding.name.is_empty() => {
            // A unit is named after its folder, and a shared include after its file.
            let path = &finding.file.path;
            let is_unit = path.ends_with("terragrunt.hcl") || path.ends_with("terragrunt.hcl.json");
            let name = if is_unit { path.parent().and_then(|folder| folder.file_name()) } else { path.file_stem() };
            (Target::Module, name.unwrap_or_default().to_string_lossy().into())
        }
        target if target.has_names() => (target, finding.name.clone()),
        target => (target, target.to_string()),
    }
}

/// Returns the version, and a reason if the kind of finding alone means that the pin cannot be judged.
fn version_of(finding: &Finding) -> (Option<Version<'_>>, Option<String>) {
    let in_source = finding.source.as_ref().and_then(|text| {
        let masked = text.masked();
        // If the start of the source is computed, only the parameter's name tells a registry from a git repository.
        let is_registry = masked.starts_with("tfr:") || (masked.starts_with('_') && masked.contains("?version="));
        let part = ModuleSource::parameter_span(&masked, if is_registry { "version" } else { "ref" })?;
        Some(Version { text, part, is_ref: !is_registry })
    });
    let Some(text) = &finding.version else { return (in_source.filter(|version| !version.part.is_empty()), None) };
    let own = Version { text, part: spelling::version_span(text.as_str()), is_ref: finding.kind == Kind::Engine };
    match (finding.kind, in_source) {
        (Kind::Unknown, _) => (None, text.problem().map(Into::into)),
        (Kind::StackValue, Some(of_source)) if of_source.as_str() == own.as_str() => {
            (Some(Version { is_ref: of_source.is_ref, ..own }), None)
        }
        (Kind::StackValue, _) if text.problem().is_none() => {
            (Some(own), Some("values.version is not known to be the ref of any source".into()))
        }
        (Kind::UnitSource, _) if finding.source.is_none() => (
            Some(own),
            Some(
                "`version` applies only to a tfr:// source that names no version, and the unit has no tfr:// \
                 source like that"
                    .into(),
            ),
        ),
        _ => (Some(own), None),
    }
}

impl<'a> Version<'a> {
    fn as_str(&self) -> &'a str {
        &self.text.as_str()[self.part.clone()]
    }

    /// The bytes to edit. A leading `v` or operator may be written elsewhere, as in `v${local.version}`.
    fn origin(&self) -> Result<(&'a Piece, Range<usize>), String> {
        if let Some(problem) = self.text.problem_in(self.part.clone()) {
            return Err(format!("the version is computed: {problem}"));
        }
        let piece = self.part.clone().next_back().and_then(|last| self.text.piece_at(last));
        let piece = piece.ok_or("the version is empty, is computed, or holds escape sequences")?;
        let start = piece.in_value.start.max(self.part.start);
        let lead = &self.text.as_str()[self.part.start..start];
        let stays = match self.is_ref {
            true => Spelled::tag(self.as_str()).is_none_or(|tag| tag.prefix.starts_with(lead)),
            false => ["", "~>", ">="].contains(&lead.trim_end_matches('v').trim_end()),
        };
        let in_file = |at: usize| piece.offset + at - piece.in_value.start;
        let span = in_file(start)..in_file(self.part.end);
        if stays { Ok((piece, span)) } else { Err("the version is built from several strings".into()) }
    }
}

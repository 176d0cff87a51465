//! The Terraform files that a unit's `generate` blocks write or remove. This is the only reader of `generate`.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::config::Block;
use super::evaluation::{Evaluation, Value};
use super::scope::Scope;
use super::unit::Unit;
use crate::files::paths;
use crate::module::Code;
use crate::{Affects, Cause, CodeFile, Part, Place, Text, Unknown};

/// Stands for a name that is computed.
const ANY_NAME: &str = "generated.tf";

pub struct Generated {
    /// The file's name in the root module's folder.
    pub name: String,
    pub place: Place,
    pub effect: Effect,
}

pub enum Effect {
    /// The file replaces one of the same name, unless `gives_way`, as it does with `if_exists = "skip"`.
    Writes {
        code: Code,
        gives_way: bool,
    },
    /// It is not known whether the file is written into the root module's folder. The code is marked as uncertain.
    MayWrite(Code),
    Removes,
    Nothing,
}

type Blocks = Vec<(Scope, Block)>;

impl Unit {
    /// The strongest block comes first. Adds an unknown for each `generate` attribute that cannot be evaluated.
    pub(crate) fn generated(&self, unknowns: &mut Vec<Unknown>) -> Vec<Generated> {
        let (blocks, computed) = self.generate_blocks();
        unknowns.extend(computed.into_iter().map(|(scope, span)| Unknown {
            place: scope.config.file.place(span.start),
            problem: "the `generate` attribute is computed".into(),
            cause: Cause::Unevaluated,
            part: Part::Generate,
            affects: Affects::Both,
        }));
        let files = blocks.iter().filter_map(|(scope, block)| Generated::of(&mut self.evaluation(), scope, block));
        files.chain(self.backend_file()).collect()
    }

    /// The `generate` blocks, and the members of `generate` attributes as blocks. A block replaces a weaker one of the
    /// same label. Also returns each attribute that cannot be evaluated.
    pub(super) fn generate_blocks(&self) -> (Blocks, Vec<(Scope, Range<usize>)>) {
        let mut blocks = Blocks::new();
        let mut computed = Vec::new();
        for scope in self.scopes().flatten() {
            blocks.extend(blocks_in(scope));
            let Some(span) = scope.config.attributes.get("generate") else { continue };
            match blocks_of_attribute(&mut self.evaluation(), scope, span.clone()) {
                Some(more) => blocks.extend(more),
                None => computed.push((scope.clone(), span.clone())),
            }
        }
        let mut labels = BTreeSet::new();
        blocks.retain(|(_, block)| labels.insert(block.label.clone()));
        (blocks, computed)
    }

    /// The file of `remote_state` declares nothing that matters here, but it can replace a file that does.
    fn backend_file(&self) -> Option<Generated> {
        let (scope, span) = self.scopes().flatten().find_map(|scope| {
            Some((scope, scope.config.blocks("remote_state").find_map(|block| block.attributes.get("generate"))?))
        })?;
        let (scope, block) = as_block(&mut self.evaluation(), scope, "", span)?;
        Generated::of(&mut self.evaluation(), &scope, &block)
            .filter(|file| matches!(file.effect, Effect::Writes { .. }))
    }
}

impl Generated {
    /// Returns None if the block's file is not one that Terraform or OpenTofu reads.
    pub(super) fn of(evaluation: &mut Evaluation<'_>, scope: &Scope, block: &Block) -> Option<Self> {
        let mut text_of = |name| evaluation.pinned(scope, block.attributes.get(name)?.clone());
        let is = |text: &Option<Text>, value: &str| text.as_ref().is_some_and(|text| text.as_str() == value);
        let path = text_of("path")?;
        let (name, is_elsewhere) = name_of(&path, scope.main.folder())?;
        let place = scope.config.file.place(block.span.start);
        let is_named = path.problem().is_none() && !is_elsewhere;

        let disable = text_of("disable");
        if is(&disable, "true") {
            let removes = is_named && is(&text_of("if_disabled"), "remove");
            return Some(Self { name, place, effect: if removes { Effect::Removes } else { Effect::Nothing } });
        }
        let if_exists = text_of("if_exists");
        let gives_way = is(&if_exists, "skip");
        let computed = [("path", Some(path)), ("disable", disable), ("if_exists", if_exists)].into_iter().find_map(
            |(attribute, text)| Some(format!("`{attribute}` of `generate` is computed: {}", text?.problem()?)),
        );
        let doubt = computed.or_else(|| is_elsewhere.then(|| "`generate` writes this into another folder".into()));
        let is_certain = doubt.is_none();
        let code = Code::generated(&name, text_of("contents").unwrap_or_default(), place.clone(), doubt);
        let effect = if is_certain { Effect::Writes { code, gives_way } } else { Effect::MayWrite(code) };
        Some(Self { name, place, effect })
    }
}

/// The name of the file, and whether it is written outside the root module's folder. Returns None unless the file may be
/// code.
fn name_of(path: &Text, unit: &Path) -> Option<(String, bool)> {
    let masked = path.masked();
    let cleaned = paths::clean_path(Path::new(&*masked));
    let name = cleaned.file_name()?.to_string_lossy();
    // A file in the unit's own folder is copied into the working copy.
    let is_elsewhere = cleaned.parent().is_some_and(|folder| folder != Path::new("") && folder != unit);
    let after_gaps = &masked[path.gaps().last().map_or(0, |gap| gap.end)..];
    match CodeFile::named(&name) {
        Some(_) => Some((name.into(), is_elsewhere)),
        None if path.problem().is_some() && !after_gaps.contains('.') => Some((ANY_NAME.into(), false)),
        None => None,
    }
}

fn blocks_in(scope: &Scope) -> Blocks {
    scope.config.blocks("generate").map(|block| (scope.clone(), block.clone())).collect()
}

/// Two forms are understood: an object, and `local.common.generate` for the blocks of another file that inherits
/// none.
fn blocks_of_attribute(evaluation: &mut Evaluation<'_>, scope: &Scope, span: Range<usize>) -> Option<Blocks> {
    let holder = scope.bytes()[span.clone()].strip_suffix(b".generate").map(|rest| span.start..span.start + rest.len());
    if let Some(Ok(Value::Config(other))) = holder.map(|holder| evaluation.value(scope, holder)) {
        if other.config.blocks("include").next().is_some() || evaluation.has_autoinclude(&other) {
            return None;
        }
        let mut blocks = blocks_in(&other);
        if let Some(span) = other.config.attributes.get("generate") {
            blocks.extend(members_as_blocks(evaluation, &other, span.clone())?);
        }
        return Some(blocks);
    }
    members_as_blocks(evaluation, scope, span)
}

fn members_as_blocks(evaluation: &mut Evaluation<'_>, scope: &Scope, span: Range<usize>) -> Option<Blocks> {
    match evaluation.value(scope, span).ok()? {
        Value::Null => Some(Vec::new()),
        Value::Object(own, object) if object.is_complete => {
            object.members.iter().map(|(label, span)| as_block(evaluation, &own, label, span)).collect()
        }
        _ => None,
    }
}

fn as_block(
    evaluation: &mut Evaluation<'_>,
    scope: &Scope,
    label: &str,
    span: &Range<usize>,
) -> Option<(Scope, Block)> {
    let Value::Object(own, object) = evaluation.value(scope, span.clone()).ok()? else { return None };
    let block = Block {
        kind: "generate".into(),
        label: label.into(),
        span: object.span.clone(),
        attributes: object.members.clone(),
        shared: Arc::default(),
    };
    object.is_complete.then_some((own, block))
}

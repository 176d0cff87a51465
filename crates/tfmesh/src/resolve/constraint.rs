//! One constraint of an agreement, as it is today and as it would be after the planned move.

use std::borrow::Cow;
use std::path::Path;

use tf_config::{Origin, Requirement, Root};
use tf_versions::{Operator, Request, Version};

use super::group::PinGroup;
use super::movable::Step;
use crate::workspace::Scope;

#[derive(Clone)]
pub struct Constraint<'a> {
    pub kind: Kind<'a>,
    /// The index of the group whose edit would change this constraint.
    pub group: Option<usize>,
    /// The groups of the modules whose planned versions have this constraint.
    pub brought_by: Vec<usize>,
}

#[derive(Clone)]
pub enum Kind<'a> {
    Required(&'a Requirement, &'a Root),
    VersionFile(Box<Request>, &'a Path),
    /// What limits the version in a lock file, and words that say where the limit is set.
    Limit(Box<Request>, String),
}

pub struct Planned<'a> {
    pub constraint: &'a Constraint<'a>,
    pub before: Request,
    pub after: Request,
    pub mover: Option<Mover<'a>>,
}

pub struct Mover<'a> {
    pub index: usize,
    pub group: &'a PinGroup<'a, 'a>,
    pub step: &'a Step,
}

impl<'a> Constraint<'a> {
    pub fn of_version_file(request: Request, path: &'a Path, group: Option<usize>) -> Self {
        Self { kind: Kind::VersionFile(request.into(), path), group, brought_by: Vec::new() }
    }

    pub fn of_limit(request: Request, holder: String) -> Self {
        Self { kind: Kind::Limit(request.into(), holder), group: None, brought_by: Vec::new() }
    }

    pub fn is_to_change(&self) -> bool {
        self.group.is_some() || !self.brought_by.is_empty()
    }

    /// The versions that the constraint allows today.
    pub fn before(&self) -> Request {
        match &self.kind {
            Kind::Required(requirement, _) => Request::Range(requirement.constraint.clone()),
            Kind::VersionFile(request, _) | Kind::Limit(request, _) => Request::clone(request),
        }
    }

    pub fn text(&self) -> Cow<'a, str> {
        match &self.kind {
            Kind::Required(requirement, _) => Cow::Borrowed(&requirement.text),
            Kind::VersionFile(request, _) | Kind::Limit(request, _) => request.to_string().into(),
        }
    }

    pub fn origin(&self) -> Option<Origin> {
        if let Kind::Required(requirement, _) = self.kind { Some(requirement.origin) } else { None }
    }

    /// The file that has the constraint, or the remote module.
    fn holder(&self, scope: &Scope<'_>) -> String {
        let base = scope.base;
        match &self.kind {
            Kind::Required(requirement, root) if root.remote_holding(&requirement.place.path).is_some() => {
                base.place_in(root, &requirement.place) + &scope.advice(root)
            }
            Kind::Required(requirement, root) => {
                format!("{}{}", base.path(&requirement.place.path).display(), scope.advice(root))
            }
            Kind::VersionFile(_, path) => base.path(path).display().to_string(),
            Kind::Limit(_, holder) => holder.clone(),
        }
    }

    pub fn planned(&'a self, groups: &'a [PinGroup<'a, 'a>]) -> Planned<'a> {
        let mover =
            self.group.and_then(|index| Some(Mover { index, group: &groups[index], step: groups[index].step()? }));
        let after = mover.as_ref().and_then(|mover| self.after(mover.group, mover.step));
        Planned { constraint: self, before: self.before(), after: after.unwrap_or_else(|| self.before()), mover }
    }

    /// The constraint's text after the step. The pin may be only the end of that text, as in `"= ${local.version}"`.
    fn text_after(&self, group: &PinGroup<'_, '_>, step: &Step) -> Option<String> {
        let (old, new) = group.edit(step)?;
        Some(format!("{}{new}", self.text().strip_suffix(old).unwrap_or_default()))
    }

    fn after(&self, group: &PinGroup<'_, '_>, step: &Step) -> Option<Request> {
        let text = self.text_after(group, step)?;
        self.origin().map_or_else(|| text.parse(), |origin| origin.parse(&text).map(Request::Range)).ok()
    }
}

impl Planned<'_> {
    /// A smaller step than the planned one, after which the constraint allows this version.
    pub fn lower(&self, version: &Version) -> Option<Step> {
        let Mover { group, .. } = self.mover.as_ref().filter(|mover| *version < mover.step.version)?;
        group.suiting(version).filter(|step| self.constraint.after(group, step).is_some_and(|it| it.allows(version)))
    }

    pub fn allows_by_moving(&self, version: &Version) -> bool {
        self.after.allows(version) || self.lower(version).is_some()
    }

    pub fn allows_by_moving_or_staying(&self, version: &Version) -> bool {
        self.before.allows(version) || self.allows_by_moving(version)
    }

    /// The constraint after the planned move, and where it is.
    pub fn describe(&self, scope: &Scope<'_>) -> String {
        let text = self.mover.as_ref().and_then(|mover| self.constraint.text_after(mover.group, mover.step));
        let text = text.map_or_else(|| self.constraint.text(), Cow::Owned);
        format!("`{}` in {}", text.trim(), self.constraint.holder(scope))
    }
}

/// The version that the request names with `=`, or with no operator.
pub fn exact(request: &Request) -> Option<&Version> {
    match request {
        Request::Exact(exact) => Some(exact),
        Request::Range(range) => {
            range.clauses().iter().find(|clause| clause.operator == Operator::Equal).map(|clause| &clause.version)
        }
        Request::Latest(_) | Request::LatestMatching(..) | Request::MinRequired(_) => None,
    }
}

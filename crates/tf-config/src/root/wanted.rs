//! The version of the tool that a root asks for.

use std::collections::HashSet;

use tf_versions::{Constraint, Operator, Request, Rules, Tool};

use super::model::Root;
use crate::{Error, Origin, Place, Requirement, Unknown, VersionFile};

#[derive(Debug)]
pub struct Wanted {
    pub request: Request,
    /// The places that ask for this version. Never empty.
    pub places: Vec<Place>,
}

/// A request, and where it is written.
type Asked = (Request, Place);

impl Root {
    /// The version that the version file asks for, limited by every known requirement on the tool. None means that
    /// nothing names a version. The caller decides what the root's unknowns mean for the result.
    pub fn wanted(&self) -> Result<Option<Wanted>, Error> {
        // A downloaded module may be out of date. If it rules out every version, `init -upgrade` must still be able to
        // run and replace it. The tool itself checks such a module.
        self.wanted_with(|_| true).or_else(|_| self.wanted_with(|requirement| !requirement.is_remote))
    }

    /// The unknown parts that could change what [`Self::wanted`] returns.
    pub fn version_unknowns(&self) -> impl Iterator<Item = &Unknown> {
        let of_modules = self.modules_without_tests().into_iter().flat_map(|module| &module.unknowns);
        self.own_unknowns.iter().chain(of_modules).filter(|unknown| unknown.affects.tool_version())
    }

    /// Narrows a request by `terraform_version_constraint`. Returns None if no version satisfies both.
    pub fn within_unit_constraint(&self, request: Request) -> Option<Request> {
        let Some(requirement) = &self.unit_constraint else { return Some(request) };
        if let Request::Exact(exact) = &request {
            return requirement.constraint.allows(exact).then_some(request);
        }
        // Only an exact request selects a prerelease, so a constraint that needs one leaves no version.
        let mut asked = Some((request.clone(), requirement.place.clone()));
        match without_prereleases(requirement, &mut asked).ok()? {
            Some(constraint) => request.within(&constraint),
            None => Some(request),
        }
    }

    fn wanted_with(&self, counts: fn(&Requirement) -> bool) -> Result<Option<Wanted>, Error> {
        let entry = self.version_file.as_ref().and_then(VersionFile::entry);
        let mut file = entry.map(|entry| (entry.request.clone(), entry.place.clone()));
        let mut of_unit = None;
        if let Some(requirement) = &self.unit_constraint {
            let constraint = without_prereleases(requirement, &mut file).map_err(|problem| Error::Invalid {
                place: requirement.place.clone(),
                problem: format!("terraform_version_constraint: {problem}"),
            })?;
            of_unit = constraint.map(|constraint| Requirement { constraint, ..requirement.clone() });
        }
        let of_modules = self.modules_without_tests().into_iter().flat_map(|module| &module.tool_requirements);
        let mut requirements = Vec::from_iter(of_unit.iter().chain(of_modules.filter(|each| counts(each))));
        if self.tool == Tool::OpenTofu {
            drop_terraforms_requirements(file.as_ref(), &mut requirements);
        }
        let mut seen = HashSet::new();
        requirements.retain(|requirement| seen.insert(requirement.constraint.to_string()));
        combine(file, &requirements)
    }
}

/// Terragrunt, unlike Terraform, lets a constraint name a prerelease. This returns a constraint that allows the same
/// releases and names no prerelease. An exact prerelease is stored in `file`, as if a version file had named it.
fn without_prereleases(requirement: &Requirement, file: &mut Option<Asked>) -> Result<Option<Constraint>, String> {
    let Requirement { constraint: whole, place, .. } = requirement;
    if !whole.clauses().iter().any(|clause| clause.version.is_prerelease()) {
        return Ok(Some(whole.clone()));
    }
    if matches!(file, Some((Request::Exact(exact), _)) if whole.allows(exact)) {
        return Ok(None);
    }
    let mut clauses = Vec::new();
    for clause in whole.clauses() {
        let (symbol, version) = (clause.operator.symbol(), &clause.version);
        let release = version.numbers().iter().map(u64::to_string).collect::<Vec<_>>().join(".");
        match clause.operator {
            _ if !version.is_prerelease() => clauses.push(format!("{symbol} {}", version.as_str())),
            Operator::Greater | Operator::GreaterOrEqual => clauses.push(format!(">= {release}")),
            Operator::Less | Operator::LessOrEqual => clauses.push(format!("< {release}")),
            Operator::NotEqual => {}
            Operator::Equal if file.is_none() => *file = Some((Request::Exact(version.clone()), place.clone())),
            Operator::Equal | Operator::Pessimistic => {
                return Err(format!(
                    "`{symbol} {version}` allows only prereleases. Name a prerelease that it allows in the version file"
                ));
            }
        }
    }
    (!clauses.is_empty())
        .then(|| Constraint::parse(&clauses.join(", "), Rules::Core).map_err(|error| error.to_string()))
        .transpose()
}

/// From 1.12 on, OpenTofu ignores `required_version` in a .tf file, because it assumes that the constraint is meant for
/// Terraform.
fn drop_terraforms_requirements(file: Option<&Asked>, requirements: &mut Vec<&Requirement>) {
    let lowest_of_file = file.and_then(|(request, _)| request.lowest_allowed());
    if Origin::is_required_version_ignored(lowest_of_file, requirements.iter().copied()) {
        requirements.retain(|each| each.origin != Origin::RequiredVersion);
    }
}

fn combine(file: Option<Asked>, requirements: &[&Requirement]) -> Result<Option<Wanted>, Error> {
    let start = file.as_ref().map_or(Request::Latest(None), |(request, _)| request.clone());
    let within_first = |count: usize| {
        let mut constraints = requirements[..count].iter().map(|each| &each.constraint);
        let Some(first) = constraints.next() else { return Some(start.clone()) };
        start.clone().within(&constraints.fold(first.clone(), Constraint::and))
    };
    let in_module = requirements.iter().map(|each| (Request::Range(each.constraint.clone()), each.place.clone()));
    let all: Vec<Asked> = file.iter().cloned().chain(in_module).collect();
    let request = match (within_first(requirements.len()), &file) {
        _ if all.is_empty() => return Ok(None),
        (Some(Request::Latest(Some(range))), None) => Request::Range(range),
        (Some(Request::MinRequired(None)), Some((_, place))) => {
            let problem = "min-required needs a constraint to start from; add `required_version`".into();
            return Err(Error::Invalid { place: place.clone(), problem });
        }
        (Some(request), _) => request,
        (None, _) => {
            // Find the first requirement that leaves no version. If one earlier requirement contradicts it, name only
            // those two.
            let counts = Vec::from_iter(1..=requirements.len());
            let last = counts.partition_point(|count| within_first(*count).is_some());
            let (earlier, rest) = all.split_at(last + usize::from(file.is_some()));
            let rival =
                earlier.iter().find(|(other, _)| other.clone().within(&requirements[last].constraint).is_none());
            let rivals = rival.map_or(earlier, std::slice::from_ref).iter().chain(rest.first());
            return Err(Error::Conflict(rivals.map(|(request, place)| format!("`{request}` at {place}")).collect()));
        }
    };
    Ok(Some(Wanted { request, places: all.into_iter().map(|(_, place)| place).collect() }))
}

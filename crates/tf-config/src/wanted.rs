//! The version that a folder asks for.

use std::collections::BTreeSet;
use std::path::Path;

use tf_versions::{Constraint, Request, Rules, Tool};

use crate::modules::{self, Origin, Requirement, Root};
use crate::terragrunt::{Configs, Unit};
use crate::version_file::version_file;
use crate::{Error, Place};

#[derive(Debug)]
#[non_exhaustive]
pub struct Wanted {
    pub request: Request,
    /// What asks for it; never empty.
    pub places: Vec<Place>,
}

type Wish = (Request, Place);

/// The nearest version file at or above `unit`, within the unit's `terraform_version_constraint` and every
/// `required_version` of the module in `module`.
///
/// The two folders are the same, except where Terragrunt works in a copy. None means that nothing names a version.
pub fn wanted(tool: Tool, unit: &Path, module: &Path) -> Result<Option<Wanted>, Error> {
    wanted_with(tool, unit, module, &Configs::default(), &drop)
}

/// The same, with Terragrunt's files shared between calls, and a warning for each pin that could not be counted.
pub fn wanted_with(
    tool: Tool,
    unit: &Path,
    module: &Path,
    configs: &Configs,
    warn: &dyn Fn(String),
) -> Result<Option<Wanted>, Error> {
    let mut file = version_file(unit, tool)?.map(|entry| (entry.request, entry.place));
    let config = configs.unit(unit).unwrap_or_else(|error| {
        warn(not_counted(&error));
        None
    });
    let mut requirements = Vec::new();
    if let Some((text, place)) = config.as_ref().and_then(|config| terragrunts_constraint(config, warn)) {
        match (Constraint::parse(&text, Rules::Core), text.parse()) {
            (Ok(constraint), _) => requirements.push(Requirement { constraint, place, origin: Origin::Terragrunt }),
            // Unlike Terraform, Terragrunt lets a constraint name a prerelease.
            (_, Ok(exact)) if file.is_none() => file = Some((exact, place)),
            (Err(error @ tf_versions::Error::Prerelease), _) => warn(not_counted(&format!("{place}: {error}"))),
            (Err(error), _) => {
                return Err(Error::Invalid { place, problem: format!("terraform_version_constraint: {error}") });
            }
        }
    }

    let root = match config {
        // There is no working copy to read, so count what Terragrunt would put in one.
        Some(config) if unit == module => Root {
            folders: config.local_source().into_iter().chain([unit.to_owned()]).collect(),
            generated: config.generated_pins(),
        },
        _ => Root { folders: vec![module.to_owned()], generated: Vec::new() },
    };
    match modules::requirements(&root, tool) {
        // The version is known without them, and the tool explains a broken file better than we can.
        Err(_) if matches!(file, Some((Request::Exact(_), _))) => {}
        found => requirements.extend(found?),
    }
    if tool == Tool::OpenTofu {
        drop_terraforms_requirements(file.as_ref(), &mut requirements);
    }
    let mut seen = BTreeSet::new();
    requirements.retain(|requirement| seen.insert(requirement.constraint.to_string()));
    combine(file, &requirements)
}

fn terragrunts_constraint(config: &Unit, warn: &dyn Fn(String)) -> Option<(String, Place)> {
    let found = config.attribute("terraform_version_constraint").map_err(|error| warn(not_counted(&error))).ok()??;
    // The place to edit is where the version is written, which may be a local in another file.
    let digit = found.text.as_str().find(|each: char| each.is_ascii_digit());
    let written = digit.and_then(|digit| found.text.origin(digit..digit + 1));
    let place = written.map_or(found.place, |(file, span)| file.place(span.start));
    Some((found.text.as_str().to_owned(), place)).filter(|(text, _)| !text.is_empty())
}

fn not_counted(cause: &dyn std::fmt::Display) -> String {
    format!(
        "the version is chosen without any `terraform_version_constraint`, which cannot be worked out: {cause}. Write \
         it as a plain string, or pin the version in a version file"
    )
}

/// From 1.12 on, OpenTofu takes `required_version` in a .tf file to be about Terraform.
fn drop_terraforms_requirements(file: Option<&Wish>, requirements: &mut Vec<Requirement>) {
    let is_for_opentofu =
        |each: &Requirement| each.origin != Origin::RequiredVersion || modules::is_opentofus(&each.place.path);
    let lowest_of_file = file.and_then(|(request, _)| match request {
        Request::Exact(exact) => Some(exact.clone()),
        Request::Range(range) | Request::Latest(Some(range)) => range.lowest_allowed(),
        Request::Latest(None) => None,
    });
    let lowest_of_own =
        requirements.iter().filter(|each| is_for_opentofu(each)).filter_map(|each| each.constraint.lowest_allowed());
    if lowest_of_own.chain(lowest_of_file).any(|lowest| lowest.numbers() >= [1, 12].as_slice()) {
        requirements.retain(is_for_opentofu);
    }
}

fn combine(file: Option<Wish>, requirements: &[Requirement]) -> Result<Option<Wanted>, Error> {
    let start = file.as_ref().map_or(Request::Latest(None), |(request, _)| request.clone());
    let within_first = |count: usize| {
        let mut constraints = requirements[..count].iter().map(|each| &each.constraint);
        let Some(first) = constraints.next() else { return Some(start.clone()) };
        start.clone().within(&constraints.fold(first.clone(), Constraint::and))
    };
    let in_module = requirements.iter().map(|each| (Request::Range(each.constraint.clone()), each.place.clone()));
    let wishes: Vec<Wish> = file.iter().cloned().chain(in_module).collect();
    let request = match (within_first(requirements.len()), &file) {
        _ if wishes.is_empty() => return Ok(None),
        (Some(Request::Latest(Some(range))), None) => Request::Range(range),
        (Some(request), Some((_, place))) if request.to_string() == "min-required" => {
            let problem = "min-required needs a constraint to start from; add `required_version`".into();
            return Err(Error::Invalid { place: place.clone(), problem });
        }
        (Some(request), _) => request,
        (None, _) => {
            // The first requirement that leaves no version, and the one before it that it contradicts, if one does.
            let counts = Vec::from_iter(1..=requirements.len());
            let last = counts.partition_point(|count| within_first(*count).is_some());
            let (earlier, rest) = wishes.split_at(last + usize::from(file.is_some()));
            let rival =
                earlier.iter().find(|(other, _)| other.clone().within(&requirements[last].constraint).is_none());
            let rivals = rival.map_or(earlier, std::slice::from_ref).iter().chain(rest.first());
            return Err(Error::Conflict(rivals.map(|(wish, place)| format!("`{wish}` at {place}")).collect()));
        }
    };
    Ok(Some(Wanted { request, places: wishes.into_iter().map(|(_, place)| place).collect() }))
}

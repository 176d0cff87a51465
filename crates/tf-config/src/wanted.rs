//! The version that a folder asks for.

use std::collections::BTreeSet;
use std::path::Path;

use tf_versions::{Request, Tool};

use crate::modules::{self, Requirement};
use crate::{Error, Place, version_file};

#[derive(Debug)]
#[non_exhaustive]
pub struct Wanted {
    pub request: Request,
    /// What asks for it; never empty.
    pub places: Vec<Place>,
}

/// The nearest version file at or above `unit`, within every `required_version` of the module in `module`.
///
/// The two folders are the same, except where Terragrunt works in a copy. None means that nothing names a version.
pub fn wanted(tool: Tool, unit: &Path, module: &Path) -> Result<Option<Wanted>, Error> {
    let file = version_file::nearest(unit, tool)?;
    let is_exact = matches!(file, Some((Request::Exact(_), _)));
    let mut requirements = match modules::requirements(module, tool) {
        // The version is known without them, and the tool explains a broken file better than we can.
        Err(_) if is_exact => Vec::new(),
        requirements => requirements?,
    };
    // From 1.12 on, OpenTofu takes `required_version` in a .tf file to be about Terraform.
    let is_for_opentofu =
        |each: &Requirement| each.place.path.to_string_lossy().trim_end_matches(".json").ends_with(".tofu");
    let lowest_of_file = file.iter().filter_map(|(request, _)| match request {
        Request::Exact(exact) => Some(exact.clone()),
        Request::Range(range) => range.lowest_allowed(),
        Request::Latest(_) => None,
    });
    let lowest_of_own =
        requirements.iter().filter(|each| is_for_opentofu(each)).filter_map(|each| each.constraint.lowest_allowed());
    if tool == Tool::OpenTofu
        && lowest_of_file.chain(lowest_of_own).any(|lowest| lowest.numbers() >= [1, 12].as_slice())
    {
        requirements.retain(is_for_opentofu);
    }
    let mut seen = BTreeSet::new();
    requirements.retain(|requirement| seen.insert(requirement.constraint.to_string()));

    let in_module = requirements.iter().map(|each| (Request::Range(each.constraint.clone()), each.place.clone()));
    let wishes: Vec<(Request, Place)> = file.into_iter().chain(in_module).collect();
    let Some((first, _)) = wishes.first() else { return Ok(None) };
    let mut request = first.clone();
    let first_requirement = wishes.len() - requirements.len();
    for (index, Requirement { constraint, .. }) in (first_requirement..).zip(&requirements) {
        // The first one is already in the request, but may yet prove exact or empty.
        let so_far = if index == 0 { Request::Latest(None) } else { request };
        request = match so_far.within(constraint) {
            Some(Request::Latest(Some(range))) if index == 0 => Request::Range(range),
            Some(narrowed) => narrowed,
            None => {
                let earlier = &wishes[..index];
                let rival = earlier.iter().find(|(other, _)| other.clone().within(constraint).is_none());
                let rivals = rival.map_or(earlier, std::slice::from_ref).iter().chain([&wishes[index]]);
                return Err(Error::Conflict(rivals.map(|(wish, place)| format!("`{wish}` at {place}")).collect()));
            }
        };
    }
    Ok(Some(Wanted { request, places: wishes.into_iter().map(|(_, place)| place).collect() }))
}

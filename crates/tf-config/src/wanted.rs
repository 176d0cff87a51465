//! The version that a folder asks for.

use std::collections::BTreeSet;
use std::path::Path;

use tf_versions::{Constraint, Operator, Request, Rules, Tool};

use crate::modules::{self, Origin, Requirement, Root};
use crate::terragrunt::Unit;
use crate::version_file::version_file_behind_links;
use crate::{Error, Place, code_file};

#[derive(Debug)]
pub struct Wanted {
    pub request: Request,
    /// The places that ask for this version. Never empty.
    pub places: Vec<Place>,
    /// The place of a remote `source` that has no working copy yet. That module may have further constraints.
    pub unread_source: Option<Place>,
}

type Wish = (Request, Place);

/// The version that the nearest version file at or above `unit` asks for, limited by the unit's
/// `terraform_version_constraint` and by every `required_version` of the module in `module`.
///
/// The two folders are the same, except where Terragrunt works in a copy. None means that nothing names a version.
/// `config` is the unit's configuration, and `warn` is called for each pin that could not be read.
pub fn wanted(
    tool: Tool,
    unit: &Path,
    module: &Path,
    config: Result<Option<Unit>, Error>,
    warn: &dyn Fn(String),
) -> Result<Option<Wanted>, Error> {
    let mut file = version_file_behind_links(unit, tool)?.map(|entry| (entry.request, entry.place));
    let config = config.unwrap_or_else(|error| {
        warn(not_counted(&error));
        None
    });
    let mut requirements = Vec::new();
    if let Some((text, place)) = config.as_ref().and_then(|config| terragrunts_constraint(config, warn)) {
        let constraint = match Constraint::parse(&text, Rules::Core) {
            Err(tf_versions::Error::Prerelease) => without_prereleases(&text, &place, &mut file),
            parsed => parsed.map(Some).map_err(|error| error.to_string()),
        };
        let constraint = constraint.map_err(|error| Error::Invalid {
            place: place.clone(),
            problem: format!("terraform_version_constraint: {error}"),
        })?;
        requirements.extend(constraint.map(|constraint| Requirement { constraint, place, origin: Origin::Terragrunt }));
    }

    let (mut doubts, mut unread_source) = (Vec::new(), None);
    let root = match config {
        // There is no working copy to read, so count what Terragrunt would put in one.
        Some(config) if unit == module => {
            let source = config.in_block("terraform", "source").map_err(|error| doubts.push(error)).ok().flatten();
            let local = config.local_source();
            let is_remote = |source: &str| local.is_none() && !config.folder().join(source).is_dir();
            unread_source = source.filter(|source| is_remote(source.text.as_str())).map(|source| source.place);
            Root {
                folders: local.into_iter().chain([unit.to_owned()]).collect(),
                generated: config.generated_pins(&mut doubts),
            }
        }
        _ => Root { folders: vec![module.to_owned()], generated: Vec::new() },
    };
    match modules::requirements(&root, tool, &mut doubts) {
        // The version file already gives an exact version, and the tool will report a broken file better than this
        // crate can.
        Err(_) if matches!(file, Some((Request::Exact(_), _))) => {}
        found => requirements.extend(found?),
    }
    if tool == Tool::OpenTofu {
        drop_terraforms_requirements(file.as_ref(), &mut requirements);
    }
    let mut seen = BTreeSet::new();
    requirements.retain(|requirement| seen.insert(requirement.constraint.to_string()));
    let wanted = combine(file, &requirements)?;
    if !matches!(wanted, Some(Wanted { request: Request::Exact(_), .. })) {
        for doubt in doubts {
            warn(format!(
                "the version is chosen without any `required_version` that the unit's `source` or a `generate` block \
                 may add: {doubt}. Pin an exact version in a version file or in `terraform_version_constraint`"
            ));
        }
    }
    Ok(wanted.map(|wanted| Wanted { unread_source, ..wanted }))
}

/// Terragrunt, unlike Terraform, lets a constraint name a prerelease. This returns a constraint that allows the same
/// releases and names no prerelease. An exact prerelease is stored in `file`, as if a version file had named it.
fn without_prereleases(text: &str, place: &Place, file: &mut Option<Wish>) -> Result<Option<Constraint>, String> {
    let whole = Constraint::parse(text, Rules::Module(Tool::Terraform)).map_err(|error| error.to_string())?;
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

fn terragrunts_constraint(config: &Unit, warn: &dyn Fn(String)) -> Option<(String, Place)> {
    const NAME: &str = "terraform_version_constraint";
    let found = config.attribute(NAME).unwrap_or_else(|error| {
        let readable = config.readable_attribute(NAME).ok().flatten();
        warn(match &readable {
            None => not_counted(&error),
            Some(readable) => {
                let fix = if matches!(error, Error::Unevaluated { .. }) {
                    "Write that path as a plain string"
                } else {
                    "Fix that error"
                };
                format!(
                    "`{NAME}` at {} is used, but an include that cannot be worked out may replace it: {error}. \
                     {fix}, or set the constraint in the unit's own file",
                    readable.place
                )
            }
        });
        readable
    })?;
    // The place to edit is where the version is written, which may be a local in another file.
    let digit = found.text.as_str().find(|each: char| each.is_ascii_digit());
    let written = digit.and_then(|digit| found.text.origin(digit..digit + 1));
    let place = written.map_or(found.place, |(file, span)| file.place(span.start));
    Some((found.text.as_str().to_owned(), place)).filter(|(text, _)| !text.is_empty())
}

fn not_counted(cause: &Error) -> String {
    let fix = if matches!(cause, Error::Unevaluated { .. }) { "Write it as a plain string" } else { "Fix that error" };
    format!(
        "the version is chosen without any `terraform_version_constraint`, which cannot be worked out: \
         {cause}. {fix}, or pin the version in a version file"
    )
}

/// From 1.12 on, OpenTofu ignores `required_version` in a .tf file, because it assumes that the constraint is meant for
/// Terraform.
fn drop_terraforms_requirements(file: Option<&Wish>, requirements: &mut Vec<Requirement>) {
    let is_for_opentofu =
        |each: &Requirement| each.origin != Origin::RequiredVersion || code_file::is_tofu(&each.place.path);
    let lowest_of_file = file.and_then(|(request, _)| request.lowest_allowed());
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
            let (earlier, rest) = wishes.split_at(last + usize::from(file.is_some()));
            let rival =
                earlier.iter().find(|(other, _)| other.clone().within(&requirements[last].constraint).is_none());
            let rivals = rival.map_or(earlier, std::slice::from_ref).iter().chain(rest.first());
            return Err(Error::Conflict(rivals.map(|(wish, place)| format!("`{wish}` at {place}")).collect()));
        }
    };
    Ok(Some(Wanted { request, places: wishes.into_iter().map(|(_, place)| place).collect(), unread_source: None }))
}

//! What `get` is asked for.

use anyhow::{Result, bail};

use super::command::{Network, PinName};
use super::options::Options;
use super::policy::Policies;
use super::selection::Selection;
use super::usage::WrongUsage;

pub const ATTRIBUTES: [&str; 13] = [
    "target",
    "filepath",
    "filename",
    "code",
    "name",
    "source",
    "version",
    "versions",
    "constraint",
    "lower_constraint_operator",
    "lower_constraint",
    "upper_constraint_operator",
    "upper_constraint",
];

pub struct Get {
    pub selection: Selection,
    pub pins: PinName,
    pub query: Query,
    pub policies: Policies,
    pub as_json: bool,
}

pub enum Query {
    /// `get providers` or `get modules`.
    Names,
    /// The one attribute that needs the network.
    Versions(Box<VersionsQuery>),
    /// The text of each pin's block.
    Code,
    Attribute(Attribute),
}

pub struct VersionsQuery {
    pub only_allowed: bool,
    pub top: Option<usize>,
    pub network: Network,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attribute {
    Target,
    FilePath,
    FileName,
    Name,
    Source,
    Version,
    Constraint,
    BoundOperator(Bound),
    BoundVersion(Bound),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bound {
    Lower,
    Upper,
}

impl Get {
    pub(super) fn resolve(subject: &str, options: &Options<'_>) -> Result<Self> {
        Ok(Self {
            query: if subject.ends_with('s') { Query::Names } else { Query::resolve(options)? },
            selection: Selection::resolve(options)?,
            pins: PinName::of_subject(subject, options)?,
            policies: Policies::for_checks(options)?,
            as_json: options.wants_json()?,
        })
    }
}

impl Query {
    /// The tool decides a pin's registry, and so also which rules match the pin.
    pub fn depends_on_the_tool(&self) -> bool {
        use Attribute::{BoundOperator, BoundVersion, Constraint};
        matches!(self, Self::Versions(_) | Self::Attribute(Constraint | BoundOperator(_) | BoundVersion(_)))
    }

    fn resolve(options: &Options<'_>) -> Result<Self> {
        Ok(Self::Attribute(match options.argument("attribute").unwrap_or_default() {
            "versions" => {
                let only_allowed = options.is_on("allowed")?;
                let top = options.parsed("top")?;
                let network = Network::resolve(options)?;
                return Ok(Self::Versions(VersionsQuery { only_allowed, top, network }.into()));
            }
            "code" => return Ok(Self::Code),
            "target" => Attribute::Target,
            "filepath" => Attribute::FilePath,
            "filename" => Attribute::FileName,
            "name" => Attribute::Name,
            "source" => Attribute::Source,
            "version" => Attribute::Version,
            "constraint" => Attribute::Constraint,
            "lower_constraint_operator" => Attribute::BoundOperator(Bound::Lower),
            "lower_constraint" => Attribute::BoundVersion(Bound::Lower),
            "upper_constraint_operator" => Attribute::BoundOperator(Bound::Upper),
            "upper_constraint" => Attribute::BoundVersion(Bound::Upper),
            _ => bail!(WrongUsage(format!("name an attribute: {}", ATTRIBUTES.join(", ")))),
        }))
    }
}

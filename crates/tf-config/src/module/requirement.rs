//! One constraint on the tool's version or on a provider.

use tf_versions::{Constraint, Error, Rules, Tool, Version};

use crate::{Place, Span};

#[derive(Debug, Clone)]
pub struct Requirement {
    pub origin: Origin,
    /// The constraint after evaluation, without blanks at its end.
    pub text: String,
    pub constraint: Constraint,
    /// Where the version is written, which may be a local in another file.
    pub place: Place,
    /// The bytes that hold the end of `text`, or all of it. A pin's version ends where these bytes end. None if that
    /// end is not written in any file, as with a bare number or an escape sequence.
    pub span: Option<Span>,
    /// Whether the requirement is in a downloaded module, and so cannot be edited.
    pub is_remote: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// `required_version` in a `.tf` file. OpenTofu ignores it from 1.12 on.
    RequiredVersion,
    /// `required_version` in a `.tofu` file.
    TofuRequiredVersion,
    /// OpenTofu's `language { compatible_with { … } }`.
    Language,
    /// `terraform_version_constraint`.
    Terragrunt,
    RequiredProvider,
    /// The old `version` in a `provider` block.
    ProviderBlock,
}

impl Origin {
    /// Parses a constraint as the real tool would in this place.
    pub fn parse(self, text: &str) -> Result<Constraint, Error> {
        match self {
            Self::RequiredProvider | Self::ProviderBlock => Constraint::parse(text, Rules::Provider),
            // Terragrunt, unlike Terraform, lets a constraint name a prerelease.
            Self::Terragrunt => match Constraint::parse(text, Rules::Core) {
                Err(Error::Prerelease) => Constraint::parse(text, Rules::Module(Tool::Terraform)),
                parsed => parsed,
            },
            _ => Constraint::parse(text, Rules::Core),
        }
    }

    /// From 1.12 on, OpenTofu ignores `required_version` in a .tf file. This tells whether a root's version file, or its
    /// other requirements, ask for such a version.
    pub fn is_required_version_ignored<'a>(
        lowest_of_file: Option<Version>,
        requirements: impl Iterator<Item = &'a Requirement>,
    ) -> bool {
        let for_opentofu = requirements.filter(|each| each.origin != Self::RequiredVersion);
        let mut lowest = for_opentofu.filter_map(|each| each.constraint.lowest_allowed()).chain(lowest_of_file);
        lowest.any(|version| version.numbers() >= [1, 12].as_slice())
    }

    /// The name of the attribute, for messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::RequiredVersion | Self::TofuRequiredVersion => "required_version",
            Self::Language => "opentofu",
            Self::Terragrunt => "terraform_version_constraint",
            Self::RequiredProvider | Self::ProviderBlock => "version",
        }
    }
}

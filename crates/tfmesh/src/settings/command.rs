//! Everything that each command needs to know from the user.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap_complete::Shell;
use tf_install::Mirror;

use super::file::SettingsFile;
use super::get::Get;
use super::options::{Options, Origin};
use super::patterns::SourceGlob;
use super::policy::Policies;
use super::selection::Selection;
use super::usage::WrongUsage;
use super::values::parse_platform;
use super::variables::Variables;
use crate::pin::{Pin, Target};

const ENGINE_MIRROR: &str = "TF_ENGINE_MIRROR";

pub enum Command {
    Get(Box<Get>),
    Set(Box<Set>),
    Plan { update: Box<Update>, is_check: bool },
    Apply { update: Box<Update>, is_approved: bool },
    Lock(Box<Lock>),
    Init { folder: PathBuf, as_json: bool },
    Licenses,
    Completions(Shell),
}

/// What `plan` and `apply` share.
pub struct Update {
    pub selection: Selection,
    /// Empty selects every pin.
    pub targets: Vec<PinName>,
    pub moves_commits: bool,
    pub policies: Policies,
    /// None leaves the lock files alone.
    pub locking: Option<Locking>,
    pub network: Network,
    pub format: Format,
}

pub struct Set {
    pub selection: Selection,
    /// None for `set source`, whose pattern is in `policies`.
    pub pins: Option<PinName>,
    pub attribute: SetAttribute,
    pub value: String,
    pub policies: Policies,
    /// None leaves the lock files alone.
    pub locking: Option<Locking>,
    pub network: Network,
    pub is_forced: bool,
    pub is_dry_run: bool,
    pub as_json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SetAttribute {
    Version,
    Constraint,
}

pub struct Lock {
    pub selection: Selection,
    pub policies: Policies,
    pub locking: Locking,
    pub network: Network,
    pub is_check: bool,
    pub as_json: bool,
}

/// Every pin of one type, or those of them that have one name.
pub struct PinName {
    pub target: Target,
    pub name: Option<String>,
}

pub struct Locking {
    /// If there are none, each lock file keeps its own platforms.
    pub platforms: Vec<String>,
    pub upgrades: bool,
    pub runs_init: bool,
}

/// This type has no `Debug`, because it holds tokens.
pub struct Network {
    pub mirror: Option<Mirror>,
    /// For tokens, proxies, certificates and the CLI configuration.
    pub variables: Variables,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text {
        is_verbose: bool,
        may_be_coloured: bool,
    },
    Json,
    Markdown {
        is_verbose: bool,
    },
    /// Only the sources that have a major upgrade.
    Majors,
}

impl Command {
    pub fn resolve(mut options: Options<'_>) -> Result<Self> {
        if !matches!(options.command[..], ["init" | "licenses" | "completions"]) {
            options.file = SettingsFile::find(&options.folder())?;
        }
        let options = &options;
        Ok(match options.command[..] {
            ["get", subject] => Self::Get(Get::resolve(subject, options)?.into()),
            ["set", subject] => Self::Set(Set::resolve(subject, options)?.into()),
            ["plan"] => Self::Plan { update: Update::resolve(options)?.into(), is_check: options.is_on("check")? },
            ["apply"] => {
                Self::Apply { update: Update::resolve(options)?.into(), is_approved: options.is_on("auto-approve")? }
            }
            ["lock"] => Self::Lock(Lock::resolve(options)?.into()),
            ["init"] => Self::Init { folder: options.folder(), as_json: options.wants_json()? },
            ["licenses"] => Self::Licenses,
            _ => Self::Completions(*options.arguments.get_one("shell").context("no shell")?),
        })
    }
}

impl Update {
    fn resolve(options: &Options<'_>) -> Result<Self> {
        let format = Format::resolve(options)?;
        let selection = Selection::resolve(options)?;
        let upgrades = options.turned_on("upgrade", options.file.keys.upgrade)?.is_some();
        Ok(Self {
            targets: options.targets().iter().map(|words| PinName::of_target(words)).collect::<Result<_>>()?,
            moves_commits: options.turned_on("commit-pins", options.file.keys.commit_pins)?.is_some(),
            policies: Policies::for_updates(options, selection.is_recursive)?,
            locking: Locking::unless_turned_off(options, upgrades)?,
            network: Network::resolve(options)?,
            selection,
            format,
        })
    }
}

impl Set {
    fn resolve(subject: &str, options: &Options<'_>) -> Result<Self> {
        let is_version = options.argument("attribute") == Some("version");
        let is_forced = options.is_on("force")?;
        let looks_up = is_version && !is_forced;
        let policies = Policies::for_checks(options)?;
        let (pins, policies) = match options.argument("glob") {
            Some(glob) => (None, policies.only_for(SourceGlob::new(glob).map_err(WrongUsage)?)),
            None => (Some(PinName::of_subject(subject, options)?), policies),
        };
        Ok(Self {
            selection: Selection::resolve(options)?,
            pins,
            attribute: if is_version { SetAttribute::Version } else { SetAttribute::Constraint },
            value: options.argument("value").context("no value")?.trim().into(),
            policies,
            locking: if looks_up { Locking::unless_turned_off(options, false)? } else { None },
            network: if looks_up { Network::resolve(options)? } else { Network::without_mirror(options) },
            is_forced,
            is_dry_run: options.is_on("what-if")?,
            as_json: options.wants_json()?,
        })
    }
}

impl SetAttribute {
    pub fn name(self) -> &'static str {
        match self {
            Self::Version => "version",
            Self::Constraint => "constraint",
        }
    }
}

impl Lock {
    fn resolve(options: &Options<'_>) -> Result<Self> {
        Ok(Self {
            selection: Selection::resolve(options)?,
            policies: Policies::for_lock_files(options)?,
            // The key in the file would make `lock --check` fail at every new release.
            locking: Locking::resolve(options, options.is_on("upgrade")?, false)?,
            network: Network::without_mirror(options),
            is_check: options.is_on("check")?,
            as_json: options.wants_json()?,
        })
    }
}

impl PinName {
    /// `subject` is the word after `get` or `set`.
    pub(super) fn of_subject(subject: &str, options: &Options<'_>) -> Result<Self> {
        let target = Target::named(subject).context("no such command")?;
        Ok(Self { target, name: options.argument("name").map(String::from) })
    }

    fn of_target(words: &[&str]) -> Result<Self> {
        let name = words.get(1).copied();
        match words.first().and_then(|word| Target::named(word)) {
            Some(target) if target.has_names() => Ok(Self { target, name: name.map(String::from) }),
            // The original tfmesh needs two words, as in `--target terraform terraform`.
            Some(target) if name.is_none_or(|name| Target::named(name) == Some(target)) => {
                Ok(Self { target, name: None })
            }
            _ => bail!(WrongUsage("each --target takes one of terraform, provider NAME, module NAME or engine".into())),
        }
    }

    pub fn matches(&self, pin: &Pin) -> bool {
        pin.target == self.target && self.name.as_ref().is_none_or(|name| pin.name == *name)
    }
}

impl Locking {
    fn unless_turned_off(options: &Options<'_>, upgrades: bool) -> Result<Option<Self>> {
        let runs_init = options.turned_on("run-init", None)?;
        match (options.switch("lock", options.file.keys.lock)?.filter(|lock| !lock.value), runs_init) {
            (Some(off), Some(origin)) => {
                bail!(WrongUsage(format!("{origin} changes lock files, but {} is false; pass --lock", off.origin)))
            }
            (Some(_), None) => Ok(None),
            (None, runs_init) => Self::resolve(options, upgrades, runs_init.is_some()).map(Some),
        }
    }

    fn resolve(options: &Options<'_>, upgrades: bool, runs_init: bool) -> Result<Self> {
        let platforms = options.list("platform", &options.file.keys.platform).parse_each(parse_platform)?;
        Ok(Self { platforms, upgrades, runs_init })
    }
}

impl Network {
    pub(super) fn resolve(options: &Options<'_>) -> Result<Self> {
        let mirror = match options.parsed("mirror")? {
            Some(own) => Some(own),
            None => {
                let parsed = options.variables.get(ENGINE_MIRROR).map(str::parse).transpose();
                parsed.map_err(|cause| Origin::Variable(ENGINE_MIRROR.into()).bad_value(cause))?
            }
        };
        Ok(Self { mirror, ..Self::without_mirror(options) })
    }

    /// For a command that never lists the tool's releases. A bad mirror must not stop such a command.
    fn without_mirror(options: &Options<'_>) -> Self {
        Self { mirror: None, variables: options.variables.clone() }
    }
}

impl Format {
    fn resolve(options: &Options<'_>) -> Result<Self> {
        let is_verbose = options.is_on("verbose")?;
        let lists_majors = options.command == ["plan"] && options.is_on("list-majors")?;
        Ok(match (options.wants_json()?, options.is_on("markdown")?, lists_majors) {
            (false, false, false) => Self::Text { is_verbose, may_be_coloured: !options.is_on("no-color")? },
            (true, false, false) => Self::Json,
            (false, true, false) => Self::Markdown { is_verbose },
            (false, false, true) => Self::Majors,
            _ => bail!(WrongUsage("--markdown, --json and --list-majors cannot be used together; choose one".into())),
        })
    }
}

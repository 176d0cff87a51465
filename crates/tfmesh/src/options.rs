//! An option's value comes from its flag, or else from its variable. Some options fall back to `.tfmesh.toml`.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::str::FromStr;
use std::{fmt, iter};

use anyhow::{Result, anyhow};
use clap::builder::{BoolishValueParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

use crate::config::Config;
use crate::pattern::Paths;
use crate::pin::Target;
use crate::usage::WrongUsage;
use crate::variables::{Variables, full_name};

pub struct Options<'a> {
    /// The names of the subcommands, such as `["get", "provider"]`.
    pub command: Vec<&'a str>,
    pub arguments: &'a ArgMatches,
    pub variables: Variables,
    pub config: Config,
}

impl<'a> Options<'a> {
    pub fn new(mut arguments: &'a ArgMatches) -> Result<Self> {
        let assignments_of = |level: &'a ArgMatches| level.get_many::<String>("var").into_iter().flatten();
        let (mut command, mut assignments) = (Vec::new(), Vec::from_iter(assignments_of(arguments)));
        while let Some((name, inner)) = arguments.subcommand() {
            command.push(name);
            assignments.extend(assignments_of(inner));
            arguments = inner;
        }
        Ok(Self { command, arguments, variables: Variables::new(assignments.into_iter())?, config: Config::default() })
    }

    pub fn read_config(&mut self) -> Result<()> {
        self.config = Config::find(&self.folder())?;
        Ok(())
    }

    pub fn folder(&self) -> PathBuf {
        self.text("terraform-folder").unwrap_or(".").into()
    }

    pub fn is_recursive(&self) -> Result<bool> {
        self.switch_or("recursive", self.config.settings.recursive)
    }

    pub fn file_pattern(&self) -> Option<&str> {
        self.text("terraform-file-pattern").or(self.config.settings.terraform_file_pattern.as_deref())
    }

    pub fn excluded(&self) -> Result<Paths> {
        let paths = match self.list("exclude") {
            Some(given) => Paths::new(&self.folder(), given),
            None => Paths::new(&self.config.folder, self.config.settings.exclude.list()),
        };
        Ok(paths.map_err(|cause| {
            WrongUsage(format!("bad value for --exclude, or for `exclude` in .tfmesh.toml: {cause}"))
        })?)
    }

    /// The values of a repeatable option. In the option's variable, spaces separate the values.
    pub fn list(&self, name: &str) -> Option<Vec<&str>> {
        let given = self.arguments.try_get_many::<String>(name).ok().flatten();
        let given = given.map(|values| values.map(String::as_str).collect());
        given.or_else(|| Some(self.variable(name)?.split_whitespace().collect()))
    }

    /// The value of an argument on the command line, if this command has that argument.
    pub fn argument(&self, name: &str) -> Option<&'a str> {
        self.arguments.try_get_one::<String>(name).ok().flatten().map(String::as_str)
    }

    pub fn value<T: FromStr<Err: fmt::Display>>(&self, name: &str) -> Result<Option<T>> {
        let parsed = self.text(name).map(str::parse).transpose();
        parsed.map_err(|cause| anyhow!(WrongUsage(format!("bad value for --{name} or {}: {cause}", full_name(name)))))
    }

    pub fn switch(&self, name: &str) -> Result<bool> {
        self.switch_or(name, None)
    }

    pub fn switch_or(&self, name: &str, in_the_file: Option<bool>) -> Result<bool> {
        if self.arguments.value_source(name) == Some(ValueSource::CommandLine) {
            return Ok(self.arguments.get_flag(name));
        }
        let Some(text) = self.variable(name) else { return Ok(in_the_file.unwrap_or(false)) };
        let parsed = BoolishValueParser::new().parse_ref(&Command::new("tfmesh"), None, OsStr::new(text));
        parsed.map_err(|_| anyhow!(WrongUsage(format!("{} must be true or false", full_name(name)))))
    }

    /// The one or two words of each `--target`.
    pub fn targets(&self) -> Vec<Vec<&str>> {
        if let Some(given) = self.arguments.get_occurrences::<String>("target") {
            return given.map(|words| words.map(String::as_str).collect()).collect();
        }
        let mut words = self.variable("target").unwrap_or_default().split_whitespace();
        let next_target = || {
            let word = words.next()?;
            let name = Target::named(word).is_some_and(Target::has_names).then(|| words.next()).flatten();
            Some(iter::once(word).chain(name).collect())
        };
        iter::from_fn(next_target).collect()
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.argument(name).or_else(|| self.variable(name))
    }

    /// `TFMESH_PLAN_VERBOSE` is for one command, and `TFMESH_VERBOSE` for all.
    fn variable(&self, name: &str) -> Option<&str> {
        let for_command = |words: usize| full_name(&[&self.command[..words], &[name]].concat().join("_"));
        (0..=self.command.len()).rev().find_map(|words| self.variables.get(&for_command(words)))
    }
}

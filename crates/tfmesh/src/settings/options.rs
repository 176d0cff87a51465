//! Finds one option's value: in its flag, or else in its variable, or else in `.tfmesh.toml`.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::str::FromStr;
use std::{fmt, iter};

use anyhow::Result;
use clap::builder::{BoolishValueParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

use super::file::{FILE_NAME, SettingsFile, Texts};
use super::usage::WrongUsage;
use super::variables::{Variables, full_name};
use crate::pin::Target;

/// A value, and where the user set it.
#[derive(Clone)]
pub struct Setting<T> {
    pub value: T,
    pub origin: Origin,
}

#[derive(Clone)]
pub enum Origin {
    Flag(&'static str),
    Variable(String),
    /// A top-level key of `.tfmesh.toml`.
    Key(&'static str),
}

pub struct Options<'a> {
    /// The names of the subcommands, such as `["get", "provider"]`.
    pub(super) command: Vec<&'a str>,
    pub(super) arguments: &'a ArgMatches,
    pub(super) variables: Variables,
    pub(super) file: SettingsFile,
}

impl<'a> Options<'a> {
    /// Does not read `.tfmesh.toml` yet, so that an error in that file can be printed as JSON.
    pub fn new(mut arguments: &'a ArgMatches) -> Result<Self> {
        let assignments_of = |level: &'a ArgMatches| level.get_many::<String>("var").into_iter().flatten();
        let mut command = Vec::new();
        let mut assignments = Vec::from_iter(assignments_of(arguments));
        while let Some((name, inner)) = arguments.subcommand() {
            command.push(name);
            assignments.extend(assignments_of(inner));
            arguments = inner;
        }
        let variables = Variables::new(assignments.into_iter())?;
        Ok(Self { command, arguments, variables, file: SettingsFile::default() })
    }

    pub fn wants_json(&self) -> Result<bool> {
        self.is_on("json")
    }

    pub(super) fn folder(&self) -> PathBuf {
        self.text("terraform-folder", None).map_or(".", |folder| folder.value).into()
    }

    /// The value of an argument on the command line, if this command has that argument.
    pub(super) fn argument(&self, name: &str) -> Option<&'a str> {
        self.arguments.try_get_one::<String>(name).ok().flatten().map(String::as_str)
    }

    pub(super) fn text<'s>(&'s self, name: &'static str, key: Option<&'s str>) -> Option<Setting<&'s str>> {
        let flag = self.argument(name).map(|value| Setting { value, origin: Origin::Flag(name) });
        flag.or_else(|| self.variable(name)).or(key.map(|value| Setting { value, origin: Origin::Key(name) }))
    }

    pub(super) fn parsed<T: FromStr<Err: fmt::Display>>(&self, name: &'static str) -> Result<Option<T>> {
        self.text(name, None).map(|text| text.value.parse().map_err(|cause| text.origin.bad_value(cause))).transpose()
    }

    /// The values of a repeatable option. In the option's variable, spaces separate the values.
    pub(super) fn list<'s>(&'s self, name: &'static str, key: &'s Texts) -> Setting<Vec<&'s str>> {
        if let Ok(Some(values)) = self.arguments.try_get_many::<String>(name) {
            return Setting { value: values.map(String::as_str).collect(), origin: Origin::Flag(name) };
        }
        match self.variable(name) {
            Some(Setting { value, origin }) => Setting { value: value.split_whitespace().collect(), origin },
            None => Setting { value: key.list(), origin: Origin::Key(name) },
        }
    }

    /// For a switch that `.tfmesh.toml` cannot set.
    pub(super) fn is_on(&self, name: &'static str) -> Result<bool> {
        Ok(self.turned_on(name, None)?.is_some())
    }

    /// Where the switch was turned on. None if it is off.
    pub(super) fn turned_on(&self, name: &'static str, key: Option<bool>) -> Result<Option<Origin>> {
        Ok(self.switch(name, key)?.filter(|switch| switch.value).map(|switch| switch.origin))
    }

    /// None if the user has set the switch nowhere.
    pub(super) fn switch(&self, name: &'static str, key: Option<bool>) -> Result<Option<Setting<bool>>> {
        if let Ok(Some(&value)) = self.arguments.try_get_one::<bool>(name)
            && self.arguments.value_source(name) == Some(ValueSource::CommandLine)
        {
            return Ok(Some(Setting { value, origin: Origin::Flag(name) }));
        }
        let Some(Setting { value: text, origin }) = self.variable(name) else {
            return Ok(key.map(|value| Setting { value, origin: Origin::Key(name) }));
        };
        let parsed = BoolishValueParser::new().parse_ref(&Command::new("tfmesh"), None, OsStr::new(text));
        let value = parsed.map_err(|_| WrongUsage(format!("{origin} must be true or false")))?;
        Ok(Some(Setting { value, origin }))
    }

    /// The one or two words of each `--target`.
    pub(super) fn targets(&self) -> Vec<Vec<&str>> {
        if let Some(given) = self.arguments.get_occurrences::<String>("target") {
            return given.map(|words| words.map(String::as_str).collect()).collect();
        }
        let mut words = self.variable("target").map_or("", |text| text.value).split_whitespace();
        let next_target = || {
            let word = words.next()?;
            let name = Target::named(word).is_some_and(Target::has_names).then(|| words.next()).flatten();
            Some(iter::once(word).chain(name).collect())
        };
        iter::from_fn(next_target).collect()
    }

    /// `TFMESH_PLAN_VERBOSE` is for one command, and `TFMESH_VERBOSE` for all.
    fn variable(&self, name: &str) -> Option<Setting<&str>> {
        (0..=self.command.len()).rev().find_map(|words| {
            let variable = full_name(&[&self.command[..words], &[name]].concat().join("_"));
            Some(Setting { value: self.variables.get(&variable)?, origin: Origin::Variable(variable) })
        })
    }
}

impl<'a> Setting<Vec<&'a str>> {
    pub(super) fn parse_each<T>(&self, parse: impl Fn(&'a str) -> Result<T, String>) -> Result<Vec<T>> {
        self.value.iter().map(|text| parse(text).map_err(|cause| self.origin.bad_value(cause))).collect()
    }
}

impl Origin {
    pub(super) fn bad_value(&self, cause: impl fmt::Display) -> anyhow::Error {
        WrongUsage(format!("bad value for {self}: {cause}")).into()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(name) => write!(formatter, "--{name}"),
            Self::Variable(name) => formatter.write_str(name),
            Self::Key(name) => write!(formatter, "`{name}` in {FILE_NAME}"),
        }
    }
}

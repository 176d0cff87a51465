//! The engine when it is started through a link named `terraform`, `tofu` or, for example, `terraform1.8.2`.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use tf_versions::{Request, Tool, Version};

use super::{hand_over, purpose_of, report, working_folder};
use crate::choice::{Chooser, Read};
use crate::command_line::CommandLine;
use crate::environment::Environment;
use crate::settings::{Settings, Wanted};

pub struct Link {
    tool: Tool,
    /// From a name such as `terraform1.8.2`.
    version: Option<Version>,
}

impl Link {
    pub fn of_this_process() -> Option<Self> {
        let name = Path::new(&env::args_os().next()?).file_name()?.to_str()?.to_lowercase();
        let name = name.strip_suffix(".exe").unwrap_or(&name);
        Tool::BOTH.into_iter().find_map(|tool| match name.strip_prefix(tool.program())? {
            "" => Some(Self { tool, version: None }),
            version => Some(Self { tool, version: Some(version.parse().ok().filter(|_| !version.contains('+'))?) }),
        })
    }

    pub fn run(self) -> Result<ExitCode> {
        let (environment, arguments) = (Environment::current(), env::args_os().skip(1).collect::<Vec<OsString>>());
        let from_variables = Settings::new(|_| Ok(None), &environment)?;
        // A version that is set for the other tool says nothing about this one.
        let is_for_this_tool = from_variables.tool.is_none_or(|tool| tool == self.tool);
        let from_variable = from_variables.version.clone().filter(|_| is_for_this_tool);
        let version = self.version.map(|version| Wanted::Named(Request::Exact(version))).or(from_variable);
        let settings = &Settings { tool: Some(self.tool), binary: None, version, ..from_variables };
        let chooser = Chooser {
            settings,
            command: "",
            is_engine: false,
            folder: &working_folder(&arguments)?,
            environment: &environment,
            terragrunt: &CommandLine::variables_below_terragrunt(&environment),
            progress: &report,
            purpose: purpose_of(&arguments, &environment),
            read: Read::default(),
        };
        hand_over::to(&chooser, || chooser.choose_for_link(self.tool), &arguments, None)
    }
}

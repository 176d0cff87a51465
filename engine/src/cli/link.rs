//! The engine under a tool's name.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use tf_versions::{Request, Tool, Version};

use super::{hand_over, report, working_folder};
use crate::choice::{Question, warn_of_switch};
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
        let set = Settings::new(|_| Ok(None), &environment)?;
        // A version that is set for the other tool says nothing about this one.
        let from_variable = set.version.clone().filter(|_| set.tool.is_none_or(|tool| tool == self.tool));
        let version = self.version.map(|version| Wanted::Named(Request::Exact(version))).or(from_variable);
        let settings = &Settings { tool: Some(self.tool), binary: None, version, ..set };
        let (folder, environment) = (&working_folder(&arguments)?, &environment);
        let question = Question { settings, command: "", folder, environment, progress: &report, may_download: true };
        // Terragrunt asks both tools for their versions, whichever it goes on to run.
        if !arguments
            .iter()
            .all(|argument| ["version", "-version", "--version", "-v", "-json"].iter().any(|word| argument == word))
        {
            warn_of_switch(&question, self.tool);
        }
        let choose = || if settings.version.is_some() { question.find() } else { question.as_link(self.tool) };
        hand_over::to(choose, &arguments, None)
    }
}

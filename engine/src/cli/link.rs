//! The engine when it is started through a link named `terraform`, `tofu` or, for example, `terraform1.8.2`.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use super::{hand_over, purpose_of, report, working_folder};
use crate::choice::{Chooser, LinkName, Read};
use crate::command_line::CommandLine;
use crate::environment::Environment;
use crate::settings::Settings;

pub struct Link(LinkName);

impl Link {
    pub fn of_this_process() -> Option<Self> {
        LinkName::of(Path::new(&env::args_os().next()?)).map(Self)
    }

    pub fn run(self) -> Result<ExitCode> {
        let (environment, arguments) = (Environment::current(), env::args_os().skip(1).collect::<Vec<OsString>>());
        let settings = &self.0.settings(Settings::new(|_| Ok(None), &environment)?);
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
        hand_over::to(&chooser, || chooser.choose_for_link(self.0.tool), &arguments, None)
    }
}

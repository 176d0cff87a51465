//! Tests each binary as thoroughly as this machine allows.

use std::cell::OnceCell;
use std::io;
use std::path::Path;

use anyhow::{Result, bail};

use super::launcher::Launcher;
use super::sandbox::Sandbox;
use super::start;
use super::terragrunt::Tools;
use super::trial::{Ran, Trial};
use crate::artifact::{Stamp, executable};
use crate::output::progress;
use crate::plan::{Arch, Os, Platform, Request};
use crate::system::files;

pub struct Smoker<'a> {
    request: &'a Request,
    named_terragrunt: Option<&'a Path>,
    emulate: bool,
    tools: OnceCell<Result<Tools>>,
}

impl<'a> Smoker<'a> {
    pub fn new(request: &'a Request, named_terragrunt: Option<&'a Path>, emulate: bool) -> Self {
        Self { request, named_terragrunt, emulate, tools: OnceCell::new() }
    }

    pub fn try_binary(&self, platform: Platform, binary: &Path) -> Trial {
        let launcher = match Launcher::find(platform, self.emulate) {
            Err(reason) => return Trial::not_run(platform, reason),
            Ok(_) if !binary.is_file() => {
                return Trial::not_run(platform, format!("{} does not exist", binary.display()));
            }
            Ok(launcher) => launcher,
        };
        progress::note(format!("running {platform}"));
        self.run(platform, binary, &launcher).unwrap_or_else(|error| {
            if lacks_32_bit_support(platform, &error) {
                return Trial::not_run(platform, "this machine's kernel runs no 32-bit programs");
            }
            let under = launcher.emulator().map(|emulator| format!("under {}, ", emulator.display()));
            Trial { has_failed: true, ..Trial::not_run(platform, format!("{}{error:#}", under.unwrap_or_default())) }
        })
    }

    fn run(&self, platform: Platform, binary: &Path, launcher: &Launcher) -> Result<Trial> {
        let (sandbox, tag) = (Sandbox::new()?, &self.request.tag);
        let name = platform.executable_name(tag.product().unwrap_or("engine"));
        files::copy_executable(binary, &sandbox.path(&name))?;
        executable::check(&sandbox.path(&name), platform)?;
        let stamp = Stamp::read(&sandbox.path(&name))?;
        stamp.check(tag, self.request.commit.as_ref())?;

        start::check_version(&sandbox, launcher, &name, &stamp)?;
        if !self.request.is_engine() {
            return Ok(Trial::passed(platform, Ran::Start, None));
        }
        start::check_handshake(&sandbox, launcher, &name)?;
        if let Some(emulator) = launcher.emulator() {
            return Ok(Trial::passed(
                platform,
                Ran::Start,
                Some(format!("the binary ran under {}", emulator.display())),
            ));
        }
        let root = self.request.project.as_ref().map(|project| project.root.as_path());
        match self.tools.get_or_init(|| Tools::find(root, self.named_terragrunt)) {
            Ok(tools) => tools.exercise(&sandbox, &name).map(|()| Trial::passed(platform, Ran::Terragrunt, None)),
            Err(lack) if self.named_terragrunt.is_some() => bail!("--terragrunt cannot be used: {lack:#}"),
            Err(lack) => Ok(Trial::passed(platform, Ran::Start, Some(format!("{lack:#}")))),
        }
    }
}

/// Some amd64 kernels are built without support for 32-bit programs, and so are sandboxes such as gVisor.
fn lacks_32_bit_support(platform: Platform, error: &anyhow::Error) -> bool {
    const ENOEXEC: i32 = 8;

    let is_refused = error.downcast_ref::<io::Error>().is_some_and(|error| error.raw_os_error() == Some(ENOEXEC));
    is_refused
        && platform == Platform { os: Os::Linux, arch: Arch::I386 }
        && Platform::of_this_machine() != Some(platform)
}

//! Tests an engine with a real Terragrunt and a real Terraform.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::sandbox::Sandbox;
use crate::system::{files, process};

const TIME_LIMIT: Duration = Duration::from_secs(120);
/// Terraform computes the value. No input file contains the value, so a faulty engine cannot pass by echoing a file.
const OUTPUT: &str = "output \"proof\" {\n  value = upper(\"smoke-tested\")\n}\n";
const PROOF: &str = "SMOKE-TESTED";
const UNDECLARED: &str = "broken_on_purpose";

pub struct Tools {
    terragrunt: PathBuf,
    terraform: PathBuf,
}

impl Tools {
    /// The error explains why the test with Terragrunt cannot be run.
    pub fn find(root: Option<&Path>, named_terragrunt: Option<&Path>) -> Result<Self> {
        let usable = |name: &str, named: Option<&Path>| {
            let found = named.map(PathBuf::from).or_else(|| process::find_tool(root, name));
            let program = path::absolute(found.with_context(|| format!("{name} is not installed. Run `make tools`"))?)?;
            // A version manager's shim needs the user's home folder, but the smoke test runs with an empty one.
            let sandbox = Sandbox::new()?;
            let probe =
                sandbox.read(sandbox.command(&program).arg("--version").env("CHECKPOINT_DISABLE", "1"), TIME_LIMIT);
            probe.with_context(|| format!("{} does not run with an empty home folder", program.display()))?;
            anyhow::Ok(program)
        };
        Ok(Self { terragrunt: usable("terragrunt", named_terragrunt)?, terraform: usable("terraform", None)? })
    }

    /// `engine` is the name of a binary in the sandbox.
    pub fn exercise(&self, sandbox: &Sandbox, engine: &str) -> Result<()> {
        let state = sandbox.path("terraform.tfstate");
        let backend = format!("terraform {{\n  backend \"local\" {{\n    path = {}\n  }}\n}}\n", quoted(&state)?);
        let unit = write_unit(sandbox, "good", engine, &format!("{backend}{OUTPUT}"))?;
        let read = |args: &[&str]| {
            let printed = sandbox.read(&mut self.command(sandbox, &unit, args), TIME_LIMIT);
            printed.with_context(|| format!("`terragrunt {}` failed", args[0]))
        };
        read(&["apply", "-auto-approve"])?;
        let has_state = files::read_text(&state).is_ok_and(|state| state.contains(PROOF));
        ensure!(has_state, "`terragrunt apply` succeeded, but wrote no state");
        ensure!(read(&["show"])?.contains(PROOF), "`terragrunt show` did not print the value in the state");

        let unit =
            write_unit(sandbox, "broken", engine, &format!("output \"x\" {{\n  value = var.{UNDECLARED}\n}}\n"))?;
        let mut plan = sandbox.start(&mut self.command(sandbox, &unit, &["plan"]), TIME_LIMIT)?;
        ensure!(!plan.wait()?.success(), "`terragrunt plan` succeeded with a broken configuration");
        let shows_why = plan.output().contains(UNDECLARED);
        ensure!(
            shows_why,
            "`terragrunt plan` rejected a broken configuration, but did not show Terraform's error{}",
            plan.output_tail()
        );

        // Terragrunt can silently ignore an `engine` block. The checks above would then pass without the engine. To
        // rule that out, a unit whose engine is an empty file must fail.
        fs_err::write(sandbox.path("no-engine"), "")?;
        let unit = write_unit(sandbox, "control", "no-engine", OUTPUT)?;
        let ignores_the_block =
            sandbox.start(&mut self.command(sandbox, &unit, &["plan"]), TIME_LIMIT)?.wait()?.success();
        ensure!(
            !ignores_the_block,
            "{} ignores the `engine` block, so the engine was not tested. Use Terragrunt 0.99.0 or later",
            self.terragrunt.display()
        );
        Ok(())
    }

    fn command(&self, sandbox: &Sandbox, unit: &Path, args: &[&str]) -> Command {
        let mut command = sandbox.command(&self.terragrunt);
        let switches = ["TG_EXPERIMENTAL_ENGINE", "TG_NON_INTERACTIVE", "TG_NO_COLOR", "CHECKPOINT_DISABLE"];
        command
            .args(args)
            .current_dir(unit)
            .env("TG_TF_PATH", &self.terraform)
            .envs(switches.map(|name| (name, "true")));
        command
    }
}

fn write_unit(sandbox: &Sandbox, name: &str, engine: &str, main_tf: &str) -> Result<PathBuf> {
    let unit = sandbox.path(name);
    fs_err::create_dir_all(&unit)?;
    fs_err::write(
        unit.join("terragrunt.hcl"),
        format!("engine {{\n  source = {}\n}}\n", quoted(&sandbox.path(engine))?),
    )?;
    fs_err::write(unit.join("main.tf"), main_tf)?;
    Ok(unit)
}

/// The path as an HCL string, with `${` and `%{` escaped.
fn quoted(path: &Path) -> Result<String> {
    Ok(serde_json::to_string(path)?.replace("${", "$${").replace("%{", "%%{"))
}

//! Binaries that the user installed, as opposed to those in the engine's store.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tf_versions::{Tool, Version};

use super::chooser::{Choice, Chooser, is_this_program, setting_for};
use super::link::leads_to_an_engine;
use super::pinned::unknown_constraint;

impl Chooser<'_> {
    /// A bare name is looked up on PATH.
    pub(super) fn executable(&self, name: &Path, reason: &str) -> Result<Choice> {
        let is_bare = name.components().count() == 1;
        let path = if is_bare { name.to_owned() } else { self.beside_the_unit(name)? };
        let Some(program) = self.candidates(&path).next() else {
            let problem = if is_bare {
                "is not on PATH; install it"
            } else {
                "is not an executable file; check the path and the file's permissions"
            };
            bail!("`{}` {problem}", path.display())
        };
        self.choice_of(program, reason.into())
    }

    pub(super) fn on_path(&self, tool: Tool, reason: &str) -> Result<Choice> {
        let mut candidates = self.candidates(Path::new(tool.program())).peekable();
        // A link to the engine would run the version that the folder's files ask for, so choose that version here.
        if candidates.peek().is_some_and(|first| is_this_program(first)) {
            return self.as_link(tool);
        }
        let program = candidates.next().with_context(|| {
            let other = tool.other();
            format!(
                "`{}` is not on PATH; install it, or set `version` to have the engine install it. {other} never runs \
                 in place of {tool}. If this unit uses {other}, set {}",
                tool.program(),
                setting_for(other)
            )
        })?;
        self.choice_of(program, format!("{reason}, and this is the first on PATH"))
    }

    /// The version that the folder's files ask for. If they ask for none, the next program on PATH after the link.
    pub(super) fn as_link(&self, tool: Tool) -> Result<Choice> {
        if let Some(choice) = self.pinned(tool)? {
            return Ok(choice);
        }
        self.next_on_path(tool, "no file names a version")?.with_context(|| {
            let (no_pin, name) = (self.no_pin(tool), tool.program());
            format!(
                "{no_pin}. `{name}` is a link to the engine, and no other is on PATH. A link reads the TF_ENGINE_ \
                 variables, but cannot read the engine block's `meta`"
            )
        })
    }

    /// The first program on PATH that is not a link to the engine.
    pub(super) fn next_on_path(&self, tool: Tool, reason: &str) -> Result<Option<Choice>> {
        let program = self.candidates(Path::new(tool.program())).find(|candidate| !leads_to_an_engine(candidate));
        let reason = format!("{reason}, and this is the next on PATH after the engine's link");
        program.map(|program| self.choice_of(program, reason)).transpose()
    }

    /// Fails if the unit's `terraform_version_constraint` rules out a binary that the engine has not installed.
    pub(super) fn check_against_the_unit(&self, choice: &Choice) -> Result<()> {
        let is_terragrunts = || {
            let checked = self.candidates(Path::new(self.command)).next();
            checked.is_some_and(|checked| same_file::is_same_file(checked, &choice.program).unwrap_or(false))
        };
        // Terragrunt has already checked the binary that it would run itself.
        if choice.version.is_some() || self.purpose.only_asks() || (self.is_engine && is_terragrunts()) {
            return Ok(());
        }
        let roots = self.roots(choice.tool.unwrap_or(Tool::Terraform)).unwrap_or_default();
        let [root] = &roots[..] else { return Ok(()) };
        // `binary` is as good as an exact pin. Through a link, Terragrunt has checked the next program on PATH.
        if let Some(unknown) = unknown_constraint(root)
            && self.is_engine
            && self.settings.binary.is_none()
            && !self.command_is_the_link_of(root.tool)
        {
            let program = choice.program.display();
            bail!(
                "cannot tell whether the unit allows `{program}`, so nothing was run: {unknown}. Terragrunt checks \
                 `terraform_version_constraint` only against `{}`. Set TG_TF_PATH to {program}, so that Terragrunt \
                 checks the binary that runs",
                self.command
            );
        }
        let Some(constraint) = &root.unit_constraint else { return Ok(()) };
        let answer = choice.ask_version(self.folder, self.environment)?;
        let version = Tool::BOTH.into_iter().find_map(|tool| {
            answer.split_once(&format!("{tool} v"))?.1.split_whitespace().next()?.parse::<Version>().ok()
        });
        let problem = match version {
            Some(version) if constraint.constraint.allows(&version) => return Ok(()),
            Some(version) => format!("is version {version}"),
            None => "names no version when it is run with `-version`".into(),
        };
        bail!(
            "`{}` {problem}, but `terraform_version_constraint` at {} is `{}`; nothing was run. Name another binary, or \
             set `version` (TF_ENGINE_VERSION) to auto to have the engine install one",
            choice.program.display(),
            self.shown(&constraint.place),
            constraint.text
        )
    }

    pub(super) fn command_is_the_link_of(&self, tool: Tool) -> bool {
        let program = self.candidates(Path::new(self.command)).next();
        Tool::of_program(self.command) == Some(tool) && program.is_some_and(|program| leads_to_an_engine(&program))
    }

    fn candidates<'a>(&'a self, name: &'a Path) -> impl Iterator<Item = PathBuf> {
        which::which_in_all(name, self.environment.get("PATH"), self.folder).into_iter().flatten()
    }

    fn choice_of(&self, program: PathBuf, reason: String) -> Result<Choice> {
        // The system would hand an empty file to the shell, which does nothing and exits 0.
        let is_empty = cfg!(unix) && program.metadata().is_ok_and(|file| file.len() == 0);
        ensure!(!is_empty, "`{}` is an empty file; install it again", program.display());
        // The name of a link's target counts first, because `terraform` is often a link to OpenTofu.
        let tool_named = |path: &Path| Tool::of_program(&path.to_string_lossy());
        let by_target = program.canonicalize().ok().and_then(|target| tool_named(&target));
        let tool = by_target.or_else(|| tool_named(&program)).or(self.settings.tool);
        Ok(Choice { program, tool, version: None, reason })
    }
}

//! Writes a plan's pins and lock files: all of them, or none.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use tf_config::{LOCK_FILE, Root};

use super::planner::{Decided, Planner};
use super::run_init;
use crate::output;
use crate::pin::Target;
use crate::resolve::lock::{Lock, Outcome, State};
use crate::settings::variables::Variables;
use crate::write::{Batch, Staging};

impl Planner<'_> {
    /// `folder` is the one that the run works in. This updates the plan with what `init` has shown.
    pub fn write(&self, decided: &mut Decided<'_>, folder: &Path, variables: &Variables) -> Result<()> {
        let mut edits = self.edits(&decided.plan)?;
        let batch = Batch::new(&edits).context("nothing was changed")?;
        let mut staging = Staging::new(folder, self.survey.workspace.leftovers())?;
        let outcomes = decided.plan.locks.as_mut().map_or(&mut [][..], |outcomes| &mut outcomes.0);
        for (lock, outcome) in decided.locks.iter().zip(&*outcomes) {
            self.stage(lock, outcome, &mut staging)?;
        }
        if decided.inits.is_empty() {
            batch.stage(&mut staging)?;
            return staging.commit();
        }

        // The tool's pins move last, because the tool that is installed has the old version.
        let last =
            Vec::from_iter(batch.contents()?.into_iter().map(|(path, old, new)| (path.clone(), old.bytes, new.bytes)));
        edits.retain(|edit| edit.pin.target != Target::Terraform);
        let first = Batch::new(&edits).context("nothing was changed")?;
        let mut in_between = first.new_bytes()?;
        first.stage(&mut staging)?;
        staging.put_in_place()?;
        let mut finish = || {
            for root in &decided.inits {
                let own =
                    decided.locks.iter().zip(&mut *outcomes).find(|(lock, _)| lock.root().location == root.location);
                let shown = self.survey.scope.base.folder(&root.location.folder);
                output::note(&format!("Running `init` in {shown}"));
                self.init(root, own, &mut staging, variables).with_context(|| format!("cannot finish {shown}"))?;
            }
            for (path, old, new) in &last {
                let now = in_between.remove(path);
                if now.as_ref() != Some(new) {
                    staging.add(path, now.as_ref().unwrap_or(old), new)?;
                }
            }
            anyhow::Ok(())
        };
        match finish() {
            Ok(()) => staging.commit(),
            Err(error) => Err(anyhow!("{error:#}; {}", staging.undo())),
        }
    }

    fn init(
        &self,
        root: &Root,
        own: Option<(&Lock, &mut Outcome)>,
        staging: &mut Staging,
        variables: &Variables,
    ) -> Result<()> {
        let path = root.location.folder.join(LOCK_FILE);
        let upgraded = staging.lend(&path, |may_go_on| run_init::run(root, variables, may_go_on));
        // Terragrunt's copy must be put back as well, whether `init` has worked or not.
        if let Ok(old) = fs::read(&path) {
            for copy in self.survey.workspace.loader_after(HashMap::new()).cached_lock_files(root) {
                fs::write(&copy, &old).with_context(|| format!("cannot write {}", copy.display()))?;
            }
        }
        let upgraded = upgraded?;
        let Some(((lock, outcome), locks)) = own.zip(self.locks.as_ref()) else { return Ok(()) };
        if matches!(outcome.state, State::ByInit) {
            locks.finish(lock, upgraded, outcome)?;
            self.stage(lock, outcome, staging)?;
        }
        Ok(())
    }

    /// Terragrunt may go on using the copy in its cache, and may even copy that back. So the copy changes too.
    fn stage(&self, lock: &Lock, outcome: &Outcome, staging: &mut Staging) -> Result<()> {
        let State::Stale { texts: Some((old, new)), .. } = &outcome.state else { return Ok(()) };
        staging.add(&outcome.path, old.as_bytes(), new.as_bytes())?;
        let loader = self.survey.workspace.loader_after(HashMap::new());
        for unit in lock.roots.iter().filter(|root| root.is_unit) {
            for copy in loader.cached_lock_files(unit) {
                staging.add(&copy, &loader.files().read(&copy)?.bytes, new.as_bytes())?;
            }
        }
        Ok(())
    }
}

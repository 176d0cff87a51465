//! Writes a plan's pins and lock files: all of them, or none.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use tf_config::{File, LOCK_FILE, Root};

use super::planner::{Decided, Planner};
use super::run_init;
use super::units::{Units, cached_lock_files, outdate_cache, refresh_cache};
use crate::output;
use crate::pin::Target;
use crate::resolve::lock::{Lock, Outcome, State};
use crate::settings::variables::Variables;
use crate::write::{Batch, Staging};

impl Planner<'_> {
    /// `folder` is the one that the run works in. This updates the plan with what `init` has shown.
    pub fn write(&self, decided: &mut Decided<'_>, folder: &Path, variables: &Variables) -> Result<()> {
        let workspace = self.survey.workspace;
        let mut edits = self.edits(&decided.plan)?;
        let batch = Batch::new(&edits).context("nothing was changed")?;
        let mut staging = Staging::new(folder, workspace.leftovers())?;
        for (lock, outcome) in decided.locks.iter().zip(decided.plan.locks.iter().flat_map(|outcomes| &outcomes.0)) {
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
        let units = Units::new(workspace, &self.survey.roots.all);
        let mut visited = Vec::new();
        let mut finish = || {
            for root in units.in_order(&decided.inits) {
                staging.put_in_place()?;
                let shown = self.survey.scope.base.folder(&root.location.folder);
                output::note(&format!("Running `init` in {shown}"));
                let reached = Vec::from_iter([&root].into_iter().chain(units.reached_from(&root)).cloned());
                let upgraded = self.init(&reached, &mut staging, variables);
                visited.extend(reached);
                let finished = upgraded.and_then(|upgraded| self.finish(&root, upgraded, decided, &mut staging));
                finished.with_context(|| format!("cannot finish {shown}"))?;
            }
            for (path, old, new) in &last {
                let now = in_between.remove(path);
                if now.as_ref() != Some(new) {
                    staging.add(path, now.as_ref().unwrap_or(old), new)?;
                }
            }
            anyhow::Ok(())
        };
        let Err(error) = finish() else { return staging.commit() };
        let outcome = staging.undo();
        visited.sort_by(|one, other| one.location.cmp(&other.location));
        visited.dedup_by(|one, other| one.location == other.location);
        let refreshed = visited.iter().try_for_each(|root| refresh_cache(workspace, root, &|_| true));
        Err(anyhow!("{error:#}; {outcome}{}", refreshed.map_or_else(|it| format!("; {it:#}"), |()| String::new())))
    }

    /// Runs `init` in the first root, and returns the lock file that it has written. Every root's lock file is then as
    /// it was before.
    fn init(&self, reached: &[Arc<Root>], staging: &mut Staging, variables: &Variables) -> Result<Option<File>> {
        let workspace = self.survey.workspace;
        let cached = reached.iter().flat_map(|root| cached_lock_files(workspace, root));
        let paths = Vec::from_iter(reached.iter().map(|root| root.location.folder.join(LOCK_FILE)).chain(cached));
        let upgraded = staging.lend(&paths, |may_go_on| {
            run_init::run(&reached[0], variables, may_go_on)?;
            Ok(paths[0].exists().then(|| File::read(&paths[0])).transpose()?)
        });
        reached.iter().try_for_each(|root| refresh_cache(workspace, root, &|copy| paths.contains(copy)))?;
        upgraded
    }

    fn finish(
        &self,
        root: &Root,
        upgraded: Option<File>,
        decided: &mut Decided<'_>,
        staging: &mut Staging,
    ) -> Result<()> {
        let outcomes = decided.plan.locks.iter_mut().flat_map(|outcomes| &mut outcomes.0);
        let own = decided.locks.iter().zip(outcomes).find(|(lock, _)| lock.root().location == root.location);
        let own = own.filter(|(_, outcome)| matches!(outcome.state, State::ByInit));
        let Some(((lock, outcome), locks)) = own.zip(self.locks.as_ref()) else { return Ok(()) };
        locks.finish(lock, upgraded, outcome)?;
        decided.plan.unchecked.extend(self.unchecked_after(lock, outcome));
        self.stage(lock, outcome, staging)
    }

    /// Terragrunt may go on using the copy in its cache, and may even copy that back. So the copy changes too.
    fn stage(&self, lock: &Lock, outcome: &Outcome, staging: &mut Staging) -> Result<()> {
        let State::Stale { texts: Some((old, new)), .. } = &outcome.state else { return Ok(()) };
        staging.add(&outcome.path, old.as_bytes(), new.as_bytes())?;
        for root in &lock.roots {
            for copy in cached_lock_files(self.survey.workspace, root) {
                staging.add(&copy, &File::read(&copy)?.bytes, new.as_bytes())?;
            }
            outdate_cache(root);
        }
        Ok(())
    }
}

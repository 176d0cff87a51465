//! Decides in rounds. A round loads the roots with the modules that are planned, makes the pins agree, and judges the
//! lock files. A module that does not fit, or a lock file that cannot follow, makes the plan smaller for the next round.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use tf_config::{Cause, Root};

use super::entries::{Aim, Entries};
use super::loading::{Loading, Moves, View};
use super::locks::{Judged, Locks, Round};
use crate::pin::{Commit, Pin, Target};
use crate::remote::{Modules, Packages, Remote};
use crate::report::Plan;
use crate::resolve::lock::{Lock, Outcome, Outcomes, State};
use crate::resolve::{BORROWS_A_LOCK_FILE, Context, Draft, Held, Proof, Resolver, Unchecked};
use crate::settings::{Locking, Policies};
use crate::workspace::{LockRole, Pins, Roots, Scope, Workspace};
use crate::write::{Batch, Edit};

/// What a run has read from the disk.
pub struct Survey<'a> {
    pub workspace: &'a Workspace<'a>,
    pub pins: Pins,
    pub roots: Roots,
    pub scope: Scope<'a>,
}

pub struct Planner<'a> {
    pub survey: &'a Survey<'a>,
    remote: &'a Remote<'a>,
    /// None under `--lock=false`.
    pub locks: Option<Locks<'a>>,
    runs_init: bool,
    /// The units that start from their source's lock file, by the real path of that file.
    borrowers: HashMap<&'a PathBuf, Vec<&'a Root>>,
}

pub struct Decided<'a> {
    pub plan: Plan<'a>,
    /// One for each of the plan's lock files.
    pub locks: Vec<Lock>,
    /// The roots in which the real `init` is to run.
    pub inits: Vec<Arc<Root>>,
}

impl<'a> Survey<'a> {
    pub fn of(workspace: &'a Workspace<'a>, moves_commits: bool) -> Self {
        let mut roots = workspace.roots();
        let mut pins = workspace.pins(Some(&roots));
        pins.all.iter_mut().filter(|_| moves_commits).for_each(Pin::follow_commit);
        workspace.complete(&mut roots, &pins.all);
        Self { workspace, scope: workspace.scope(&roots), pins, roots }
    }
}

impl<'a> Planner<'a> {
    pub fn new(
        survey: &'a Survey<'a>,
        remote: &'a Remote<'a>,
        (policies, aim): (&'a Policies, Aim<'a>),
        locking: Option<&'a Locking>,
        will_write: bool,
    ) -> Self {
        let Survey { workspace, pins, roots, scope } = survey;
        let locks = locking.map(|Locking { platforms, upgrades, .. }| {
            let entries =
                Entries::new((workspace, scope, roots), &pins.all, Packages::new(remote), (policies, aim, *upgrades));
            Locks { workspace, disk: roots, entries, platforms, will_write }
        });
        let mut borrowers = HashMap::<_, Vec<&Root>>::new();
        for root in &roots.all {
            root.source_lock.iter().for_each(|lock| borrowers.entry(&lock.real_path).or_default().push(root));
        }
        Self { survey, remote, locks, borrowers, runs_init: locking.is_some_and(|locking| locking.runs_init) }
    }

    pub fn decide(&self, resolver: &Resolver<'a>, errors: &'a [String]) -> Result<Decided<'a>> {
        let Survey { workspace, roots: disk, scope, .. } = self.survey;
        let mut draft = resolver.draft();
        let mut held = Held::default();
        let Some(locks) = &self.locks else {
            let settled = draft.settle(&Context { roots: disk, scope, held: &held, proof: None });
            let plan = Plan::new(settled.unwrap_or(draft).decisions(), errors);
            return Ok(Decided { plan, locks: Vec::new(), inits: Vec::new() });
        };
        let mut loading = Loading::new(workspace, Modules::new(self.remote));
        let mut after = View::new(disk);
        let mut before = View::new(disk);
        let mut failures = HashMap::new();
        loop {
            draft.hold(&held);
            loading.load(&mut after, disk, &self.module_moves(&draft)?, &self.to_load(&draft, locks));
            loading.load(&mut before, disk, &Moves::new(), &self.to_compare(&draft, &after.roots));
            let Loading { unfetched, .. } = &loading;
            let proof =
                Proof { before: &before.roots, unfetched, providers: &locks.entries, runs_init: self.runs_init };
            let context = Context { roots: &after.roots, scope, held: &held, proof: Some(proof) };
            let Some(settled) = draft.settle(&context) else { continue };

            let plan = Plan::new(settled.decisions(), errors);
            let moving = settled.moving(&after.roots);
            let edits = if disk.all.iter().any(|root| root.lock.is_some()) { self.edits(&plan)? } else { Vec::new() };
            let new_bytes = Batch::new(&edits)?.new_bytes()?;
            let judged = locks.judge(&Round {
                context: &context,
                moving: &moving,
                before: &before.roots.all,
                after: (!new_bytes.is_empty()).then(|| loading.loader_after(new_bytes)),
                provider_moves: plan.moves_of(Target::Provider).collect(),
                failures: &failures,
            });
            let needs_init = |root: &&Arc<Root>| context.needs_init(root, moving.touch(root));
            let inits = Vec::from_iter(after.roots.all.iter().filter(needs_init).cloned());
            let unchecked = context.unchecked(&moving);
            if !hold_back(&judged, &mut held, &mut failures) {
                return Ok(self.conclude(plan, judged, inits, unchecked));
            }
        }
    }

    pub fn edits<'p>(&self, plan: &Plan<'p>) -> Result<Vec<Edit<'p>>> {
        plan.new_texts().map(|(pin, text)| self.edit(pin, text)).collect()
    }

    fn edit<'p>(&self, pin: &'p Pin, text: &str) -> Result<Edit<'p>> {
        match pin.commit.as_deref() {
            Some(Commit::Followed { .. }) => {
                Edit::commit(pin, text, &self.remote.commit_of(pin, text).context("the tag has no commit")?)
            }
            _ => Edit::version(pin, text),
        }
    }

    fn module_moves(&self, draft: &Draft<'_, '_>) -> Result<Moves> {
        let mut moves = Moves::new();
        for (pin, text) in draft.module_moves() {
            moves.extend(self.edit(pin, &text)?.moves());
        }
        Ok(moves)
    }

    /// The roots whose remote modules a move or a lock file depends on.
    fn to_load(&self, draft: &Draft<'_, '_>, locks: &Locks<'_>) -> Vec<usize> {
        let Survey { roots, scope, .. } = self.survey;
        let moving = draft.moving(roots);
        let is_needed = |root: &Root| {
            // A stack's remote unit may include any of the files that change.
            let is_a_guess = root.location.stack.is_some() && root.folders.is_empty() && !moving.is_empty();
            is_a_guess
                || moving.touch(root).is_any()
                || (scope.lock_role(root) == LockRole::Selected && locks.entries.asks_for(root))
        };
        // The roots that share a lock file are judged together.
        let is_shared =
            |root: &Root| root.lock.as_ref().is_some_and(|lock| scope.is_shared(lock)) && !moving.is_empty();
        indices(roots, |root| !root.remotes.is_empty() && (is_needed(root) || is_shared(root)))
    }

    /// The roots in which it matters what a moving module has today.
    fn to_compare(&self, draft: &Draft<'_, '_>, after: &Roots) -> Vec<usize> {
        let moving = draft.moving(after);
        let has_a_fault = |root: &Root| root.unknowns().any(|unknown| unknown.cause == Cause::Broken);
        let stacks =
            HashSet::<_>::from_iter(after.all[self.survey.roots.all.len()..].iter().map(|it| &it.location.stack));
        indices(after, |root| {
            if stacks.contains(&root.location.stack) {
                return true;
            }
            moving.moves_a_module_of(root) && (self.survey.scope.lock_role(root).counts() || has_a_fault(root))
        })
    }

    /// The roots that a lock file's changes reach, and that tfmesh has not judged with those changes.
    pub fn unchecked_after(&self, lock: &Lock, outcome: &Outcome) -> Vec<Unchecked> {
        let State::Stale { changes, .. } = &outcome.state else { return Vec::new() };
        let named =
            |root: &Root, reason| Unchecked { root: self.survey.scope.base.folder(&root.location.folder), reason };
        let outgrown = lock.outgrows_downloads(changes).map(|provider| {
            named(
                lock.root(),
                format!("its downloaded modules are too old for the new {provider}; run `get -update` there"),
            )
        });
        let real_path = lock.root().lock.as_ref().map(|file| &file.real_path);
        let borrowers = real_path.and_then(|path| self.borrowers.get(path)).into_iter().flatten();
        outgrown.into_iter().chain(borrowers.map(|root| named(root, BORROWS_A_LOCK_FILE.into()))).collect()
    }

    fn conclude(
        &self,
        mut plan: Plan<'a>,
        judged: Vec<Judged>,
        mut inits: Vec<Arc<Root>>,
        unchecked: Vec<Unchecked>,
    ) -> Decided<'a> {
        let base = self.survey.scope.base;
        plan.unchecked = unchecked;
        for Judged { lock, outcome, .. } in &judged {
            inits.extend(matches!(outcome.state, State::ByInit).then(|| lock.root().clone()));
            plan.unchecked.extend(self.unchecked_after(lock, outcome));
        }
        if plan.changes().next().is_some() {
            let unlisted = self.survey.workspace.unlisted().iter().filter(|it| !self.survey.pins.errors.contains(it));
            plan.unchecked.extend(unlisted.map(|it| Unchecked { root: base.folder(base.top()), reason: it.clone() }));
        }
        inits.sort_by(|one, other| one.location.cmp(&other.location));
        inits.dedup_by(|one, other| one.location == other.location);
        let mut named = HashSet::new();
        plan.unchecked.retain(|it| named.insert((it.root.clone(), it.reason.clone())));
        plan.inits = self.runs_init.then(|| inits.iter().map(|root| base.folder(&root.location.folder)).collect());
        let (locks, outcomes) = judged.into_iter().map(|judged| (judged.lock, judged.outcome)).unzip();
        plan.locks = Some(Outcomes(outcomes));
        Decided { plan, locks, inits }
    }
}

fn indices(roots: &Roots, is_wanted: impl Fn(&Root) -> bool) -> Vec<usize> {
    (0..roots.all.len()).filter(|index| is_wanted(&roots.all[*index])).collect()
}

/// Records the lock files that cannot follow their pins. Returns whether any of them is new.
fn hold_back(all: &[Judged], held: &mut Held, failures: &mut HashMap<PathBuf, String>) -> bool {
    let mut has_changed = false;
    for judged in all {
        let Judged { real_path, outcome, objection, .. } = judged;
        let failure = match (&outcome.state, objection) {
            (State::Failed(cause), _) => cause,
            (State::ByInit, _) | (_, None) => continue,
            // The first objection has stopped the moves that the roots show. If one remains, every pin must stay.
            (_, Some(objection)) if held.lock_files.contains_key(real_path) => objection,
            (_, Some(objection)) => {
                held.lock_files.insert(real_path.clone(), objection.clone());
                has_changed = true;
                continue;
            }
        };
        if failures.insert(real_path.clone(), failure.clone()).is_none() {
            let reason = format!("{} cannot be brought up to date", outcome.path.display());
            held.folders.extend(judged.folders().map(|folder| (folder.clone(), reason.clone())));
            has_changed = true;
        }
    }
    has_changed
}

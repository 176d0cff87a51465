//! In generated repositories, the real tools still accept every root after `apply`.

mod catalog;
mod rare_cases;
mod repository;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, thread};

use end_to_end::{Outcome, built, tool};
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use self::catalog::Catalog;
use self::repository::{Repository, Root};
use super::estate::LOCK;
use crate::seeded::{Files, seed_count};
use crate::world::World;

const SEEDS: u64 = 30;
const THREADS: usize = 2;

/// One seed's repository: the origin, which stays as it was committed, and the clone that `apply` changes.
struct Trial<'a> {
    catalog: &'a Catalog,
    repository: Repository,
    origin: PathBuf,
    clone: PathBuf,
}

#[derive(Debug, Default)]
struct Tally {
    /// The selected pins that name one version of a provider or a module.
    exact_pins: usize,
    moved_pins: usize,
    accepted_roots: usize,
    /// The roots that a new release had spoilt already, through a module's range.
    spoilt_roots: usize,
}

#[test]
fn the_real_tools_accept_every_root_after_apply_and_a_second_apply_changes_nothing() {
    let (catalog, seeds, next) = (Catalog::new(), seed_count(SEEDS), AtomicU64::new(0));
    let work = || {
        let seeds = (0..).map(|_| next.fetch_add(1, Ordering::Relaxed)).take_while(|seed| *seed < seeds);
        Vec::from_iter(seeds.map(|seed| try_seed(&catalog, seed)))
    };
    let results = thread::scope(|scope| [(); THREADS].map(|()| scope.spawn(work)).map(|it| it.join().unwrap()));
    let failures =
        Vec::from_iter(results.iter().flatten().filter_map(|result| result.as_ref().err().map(String::as_str)));
    assert!(failures.is_empty(), "{} of {seeds} seeds failed\n{}", failures.len(), failures.join("\n"));

    let sum = |count: fn(&Tally) -> usize| results.iter().flatten().flatten().map(count).sum::<usize>();
    let (exact, moved) = (sum(|it| it.exact_pins), sum(|it| it.moved_pins));
    let (accepted, spoilt) = (sum(|it| it.accepted_roots), sum(|it| it.spoilt_roots));
    let summary = format!("{moved} of {exact} exact pins moved; {accepted} roots were accepted, and {spoilt} spoilt");
    println!("{summary}");
    assert!(2 * moved > exact && accepted > 4 * spoilt, "{summary}");
}

fn try_seed(catalog: &Catalog, seed: u64) -> Result<Tally, String> {
    let folder = catalog.new.unit.path(&format!("seed{seed}"));
    let trial = Trial {
        catalog,
        repository: Repository::new(seed),
        origin: folder.join("origin"),
        clone: folder.join("clone"),
    };
    let result = trial.commit_and_clone().and_then(|()| trial.check()).map_err(|problem| {
        let (before, mut after) = (tracked_files(&trial.origin), tracked_files(&trial.clone));
        after.0.retain(|path, text| before.0.get(path) != Some(text));
        let (modules, command) = (catalog.modules_in(&before.to_string()), &trial.repository.command);
        let all = format!(
            "=== seed {seed}, `{command}`: {problem}\n== before\n{before}== after\n{after}== modules\n{modules}"
        );
        String::from_iter(all.split_inclusive('\n').filter(|line| !line.contains("\"zh:")))
    });
    fs::remove_dir_all(folder).unwrap();
    catalog.old.server.take_requests();
    catalog.new.server.take_requests();
    result
}

impl Trial<'_> {
    /// tfmesh writes the first lock files, which is much cheaper than the real tools. Those judge every entry later.
    fn commit_and_clone(&self) -> Result<(), String> {
        let Repository { files, settings, roots, program, .. } = &self.repository;
        let write = |path: &str, text: &str| {
            fs::create_dir_all(self.origin.join(path).parent().unwrap()).unwrap();
            fs::write(self.origin.join(path), text).unwrap();
        };
        files.0.iter().for_each(|(path, text)| write(path, text));
        let header = format!(
            "# This file is maintained automatically by \"{program} init\".\n# Manual edits may be lost in future updates.\n"
        );
        roots.iter().filter(|root| root.is_locked).for_each(|root| write(&format!("{}/{LOCK}", root.folder), &header));
        let old = &self.catalog.old;
        let git = |line| succeeded("git", self.run(old, &self.origin, &tool("git"), line));
        git("init -q --template= -b main")?;
        if roots.iter().any(|root| root.is_locked) {
            let lock = "lock --recursive --platform linux_amd64";
            succeeded("the first `lock`", self.run(old, &self.origin, &built("tfmesh"), lock))?;
        }
        // The rules come later, so that they can ban a locked version.
        write(".tfmesh.toml", settings);
        git("add .")?;
        git("-c user.name=T -c user.email=t@example.invalid -c maintenance.auto=false commit -qm First")?;
        git("clone -q --template= . ../clone")
    }

    fn check(&self) -> Result<Tally, String> {
        let Repository { roots, command, .. } = &self.repository;
        let apply = || self.run(&self.catalog.new, &self.clone, &built("tfmesh"), command);
        let (before, first, after) = (tracked_files(&self.clone), apply(), tracked_files(&self.clone));
        let plan: Value = serde_json::from_str(&first.stdout).map_err(|_| format!("`apply` gave no plan: {first}"))?;
        let with_plan = |problem: String| format!("{problem}\n== plan\n{}{}", brief(&plan), first.stderr);
        let mut tally = Tally::of(&plan);
        for root in roots {
            let lock = format!("{}/{LOCK}", root.folder);
            if !root.is_selected && before.0.get(&lock) != after.0.get(&lock) {
                return Err(with_plan(format!("{lock} is outside the selection, and changed")));
            }
            // `apply` must repair what a new release has spoilt, unless it was told not to or says that it failed. It
            // only warns of an entry that was unused already, because the state may need that provider.
            let mut locks = plan["locks"].as_array().into_iter().flatten();
            let has_unused = locks.any(|it| {
                lock.ends_with(it["file"].as_str().unwrap()) && it["warnings"].to_string().contains("no longer used")
            });
            let is_asked = root.is_selected && root.is_locked && !command.contains("--source");
            let must_repair = is_asked && first.code == Some(0) && !has_unused;
            match self.judge(&self.clone, root) {
                Ok(()) => tally.accepted_roots += 1,
                Err(refusal) => match self.judge(&self.origin, root) {
                    Err(old) if old.step <= refusal.step && (!must_repair || refusal.step == Step::Modules) => {
                        tally.spoilt_roots += 1
                    }
                    _ => return Err(with_plan(format!("in {}, {}", root.folder, refusal.words))),
                },
            }
        }
        if first.code != Some(0) && !self.has_a_spoilt_root() {
            return Err(with_plan("`apply` failed".into()));
        }
        let (judged, second) = (tracked_files(&self.clone), apply());
        if tracked_files(&self.clone) != judged || (first.code == Some(0) && second.code != Some(0)) {
            let plan = serde_json::from_str(&second.stdout).unwrap_or_default();
            return Err(with_plan(format!("a second `apply` had more to do:\n{}{}", brief(&plan), second.stderr)));
        }
        Ok(tally)
    }

    fn has_a_spoilt_root(&self) -> bool {
        self.repository.roots.iter().any(|root| self.judge(&self.origin, root).is_err_and(|it| it.step < Step::Lock))
    }

    /// Asks the real tools, with the newer releases on offer. The lock file is the same afterwards.
    fn judge(&self, checkout: &Path, root: &Root) -> Result<(), Refusal> {
        let (world, folder, program) = (&self.catalog.new, checkout.join(root.folder), tool(self.repository.program));
        let lock = fs::read_to_string(folder.join(LOCK)).ok();
        let init = if root.is_locked { "init -no-color -lockfile=readonly" } else { "init -no-color" };
        let outcome = match root.is_unit {
            true => self.run(world, &folder, &tool("terragrunt"), &format!("run -- {init}")),
            false => self.run(world, &folder, &program, init),
        };
        let step = if outcome.stderr.contains("Core version") || outcome.stderr.contains("Incompatible module") {
            Step::Modules
        } else {
            Step::Init
        };
        let accepted = succeeded("`init`", outcome).map_err(|words| Refusal { step, words });
        let Some(lock) = lock else {
            let _ = fs::remove_file(folder.join(LOCK));
            return accepted;
        };
        // A shared module may leave the `constraints` of a lock file outside the selection stale, which `init` accepts.
        if accepted.is_err() || !root.is_selected {
            return accepted;
        }

        // For a unit, this is Terragrunt's working copy. A second run of Terragrunt would cost more than all the rest.
        let mut below = WalkDir::new(&folder).into_iter().flatten().filter(|it| it.file_name() == ".terraform");
        let working = below.next().map_or(folder, |it| it.path().parent().unwrap().into());
        let outcome = self.run(world, &working, &program, "providers lock");
        let real = fs::read_to_string(working.join(LOCK)).unwrap();
        fs::write(working.join(LOCK), &lock).unwrap();
        let refusal = |words| Refusal { step: Step::Lock, words };
        succeeded("`providers lock`", outcome).map_err(refusal)?;
        if real == lock { Ok(()) } else { Err(refusal(format!("`providers lock` wrote:\n{real}"))) }
    }

    fn run(&self, world: &World, folder: &Path, program: &Path, line: &str) -> Outcome {
        let start = ["-C", folder.to_str().unwrap(), program.to_str().unwrap()];
        let real = tool(self.repository.program);
        // Each program would spend much of its time on the system's certificates, on threads and on collecting garbage.
        let empty = world.unit.path("unit");
        let variables = [
            ("TG_TF_PATH", real.to_str().unwrap()),
            ("SSL_CERT_DIR", empty.to_str().unwrap()),
            ("GOMAXPROCS", "1"),
            ("GOGC", "off"),
        ];
        let arguments = Vec::from_iter(start.into_iter().chain(line.split(' ')));
        world.program("/usr/bin/env".as_ref(), &arguments, &variables).stdin_null().into()
    }
}

struct Refusal {
    step: Step,
    words: String,
}

/// How far the real tool got.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Step {
    /// A module refused the tool's version.
    Modules,
    Init,
    Lock,
}

impl Tally {
    fn of(plan: &Value) -> Self {
        let is_exact = |pin: &&Value| {
            let version = pin["from"].as_str().unwrap_or_default().trim_start_matches(['=', ' ', 'v']);
            pin["target"] != "terraform" && ["1.0.0", "1.1.0"].contains(&version)
        };
        let exact = Vec::from_iter(plan["pins"].as_array().into_iter().flatten().filter(is_exact));
        let moved_pins = exact.iter().filter(|pin| pin["action"] != "none").count();
        Self { exact_pins: exact.len(), moved_pins, ..Self::default() }
    }
}

fn succeeded(what: &str, outcome: Outcome) -> Result<(), String> {
    if outcome.code == Some(0) { Ok(()) } else { Err(format!("{what} failed: {outcome}")) }
}

/// One line for each pin and each lock file.
fn brief(plan: &Value) -> String {
    let all = ["pins", "locks", "not_checked"].into_iter().flat_map(|key| plan[key].as_array()).flatten();
    let line = |one: &Value| {
        let values = ["root", "file", "name", "from", "to", "status", "reason"].map(|key| one[key].as_str());
        Vec::from_iter(values.into_iter().flatten()).join(" | ") + "\n"
    };
    all.map(line).collect()
}

fn tracked_files(checkout: &Path) -> Files {
    let is_tracked =
        |entry: &DirEntry| ![".git", ".terraform", ".terragrunt-cache"].iter().any(|it| entry.file_name() == *it);
    let entries = WalkDir::new(checkout).into_iter().filter_entry(is_tracked).flatten();
    let read = |entry: DirEntry| {
        let path = entry.path().strip_prefix(checkout).unwrap().display().to_string();
        (path, fs::read_to_string(entry.path()).unwrap())
    };
    Files(entries.filter(|entry| entry.file_type().is_file()).map(read).collect())
}

//! What happens while `apply` is writing: a signal, an editor's save, or another tfmesh.

use std::fs;

use duct::Handle;
use end_to_end::Outcome;
use end_to_end::terminal::Dialogue;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

use crate::world::{SAMPLE, World};

const ROOTS: usize = 400;
const OLD: &str = "module \"m\" {\n  source = \"hashicorp/consul/aws\"\n  version = \"0.5.0\"\n}\n";
const APPLY: &str = "apply -r --auto-approve";
const LAST: &str = "399/main.tf";

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Staging,
    Renaming,
}

/// An `apply` that SIGSTOP holds before it has reached the last root.
struct Paused {
    world: World,
    apply: Handle,
}

impl Paused {
    /// Starts again if `apply` got too far before the signal reached it.
    fn during(phase: Phase) -> Self {
        (0..50).find_map(|_| Self::try_during(phase)).expect("apply can be stopped while it writes")
    }

    fn try_during(phase: Phase) -> Option<Self> {
        let world = World::new("");
        (0..ROOTS).for_each(|root| world.unit.write(&format!("{root:03}/main.tf"), OLD));
        let apply = world.command(APPLY, &[]).stdin_null().stdout_null().stderr_capture().unchecked().start().unwrap();
        let run = Self { world, apply };
        let has_reached = |root: &str| match phase {
            Phase::Staging => fs::read_dir(run.world.unit.path("unit").join(root)).unwrap().count() > 1,
            Phase::Renaming => run.world.read(&format!("{root}/main.tf")) != OLD,
        };
        while !has_reached("000") {
            if run.apply.try_wait().unwrap().is_some() {
                return None;
            }
        }
        run.signal(Signal::STOP);
        waitid(WaitId::Pid(run.pid()), WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
        (!has_reached("398") && run.world.read(LAST) == OLD).then_some(run)
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.apply.pids()[0].try_into().unwrap()).unwrap()
    }

    fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    fn resume(&self) -> Outcome {
        self.signal(Signal::CONT);
        self.apply.wait().unwrap().clone().into()
    }

    /// How many roots have the new version, and how many stray files there are.
    fn changed_and_stray(&self) -> (usize, usize) {
        let is_new = |root: &usize| self.world.read(&format!("{root:03}/main.tf")) == OLD.replace("0.5.0", "0.11.0");
        let strays = duct::cmd!("find", self.world.unit.path("unit"), "-type", "f", "!", "-name", "main.tf");
        ((0..ROOTS).filter(is_new).count(), strays.read().unwrap().lines().count())
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        let _ = self.apply.kill();
    }
}

#[test]
fn a_signal_while_writing_undoes_the_run_and_says_so() {
    for (phase, signal) in [
        (Phase::Staging, Signal::INT),
        (Phase::Staging, Signal::HUP),
        (Phase::Renaming, Signal::TERM),
        (Phase::Renaming, Signal::QUIT),
    ] {
        let run = Paused::during(phase);
        run.signal(signal);
        let ended = run.resume().printed("Interrupted: no file was changed.");
        assert_eq!((ended.code, run.changed_and_stray()), (Some(128 + signal.as_raw()), (0, 0)));
    }
}

#[test]
fn ctrl_c_before_the_writing_says_that_nothing_changed() {
    let world = World::new(SAMPLE);
    let mut apply = Dialogue::on_terminal(&world.command("apply", &[]));
    apply.expect("Type `yes`").send("\u{3}").expect("Interrupted: no file was changed.");
    assert_eq!((apply.finish(), world.read("main.tf").as_str()), (Some(130), SAMPLE));
}

#[test]
fn after_sigkill_a_second_apply_finishes_the_work() {
    let run = Paused::during(Phase::Renaming);
    run.apply.kill().and_then(|()| run.apply.wait()).unwrap();
    let (changed, stray) = run.changed_and_stray();
    assert!(changed > 0 && changed < ROOTS && stray > 0);
    run.world.run(APPLY).succeeded();
    assert_eq!(run.changed_and_stray(), (ROOTS, 0));
}

#[test]
fn a_file_that_is_saved_after_staging_keeps_the_edit_and_undoes_the_run() {
    let (run, saved) = (Paused::during(Phase::Renaming), format!("{OLD}# mine\n"));
    run.world.unit.write(LAST, &saved);
    run.resume().refused("399/main.tf (the file has changed since tfmesh read it").printed("no file was changed");
    assert_eq!((run.world.read(LAST), run.changed_and_stray()), (saved, (0, 0)));
}

#[test]
fn a_second_writer_is_refused_and_disturbs_nothing() {
    let run = Paused::during(Phase::Staging);
    for folder in [". -r", "399", ".. -r"] {
        let line = format!("set module m version 0.5.1 --force --terraform-folder {folder}");
        run.world.run(&line).refused("another tfmesh is writing");
    }
    run.world.run("plan -r").succeeded();
    run.resume().succeeded();
    assert_eq!(run.changed_and_stray(), (ROOTS, 0));
}

#[test]
#[cfg(target_os = "linux")]
fn a_users_own_lock_on_the_folder_is_no_obstacle() {
    let (world, tfmesh) = (World::new(OLD), end_to_end::built("tfmesh"));
    let arguments = [".", tfmesh.to_str().unwrap(), "apply", "--auto-approve"];
    Outcome::from(world.program(&end_to_end::tool("flock"), &arguments, &[])).succeeded().printed("1 upgraded");
}

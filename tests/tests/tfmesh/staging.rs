//! Several files change together, or not at all.

use std::fs;

use end_to_end::terminal::Dialogue;
use end_to_end::{Outcome, built};

use crate::world::{SAMPLE, World};

fn hidden_files(world: &World) -> Vec<String> {
    let names =
        fs::read_dir(world.unit.path("unit")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut hidden = Vec::from_iter(names.filter(|name| name.starts_with('.')));
    hidden.sort();
    hidden
}

/// A limit on the size of files stops even root, and only at the second file.
fn run_with_small_files_only(world: &World, on_too_large: &str, line: &str) -> Outcome {
    world.unit.write("z.tf", &format!("{SAMPLE}{}", "# padding\n".repeat(1000)));
    let script = format!(r#"trap {on_too_large} XFSZ; ulimit -c 0; ulimit -f 4; exec "$0" {line}"#);
    world.program("/bin/sh".as_ref(), &["-c", &script, built("tfmesh").to_str().unwrap()], &[]).into()
}

#[test]
fn if_a_later_file_cannot_be_written_no_file_changes() {
    for line in ["apply --auto-approve", "set provider aws version 3.72.0"] {
        let world = World::new(SAMPLE);
        run_with_small_files_only(&world, "''", line).refused("z.tf, so no file was changed");
        assert_eq!((world.read("main.tf").as_str(), hidden_files(&world).len()), (SAMPLE, 0));
    }
}

#[test]
fn only_a_run_that_writes_clears_what_a_killed_one_left_and_it_clears_nothing_else() {
    let world = World::new(SAMPLE);
    assert_eq!(run_with_small_files_only(&world, "-", "apply --auto-approve").code, None);
    assert!(world.read("main.tf") == SAMPLE && !hidden_files(&world).is_empty());
    let left = hidden_files(&world).len();
    for line in ["get modules", "plan", "lock --check", "set module consul version 0.5.1 --what-if"] {
        world.run(line).succeeded();
        assert_eq!(hidden_files(&world).len(), left, "{line}");
    }
    let own = [".tfmesh-backup", ".tfmesh-config", ".tfmesh-notes.md", ".tfmesh-staged-notes.tmp"];
    own.iter().for_each(|name| world.unit.write(name, "mine"));
    assert_eq!(Dialogue::through_pipes(&world.command("apply", &[])).send("yes\n").finish(), Some(0));
    assert_eq!(hidden_files(&world), own);
}

//! Nobody reads stdout or stderr any more, as under `2>&1 | head`.

use std::io;

use crate::world::{SAMPLE, World};

fn exit_code_unread(world: &World, line: &str, answer: &str) -> Option<i32> {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let command = world.command(line, &[]).stdin_bytes(answer).stderr_to_stdout().stdout_file(writer);
    command.unchecked().run().unwrap().status.code()
}

#[test]
fn each_command_exits_with_its_true_result() {
    let world = World::new(SAMPLE);
    for (line, code) in [
        ("--help", 0),
        ("--version", 0),
        ("licenses", 0),
        ("completions bash", 0),
        ("get providers", 0),
        ("plan", 0),
        ("plan --json", 0),
        ("plan --check", 1),
        ("apply", 1),
        ("get module none version", 1),
        ("get module none version --json", 1),
        ("plan --target nonsense --json", 2),
        ("--no-such-option", 2),
    ] {
        assert_eq!(exit_code_unread(&world, line, "no\n"), Some(code), "{line}");
    }
    assert_eq!(world.read("main.tf"), SAMPLE);
}

#[test]
fn an_edit_is_made_in_every_file() {
    let other = "terraform { required_version = \"1.1.3\" }\n";
    for line in ["apply", "apply --auto-approve", "apply --json", "set terraform version 1.1.4"] {
        let [read, unread] = [(); 2].map(|()| World::new(SAMPLE));
        read.unit.write("other.tf", other);
        unread.unit.write("other.tf", other);
        read.command(line, &[]).stdin_bytes("yes\n").stdout_null().stderr_null().run().unwrap();

        assert_eq!(exit_code_unread(&unread, line, "yes\n"), Some(0), "{line}");
        for (file, before) in [("main.tf", SAMPLE), ("other.tf", other)] {
            assert_ne!(unread.read(file), before, "{line}");
            assert_eq!(unread.read(file), read.read(file), "{line}");
        }
    }
}

//! The engine's socket is private, and the engine leaves without being forced to.

use end_to_end::terragrunt::Unit;

use crate::observe::{is_running, recorded, recorded_pid, socket_folders};

#[test]
fn the_engine_exits_by_itself_and_removes_its_socket() {
    let unit = Unit::new("");
    unit.replace_terraform("echo $PPID >$SANDBOX/engine; test -S $TMPDIR/tf-engine-*/socket");

    let outcome = unit.run(&["plan", "--log-level", "debug"]).succeeded();

    assert!(!is_running(recorded_pid(&unit, "engine")));
    // Terragrunt kills an engine that outstays its wait, and a killed engine would leave the socket.
    assert!(socket_folders(&unit).is_empty(), "{outcome}");
}

#[test]
fn only_its_owner_can_enter_the_sockets_folder() {
    let unit = Unit::new("");
    unit.replace_terraform("ls -ld $TMPDIR/tf-engine-* >$SANDBOX/listing");
    unit.run(&["plan"]).succeeded();
    let listing = recorded(&unit, "listing");
    assert!(listing.starts_with("drwx------"), "{listing}");
}

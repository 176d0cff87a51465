//! The engine's socket is private, and the engine leaves without being forced to.

use std::io::{self, BufRead, BufReader, Read};

use bytes::Bytes;
use end_to_end::built;
use end_to_end::terragrunt::{ENGINE, Unit};
use h2::client::SendRequest;
use tokio::net::UnixStream;

use crate::observe::{recorded, socket_folders, wait_until_all_exit};

#[test]
fn the_engine_exits_by_itself_and_removes_its_socket() {
    let unit = Unit::new("");
    unit.replace_terraform("echo $PPID $(ps -o ppid= -p $PPID) >$SANDBOX/engine; test -S $TMPDIR/tf-engine-*/socket");

    let outcome = unit.run(&["plan", "--log-level", "debug"]).succeeded();

    assert!(socket_folders(&unit).is_empty(), "{outcome}");
    outcome.never_printed("force killing");
    wait_until_all_exit(&unit, "engine");
}

/// Terragrunt sleeps unless both hold when Shutdown's stream ends. Its log doesn't show whether it slept, so the test
/// makes the call itself. The engine waits only 50 ms for the exit, which a busy machine can miss, hence the retries.
#[test]
fn the_started_process_has_exited_and_closed_its_output_when_shutdown_ends() {
    let unit = Unit::new("");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let is_gone_in_time = |_| {
        let (output, their_output) = io::pipe().unwrap();
        let command = unit.program(&built(ENGINE), &[], &[("engine", "terragrunt")]);
        let engine = command.stdin_null().stderr_to_stdout().stdout_file(their_output).start().unwrap();
        let handshake = BufReader::new(&output).lines().next().unwrap().unwrap();

        let _connection = runtime.block_on(call_shutdown(handshake.split('|').nth(3).unwrap()));

        rustix::io::ioctl_fionbio(&output, true).unwrap();
        engine.try_wait().unwrap().is_some() && matches!((&output).read(&mut [0]), Ok(0))
    };
    assert!((0..5).any(is_gone_in_time));
}

/// Reads the answer to its end. Returns the connection, since Terragrunt keeps that open too.
async fn call_shutdown(socket: &str) -> SendRequest<Bytes> {
    let (connection, driver) = h2::client::handshake(UnixStream::connect(socket).await.unwrap()).await.unwrap();
    tokio::spawn(driver);
    let head = http::Request::post("http://engine/proto.Engine/Shutdown").header("content-type", "application/grpc");
    let mut connection = connection.ready().await.unwrap();
    let (response, mut request) = connection.send_request(head.body(()).unwrap(), false).unwrap();
    request.send_data(Bytes::from_static(&[0; 5]), true).unwrap();
    let mut body = response.await.unwrap().into_body();
    while body.data().await.transpose().unwrap().is_some() {}
    assert_eq!(body.trailers().await.unwrap().unwrap()["grpc-status"], "0");
    connection
}

#[test]
fn only_its_owner_can_enter_the_sockets_folder() {
    let unit = Unit::new("");
    unit.replace_terraform("ls -ld $TMPDIR/tf-engine-* >$SANDBOX/listing");
    unit.run(&["plan"]).succeeded();
    let listing = recorded(&unit, "listing");
    assert!(listing.starts_with("drwx------"), "{listing}");
}

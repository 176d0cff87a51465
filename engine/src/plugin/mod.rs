//! The engine as Terragrunt's plugin: one engine for one unit, from the handshake to the exit.

#[cfg_attr(unix, path = "socket.rs")]
#[cfg_attr(windows, path = "loopback.rs")]
mod endpoint;
mod lost_code;
mod replies;
mod routes;
mod service;
mod session;
mod wire;

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tonic::transport::Server;

use self::service::Service;
use self::session::Session;
use crate::process::{Parent, Signals};

/// Terragrunt hangs up as soon as it has read Shutdown's answer. This bounds the wait for a client that doesn't.
const HANG_UP_LIMIT: Duration = Duration::from_secs(1);

/// Terragrunt passes no arguments and sets a cookie.
pub fn started_by_terragrunt() -> bool {
    env::args_os().len() <= 1 && env::var_os("engine").is_some_and(|cookie| cookie == "terragrunt")
}

pub fn serve() -> Result<ExitCode> {
    let terragrunt = Parent::find().context("cannot find the Terragrunt that started this engine")?;
    // This must come before anything that starts a thread.
    #[cfg(unix)]
    if let Some(guardian) = crate::process::Guardian::fork_worker().context("cannot start a second process")? {
        return Ok(guardian.stand_by());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.context("cannot start the event loop")?;
    let served = runtime.block_on(serve_unit(Arc::new(terragrunt)));
    // A cancelled run may have left a thread waiting for a lock.
    runtime.shutdown_background();
    served.map(|()| ExitCode::SUCCESS)
}

async fn serve_unit(terragrunt: Arc<Parent>) -> Result<()> {
    let _signals = Signals::catch().context("cannot handle signals")?;
    let (endpoint, connections) = endpoint::listen(terragrunt.clone())?;
    announce(&endpoint.address()).context("cannot send the handshake to Terragrunt")?;

    let session = Arc::new(Session::default());
    let service = Arc::new(Service::new(session.clone(), terragrunt.clone(), endpoint.folder.path()));
    let routed = service.clone();
    let routes = tower::service_fn(move |call| routes::route(routed.clone(), call));
    let outcome = tokio::select! {
        served = Server::builder().serve_with_incoming_shutdown(routes, connections, session.closed()) => served,
        () = async { session.closed().await; tokio::time::sleep(HANG_UP_LIMIT).await } => Ok(()),
        // A closed connection proves nothing, as gRPC clients drop idle ones and dial again.
        () = terragrunt.exited() => Ok(()),
    };
    // Leaving sooner would break the pipes of a child that is still saving its state.
    session.stop_runs().await;
    if !session.is_closed() {
        service.settle_without_shutdown().await;
    }
    outcome.context("cannot serve Terragrunt")
}

/// The handshake: go-plugin's version, the engine protocol's version, where we listen and what we speak there.
fn announce(address: &str) -> io::Result<()> {
    let mut stdout = io::stdout();
    writeln!(stdout, "1|1|{address}|grpc")?;
    stdout.flush()
}

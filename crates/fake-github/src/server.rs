//! The socket, and the course of a request: record it, wait, run the hooks, then handle it or fail it.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::header::CONTENT_LENGTH;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::Notify;

use crate::api::{self, Reply};
use crate::call::Call;
use crate::fault::{self, Delivery};
use crate::state::State;
use crate::sync::lock;

/// Makes hyper close the connection.
type Disconnect = Box<dyn std::error::Error + Send + Sync>;
type Body = UnsyncBoxBody<Bytes, io::Error>;

pub struct Server {
    pub address: SocketAddr,
    stop: Arc<Notify>,
    thread: Option<JoinHandle<()>>,
}

impl Server {
    pub fn start(state: Arc<Mutex<State>>) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _context = runtime.enter();
            TcpListener::from_std(listener)?
        };
        let stop = Arc::new(Notify::new());
        let stopped = Arc::clone(&stop);
        let thread = thread::spawn(move || {
            runtime.spawn(accept(listener, state));
            runtime.block_on(stopped.notified());
            // A plain drop would wait for hooks, which may block for ever.
            runtime.shutdown_background();
        });
        Ok(Self { address, stop, thread: Some(thread) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.notify_one();
        self.thread.take().map(JoinHandle::join);
    }
}

async fn accept(listener: TcpListener, state: Arc<Mutex<State>>) {
    loop {
        let Ok((socket, _)) = listener.accept().await else { continue };
        // It fails only when the client has gone, which the connection finds out by itself.
        socket.set_nodelay(true).ok();
        let state = Arc::clone(&state);
        let service = service_fn(move |request| serve(request, Arc::clone(&state)));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}

async fn serve(request: Request<Incoming>, state: Arc<Mutex<State>>) -> Result<Response<Body>, Disconnect> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?;
    let call = {
        let state = lock(&state);
        let (path, scheme) = (state.by_name(head.uri.path()), if state.is_behind_tls { "https" } else { "http" });
        Call::new(head, &path, body.to_bytes(), scheme)
    };
    // On a thread of its own, a request holds up no other, and takes effect even if its client has gone.
    match tokio::task::spawn_blocking(move || process(&call, &state)).await? {
        Delivery::Whole(reply) => respond(reply, false),
        Delivery::Half(reply) => respond(reply, true),
        Delivery::Disconnect => Err("an injected fault".into()),
        Delivery::Silence => std::future::pending().await,
    }
}

fn process(call: &Call, state: &Mutex<State>) -> Delivery {
    let repo = lock(state).repo(&call.repository);
    let seen = call.seen(&repo.store());
    let (latency, hooks) = {
        let mut state = lock(state);
        state.requests.push(seen.clone());
        (state.latency, state.hooks.clone())
    };
    thread::sleep(latency);
    hooks.iter().for_each(|hook| hook(&seen));
    let asked = call.head.uri.path_and_query().map_or("", |asked| asked.as_str());
    if let Some(place) = lock(state).new_place(&call.repository, asked) {
        let status = if seen.method == "GET" { 301 } else { 307 };
        return Delivery::Whole(
            Reply::error(status, "Moved Permanently").with("location", call.origin.clone() + &place),
        );
    }
    let (fault, omits_digests) = {
        let mut state = lock(state);
        (state.faults.take(seen.route), state.omits_digests)
    };
    fault::deliver(fault, seen.route, |storing| api::handle(call, &repo, storing, omits_digests))
}

fn respond(Reply { status, headers, body }: Reply, is_cut: bool) -> Result<Response<Body>, Disconnect> {
    let head = Response::builder().status(status).header(CONTENT_LENGTH, body.len());
    let head = headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
    let sent = if is_cut { body.slice(..body.len() / 2) } else { body };
    let cut = stream::iter(is_cut.then_some(())).then(|()| async {
        // The pause lets hyper flush the first half, which it would discard on an error.
        tokio::time::sleep(Duration::from_millis(10)).await;
        Err(io::ErrorKind::ConnectionAborted.into())
    });
    Ok(head.body(StreamBody::new(stream::iter([Ok(Frame::data(sent))]).chain(cut)).boxed_unsync())?)
}

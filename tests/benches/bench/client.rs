//! Terragrunt's side of the protocol, to measure an engine without Terragrunt's own costs.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use bytes::Bytes;
use h2::client::SendRequest;
use prost::Message;
use tokio::net::UnixStream;
use tokio::task::JoinHandle;

use crate::measure::peak_memory;

#[derive(Message)]
pub struct Request {
    #[prost(string, tag = 2)]
    working_dir: String,
    #[prost(string, tag = 3)]
    command: String,
    #[prost(string, repeated, tag = 4)]
    args: Vec<String>,
}

pub struct Plugin {
    /// The process that was started. It forks the worker, which serves the calls.
    guardian: u32,
    exit: JoinHandle<ExitStatus>,
    connection: SendRequest<Bytes>,
}

impl Plugin {
    /// Returns at the handshake.
    pub async fn start(engine: &Path) -> Self {
        let mut process = Command::new(engine).env("engine", "terragrunt").stdout(Stdio::piped()).spawn().unwrap();
        let handshake = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let socket = UnixStream::connect(handshake.split('|').nth(3).unwrap()).await.unwrap();
        let (connection, driver) = h2::client::handshake(socket).await.unwrap();
        tokio::spawn(driver);
        // Like Terragrunt, this collects the process as soon as it exits.
        Self { guardian: process.id(), exit: tokio::task::spawn_blocking(move || process.wait().unwrap()), connection }
    }

    /// Of both processes, in bytes: the worker's peak, and the pages that only the guardian holds.
    pub fn peak_memory(&self) -> f64 {
        let worker = duct::cmd!("pgrep", "-P", self.guardian.to_string()).read().unwrap().parse().unwrap();
        let pages = fs::read_to_string(format!("/proc/{}/smaps_rollup", self.guardian)).unwrap();
        let private = pages.lines().filter(|line| line.starts_with("Private_"));
        let kilobytes: f64 = private.map(|line| line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap()).sum();
        peak_memory(worker) + kilobytes * 1024.0
    }

    pub async fn init(&mut self) {
        self.call("Init", Vec::new(), Duration::ZERO).await;
    }

    /// Rests for `pause` after each megabyte. Returns how many bytes came.
    pub async fn run(&mut self, command: &str, args: &[&str], pause: Duration) -> usize {
        let args = args.iter().map(|&argument| argument.into()).collect();
        self.call("Run", Request { working_dir: "/".into(), command: command.into(), args }.encode_to_vec(), pause)
            .await
    }

    pub async fn shut_down(mut self) {
        self.call("Shutdown", Vec::new(), Duration::ZERO).await;
        drop(self.connection);
        assert!(self.exit.await.unwrap().success());
    }

    async fn call(&mut self, method: &str, message: Vec<u8>, pause: Duration) -> usize {
        /// How a reply that holds only the exit result 0 ends.
        const SUCCESS: &[u8] = b"\x02\x1a\x00";

        let head = http::Request::post(format!("http://engine/proto.Engine/{method}"));
        let head = head.header("content-type", "application/grpc").body(()).unwrap();
        let (response, mut request) = self.connection.clone().ready().await.unwrap().send_request(head, false).unwrap();
        let length = u32::try_from(message.len()).unwrap().to_be_bytes();
        request.send_data([&[0][..], &length, &message].concat().into(), true).unwrap();

        let (mut body, mut received, mut end) = (response.await.unwrap().into_body(), 0, Vec::new());
        while let Some(chunk) = body.data().await.transpose().unwrap() {
            body.flow_control().release_capacity(chunk.len()).unwrap();
            if (received + chunk.len()) >> 20 > received >> 20 {
                tokio::time::sleep(pause).await;
            }
            received += chunk.len();
            end.drain(..end.len().saturating_sub(SUCCESS.len()));
            end.extend_from_slice(&chunk);
        }
        assert!(end.ends_with(SUCCESS), "{method} failed: {}", String::from_utf8_lossy(&end));
        received
    }
}

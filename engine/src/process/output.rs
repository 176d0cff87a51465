//! Handing one of the child's pipes to its destination.

use std::fs::File;
use std::io;
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::SetOnce;
use tokio::time::sleep;

use super::lines::Lines;
use super::straight::Straight;
use super::utf8::Decoder;
use crate::caller::{Caller, Stream};

/// With its framing, a reply must fit gRPC's 32 KiB buffers in Terragrunt. The next size is 1 MiB, cleared at each use.
const READ_SIZE: usize = 32_000;
const PROMPT_SILENCE: Duration = Duration::from_millis(100);

/// A background process can keep the pipe open for ever, so after the child's exit only this much more is waited for
/// and read. The child's own output is in the pipe by then, and no pipe holds that many bytes.
const LAST_WAIT: Duration = Duration::from_millis(250);
const LAST_BYTES: usize = 2 << 20;

pub enum Destination {
    /// The caller, which logs it.
    Log,
    /// The caller, which reads it as the JSON of outputs that may be sensitive. `on_one_line` joins the object's lines,
    /// since Terragrunt would put a log prefix before each.
    Captured {
        on_one_line: bool,
    },
    /// Terragrunt's own stdout.
    Straight(File),
    Withheld,
}

enum Sink {
    Caller { decoder: Decoder, lines: Lines, is_captured: bool },
    Straight(Straight),
    Nowhere,
}

pub async fn forward(
    pipe: Option<impl AsyncRead + Unpin>,
    stream: Stream,
    destination: Destination,
    exited: &SetOnce<()>,
    caller: &impl Caller,
) -> io::Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    let mut sink = Sink::new(stream, destination);
    let mut bytes = Vec::with_capacity(READ_SIZE);
    let (mut wait_left, mut bytes_left) = (LAST_WAIT, LAST_BYTES);
    while bytes_left > 0 {
        bytes.clear();
        let waiting_since = exited.initialized().then(Instant::now);
        tokio::select! {
            biased;
            read = pipe.read_buf(&mut bytes) => if read? == 0 { break },
            () = sleep(PROMPT_SILENCE), if sink.may_end_in_prompt() => bytes.push(b'\n'),
            () = async { exited.wait().await; sleep(wait_left).await } => break,
        };
        if let Some(since) = waiting_since {
            wait_left = wait_left.saturating_sub(since.elapsed());
            bytes_left = bytes_left.saturating_sub(bytes.len());
        }
        sink.take(Some(&bytes), caller).await;
    }
    sink.take(None, caller).await;
    if let Sink::Straight(straight) = sink { straight.finish() } else { Ok(()) }
}

impl Sink {
    fn new(stream: Stream, destination: Destination) -> Self {
        let to_caller = |on_one_line: bool, is_captured: bool| Self::Caller {
            decoder: Decoder::new(),
            lines: Lines::new(stream, on_one_line),
            is_captured,
        };
        match destination {
            Destination::Log => to_caller(false, false),
            Destination::Captured { on_one_line } => to_caller(on_one_line, true),
            Destination::Straight(stdout) => Self::Straight(Straight::new(stdout)),
            Destination::Withheld => Self::Nowhere,
        }
    }

    fn may_end_in_prompt(&self) -> bool {
        matches!(self, Self::Caller { lines, .. } if lines.may_end_in_prompt())
    }

    /// `None` is the end of the output.
    async fn take(&mut self, bytes: Option<&[u8]>, caller: &impl Caller) {
        match (self, bytes) {
            (Self::Caller { decoder, lines, is_captured }, _) => {
                let text = lines.shape(decoder.decode(bytes));
                if text.is_empty() {
                    return;
                }
                tokio::select! {
                    biased;
                    // What a cancelled run still prints ends up in the log.
                    () = caller.cancelled(), if *is_captured => {}
                    () = caller.output(lines.stream, text) => {}
                }
            }
            (Self::Straight(straight), Some(bytes)) => {
                straight.write(bytes.to_vec(), bytes.len() < READ_SIZE && bytes.ends_with(b"\n")).await;
            }
            (Self::Straight(_) | Self::Nowhere, _) => {}
        }
    }
}

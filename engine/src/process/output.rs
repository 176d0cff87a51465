//! Handing one of the child's pipes to the caller.

use std::io;
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::SetOnce;
use tokio::time::sleep;

use super::lines::Lines;
use super::utf8::Decoder;
use crate::caller::Caller;

/// With its framing, a reply must fit gRPC's 32 KiB buffers in Terragrunt. The next size is 1 MiB, cleared at each use.
const READ_SIZE: usize = 32_000;
const PROMPT_SILENCE: Duration = Duration::from_millis(100);

/// A background process can keep the pipe open for ever, so after the child's exit only this much more is waited for
/// and read. The child's own output is in the pipe by then, and no pipe holds that many bytes.
const LAST_WAIT: Duration = Duration::from_millis(250);
const LAST_BYTES: usize = 2 << 20;

pub async fn forward(
    pipe: Option<impl AsyncRead + Unpin>,
    mut lines: Lines,
    exited: &SetOnce<()>,
    caller: &impl Caller,
) -> io::Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    let (mut decoder, mut bytes) = (Decoder::default(), Vec::with_capacity(READ_SIZE));
    let (mut wait_left, mut bytes_left) = (LAST_WAIT, LAST_BYTES);
    while bytes_left > 0 {
        bytes.clear();
        let waiting_since = exited.initialized().then(Instant::now);
        let text = tokio::select! {
            biased;
            read = pipe.read_buf(&mut bytes) => match read? {
                0 => break,
                _ => decoder.decode(&bytes),
            },
            () = sleep(PROMPT_SILENCE), if lines.may_end_in_prompt() => "\n".to_owned(),
            () = async { exited.wait().await; sleep(wait_left).await } => break,
        };
        if let Some(since) = waiting_since {
            wait_left = wait_left.saturating_sub(since.elapsed());
            bytes_left = bytes_left.saturating_sub(bytes.len());
        }
        send(text, &mut lines, caller).await;
    }
    send(decoder.finish(), &mut lines, caller).await;
    Ok(())
}

async fn send(text: String, lines: &mut Lines, caller: &impl Caller) {
    let text = lines.shape(text);
    if !text.is_empty() {
        caller.output(lines.stream, text).await;
    }
}

//! Whoever asked for a run, as the code that knows nothing of gRPC sees them.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// The engine's own words, apart from the child's.
pub enum Notice {
    Info(String),
    Warning(String),
}

pub trait Caller {
    /// Takes a piece of output. Waiting here slows the child down, which keeps memory flat.
    async fn output(&self, stream: Stream, text: String);

    async fn notify(&self, notice: Notice);

    /// Gives a warning that the user must see even if the log is disabled.
    async fn warn_loudly(&self, warning: String);

    /// Resolves when the run is no longer wanted.
    async fn cancelled(&self);
}

//! The caller of a run. This trait lets `run` and `process` send output to Terragrunt without knowing of gRPC.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// A log message of the engine itself, as opposed to the child's output.
pub enum Notice {
    Info(String),
    Warning(String),
}

pub trait Caller {
    /// Takes a piece of the child's output. If this waits, the child waits too, so output never piles up in memory.
    async fn output(&self, stream: Stream, text: String);

    async fn notify(&self, notice: Notice);

    /// Resolves when the run is no longer wanted.
    async fn cancelled(&self);
}

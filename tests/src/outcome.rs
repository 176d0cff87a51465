use std::fmt;
use std::process::Output;

use duct::Expression;

/// How a program ended. The methods assert, and show all of its output when they fail.
pub struct Outcome {
    /// `None` after a fatal signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.code == Some(0), "expected success, found {self}");
        self
    }

    #[track_caller]
    pub fn failed(self) -> Self {
        assert!(self.code != Some(0), "expected failure, found {self}");
        self
    }

    /// With exit 1, and this cause.
    #[track_caller]
    pub fn refused(self, cause: &str) -> Self {
        assert!(self.code == Some(1), "expected exit 1, found {self}");
        self.printed(cause)
    }

    #[track_caller]
    pub fn never_printed(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "expected no {text:?}, found {self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("expected JSON, found {self}"))
    }

    /// On either stream.
    #[track_caller]
    pub fn printed(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "expected {text:?}, found {self}");
        self
    }
}

impl From<Expression> for Outcome {
    fn from(command: Expression) -> Self {
        command.stdout_capture().stderr_capture().unchecked().run().unwrap().into()
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "exit {:?}\n--- stdout\n{}--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}

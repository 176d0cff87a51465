//! The messages between Terragrunt (0.99.0 and later) and an engine.
//!
//! Only the field numbers reach the wire, so messages of one shape are declared once. The requests have no `Debug`
//! output, because they carry the user's environment.

use std::collections::HashMap;

use prost::{Enumeration, Message, Oneof};

/// The request of Init and of Shutdown.
#[derive(Message)]
#[prost(skip_debug)]
pub struct SessionRequest {
    #[prost(map = "string, message", tag = 1)]
    pub meta: HashMap<String, MetaValue>,
    #[prost(string, tag = 2)]
    pub working_dir: String,
    #[prost(map = "string, string", tag = 3)]
    pub env_vars: HashMap<String, String>,
}

#[derive(Message)]
#[prost(skip_debug)]
pub struct RunRequest {
    #[prost(map = "string, message", tag = 1)]
    pub meta: HashMap<String, MetaValue>,
    #[prost(string, tag = 2)]
    pub working_dir: String,
    #[prost(string, tag = 3)]
    pub command: String,
    /// The arguments, without the program's name.
    #[prost(string, repeated, tag = 4)]
    pub args: Vec<String>,
    #[prost(bool, tag = 5)]
    pub allocate_pseudo_tty: bool,
    /// The child's whole environment, not additions to the engine's own.
    #[prost(map = "string, string", tag = 6)]
    pub env_vars: HashMap<String, String>,
}

/// A `google.protobuf.Any` that holds a [`JsonText`].
#[derive(PartialEq, Message)]
#[prost(skip_debug)]
pub struct MetaValue {
    #[prost(message, optional, tag = 2)]
    pub value: Option<JsonText>,
}

/// A `google.protobuf.Value`, of which Terragrunt uses only the string.
#[derive(PartialEq, Message)]
#[prost(skip_debug)]
pub struct JsonText {
    #[prost(string, tag = 3)]
    pub json: String,
}

#[derive(Message)]
pub struct Reply {
    #[prost(oneof = "Kind", tags = "1, 2, 3, 4")]
    pub kind: Option<Kind>,
}

#[derive(Oneof)]
pub enum Kind {
    #[prost(message, tag = 1)]
    Stdout(Text),
    #[prost(message, tag = 2)]
    Stderr(Text),
    #[prost(message, tag = 3)]
    ExitResult(ExitResult),
    #[prost(message, tag = 4)]
    Log(Log),
}

#[derive(Message)]
pub struct Text {
    #[prost(string, tag = 1)]
    pub content: String,
}

#[derive(Message)]
pub struct ExitResult {
    #[prost(int32, tag = 1)]
    pub code: i32,
}

#[derive(Message)]
pub struct Log {
    #[prost(enumeration = "Level", tag = 1)]
    pub level: i32,
    #[prost(string, tag = 2)]
    pub content: String,
}

#[derive(Debug, Clone, Copy, Enumeration)]
pub enum Level {
    Unspecified = 0,
    Info = 2,
    Warn = 3,
}

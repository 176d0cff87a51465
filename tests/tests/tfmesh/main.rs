//! tfmesh, against registries on loopback and real git repositories.
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod automation;
// On macOS, the tools ask the keychain and ignore SSL_CERT_FILE.
#[cfg(target_os = "linux")]
mod cli_config;
mod closed_pipes;
mod commit_pins;
mod discovery;
mod engine_agrees;
mod evaluation;
mod files;
mod generated_repositories;
mod get_and_set;
mod interruptions;
mod large_files;
mod layouts;
// The real tools must trust the tests' certificate, and the real provider must run.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod lock;
mod plain_text;
mod plan_and_apply;
mod ranges;
mod recursive;
mod review;
mod rollbacks;
mod seeded;
mod settings;
mod shared_locals;
mod sources;
mod staging;
mod tags;
mod together;
// The workflow installs tfmesh for this platform, and its test needs real lock files.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod workflow;
mod world;

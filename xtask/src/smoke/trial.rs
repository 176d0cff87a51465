//! The result of the smoke test for one platform's binary.

use serde::Serialize;

use crate::plan::Platform;

#[derive(Serialize)]
pub struct Trial {
    pub platform: Platform,
    /// The most thorough test that the binary passed. None if the binary was not run, or failed.
    pub ran: Option<Ran>,
    /// Why the binary failed, or was not tested further.
    pub reason: Option<String>,
    #[serde(skip)]
    pub has_failed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ran {
    /// The binary worked as the engine between a real Terragrunt and a real Terraform.
    Terragrunt,
    /// The binary started and printed its version. An engine also completed the plugin handshake.
    Start,
}

impl Trial {
    pub(super) fn passed(platform: Platform, ran: Ran, reason: Option<String>) -> Self {
        Self { platform, ran: Some(ran), reason, has_failed: false }
    }

    pub(super) fn not_run(platform: Platform, reason: impl Into<String>) -> Self {
        Self { platform, ran: None, reason: Some(reason.into()), has_failed: false }
    }

    pub fn verdict(&self) -> &'static str {
        match self.ran {
            Some(Ran::Terragrunt) => "ran under Terragrunt",
            Some(Ran::Start) if self.reason.is_some() => "only started",
            Some(Ran::Start) => "started",
            None if self.has_failed => "FAILED",
            None => "not run",
        }
    }

    pub fn describe(&self) -> String {
        let reason = self.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        format!("{} {}{reason}", self.platform, self.verdict())
    }
}

//! What became of one platform's binary.

use serde::Serialize;

use crate::plan::Platform;

#[derive(Serialize)]
pub struct Trial {
    pub platform: Platform,
    /// How far the binary was proved. None if it was not run, or failed.
    pub ran: Option<Ran>,
    /// Why it got no further.
    pub reason: Option<String>,
    #[serde(skip)]
    pub has_failed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ran {
    /// It served a real Terragrunt and Terraform.
    Terragrunt,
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

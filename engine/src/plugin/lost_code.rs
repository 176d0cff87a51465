//! Follows the exit codes of one unit that Terragrunt drops, from the run to the engine's end.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use crate::process::{self, Roster, Terragrunt};

#[derive(Default)]
pub struct LostCode(Mutex<State>);

#[derive(Default, Clone)]
struct State {
    /// Whether any run had an exit code that Terragrunt drops.
    was_at_stake: bool,
    loss: Option<String>,
}

impl LostCode {
    /// Counts the run as lost until it ends, so that the guardian knows what to do if the worker dies.
    pub fn begin(&self, roster: &Roster, unit: &str) {
        self.state().was_at_stake = true;
        let _ = roster.set_loss(Some(&format!("{unit}: the engine died during the plan")));
    }

    pub fn finish(&self, roster: &Roster, unit: &str, outcome: &Result<i32>) {
        let result = match outcome {
            Ok(0) => None,
            Ok(2) => Some("the plan has changes (exit code 2)".to_owned()),
            Ok(code) => Some(format!("the plan failed (exit code {code})")),
            Err(_) => Some("the engine could not run the plan (exit code 1)".to_owned()),
        };
        let mut state = self.state();
        state.loss = result.map(|result| format!("{unit}: {result}")).or(state.loss.take());
        // Only other processes need the file. This one ends Terragrunt even without it.
        let _ = roster.set_loss(state.loss.as_deref());
    }

    /// Ends Terragrunt if this engine lost a code. No run of this engine may be in progress.
    ///
    /// Another engine may be waiting to do that. Terragrunt could exit 0 before it wakes, so this engine does not leave
    /// it to the other.
    pub async fn settle(&self, terragrunt: Arc<Terragrunt>, roster: Roster, tell: impl Fn(String) + Send + 'static) {
        let State { was_at_stake, loss } = self.state().clone();
        if loss.is_some() || (was_at_stake && roster.is_an_engine_waiting()) {
            let _ =
                tokio::task::spawn_blocking(move || process::end_terragrunt(&terragrunt, &roster, loss, tell)).await;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

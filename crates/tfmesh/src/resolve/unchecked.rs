//! The roots in which tfmesh cannot promise that `init` still works after the moves.

use tf_config::{Affects, Cause, Root, Unknown};

use super::context::Context;
use super::doubt::Subject;
use super::moving::Moving;
use crate::output::redacted;
use crate::workspace::LockRole;

pub const BORROWS_A_LOCK_FILE: &str = "it has no lock file of its own, so Terragrunt starts from that of its source";

pub struct Unchecked {
    /// The root's folder, as it is shown.
    pub root: String,
    pub reason: String,
}

impl Context<'_> {
    pub fn unchecked(&self, moving: &Moving<'_>) -> Vec<Unchecked> {
        let of_one = |root: &Root| {
            let reason = self.reason_not_to_promise(root, moving)?;
            Some(Unchecked { root: self.scope.base.folder(&root.location.folder), reason })
        };
        self.roots.all.iter().filter(|_| !moving.is_empty()).filter_map(|root| of_one(root)).collect()
    }

    fn reason_not_to_promise(&self, root: &Root, moving: &Moving<'_>) -> Option<String> {
        let touch = moving.touch(root);
        let role = self.scope.lock_role(root);
        if role == LockRole::Ignored && touch.reaches_providers() {
            return Some("git ignores its lock file; run `init -upgrade` there".into());
        }
        if root.source_lock.is_some() && touch.reaches_providers() {
            return Some(BORROWS_A_LOCK_FILE.into());
        }
        let is_left_to_init = self.needs_init(root, touch);
        let doubt = |subject, matters: bool| matters.then(|| self.doubts(root, subject).into_iter().next()).flatten();
        let of_tool = doubt(Subject::Tool, touch.tool || (touch.modules && !role.counts() && !is_left_to_init));
        let of_providers =
            || doubt(Subject::Providers, touch.reaches_providers() && !role.counts() && !is_left_to_init);
        if let Some(doubt) = of_tool.or_else(of_providers) {
            return Some(format!("it also depends on {}", doubt.part));
        }
        // A computed source or include may lead to any of the files that change.
        let may_lead_anywhere = |unknown: &&Unknown| {
            unknown.cause == Cause::Unevaluated
                && unknown.affects == Affects::Both
                && root.remote_holding(&unknown.place.path).is_none()
        };
        let unknown = root.unknowns().find(may_lead_anywhere).filter(|_| !is_left_to_init)?;
        Some(redacted(&format!("it also depends on {}", self.scope.base.unknown(root, unknown))))
    }
}

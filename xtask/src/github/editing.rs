//! Changing a release. GitHub has no conditional write, so each attempt first reads what it depends on.

use std::cell::RefCell;

use anyhow::{Context, Result, anyhow};
use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::retry::{Failure, Retry, persist};
use super::{GitHub, Release};

impl GitHub {
    /// Sends the fields that `prepare` returns before each attempt. None means that the release is already public.
    /// Returns whether this call published it.
    pub async fn publish(&self, id: u64, prepare: impl AsyncFn() -> Result<Option<Value>>) -> Result<bool> {
        let url = self.url(&format!("/releases/{id}"));
        // The notes of each request that GitHub neither confirmed nor refused.
        let unanswered = RefCell::new(Vec::new());
        let result = persist("publish the draft", || async {
            let Some(fields) = prepare().await? else { return Ok(false) };
            let sent = self.try_write_release(Method::PATCH, &url, &fields).await;
            if sent.as_ref().is_err_and(|failure| !failure.status.is_some_and(|status| status.is_client_error())) {
                unanswered.borrow_mut().push(fields["body"].clone());
            }
            sent.map(|_| true)
        })
        .await;
        let unanswered = unanswered.into_inner();
        if matches!(result, Ok(true)) || unanswered.is_empty() {
            return result;
        }
        let release = self.release(id).await.context(
            "GitHub's answer was lost, so the release may be public or still a draft. Run this command again, which \
             finishes either",
        )?;
        if release.draft { result } else { Ok(unanswered.contains(&json!(release.body))) }
    }

    /// Sends the fields that `change` makes of the release as it is before each attempt, unless there are none.
    /// Returns the release as GitHub then has it.
    pub async fn edit(
        &self,
        task: &str,
        id: u64,
        change: impl Fn(&Release) -> Result<Option<Value>>,
    ) -> Result<Release> {
        let url = self.url(&format!("/releases/{id}"));
        persist(task, || async {
            let release: Release = self.transport.get(&url).await?;
            let Some(mut fields) = change(&release)? else { return Ok(release) };
            // Without it, GitHub renames a draft's tag.
            fields["tag_name"] = release.tag_name.into();
            self.try_write_release(Method::PATCH, &url, &fields).await
        })
        .await
    }

    pub(super) async fn try_write_release(&self, method: Method, url: &str, body: &Value) -> Result<Release, Failure> {
        self.transport.send(method, url, body).await.map_err(|failure| match failure {
            Failure { status: Some(StatusCode::FORBIDDEN | StatusCode::NOT_FOUND), retry: Retry::Never, ref error } => {
                let error = anyhow!(
                    "{error}. If the target's .github/workflows differ from the default branch's, the token also \
                     needs the `workflow` scope: run `gh auth refresh -s workflow`. A workflow's GITHUB_TOKEN can \
                     never have that scope"
                );
                Failure { error, ..failure }
            }
            other => other,
        })
    }
}

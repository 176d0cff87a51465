//! Listing, creating, editing and deleting releases.

use serde_json::{Value, json};

use super::view::untagged;
use super::{Answer, Api, Reply};
use crate::store::{DEFAULT_BRANCH, Release};

const MAX_NOTES: usize = 125_000;

impl Reply {
    fn refusal(field: &str, message: &str) -> Self {
        let error = json!({ "resource": "Release", "code": "custom", "field": field, "message": message });
        Self::json(422, json!({ "message": "Validation Failed", "errors": [error] }))
    }
}

impl Api<'_> {
    pub fn list_releases(&mut self) -> Reply {
        let stale = self.store.stale_list.as_mut().filter(|(_, requests)| *requests > 0).map(|(releases, requests)| {
            *requests -= 1;
            releases.clone()
        });
        let releases = stale.unwrap_or_else(|| self.releases().cloned().collect());
        let releases = self.store.release_lag.show(releases);
        Reply::page(self.call, self.store, releases.iter().filter(|release| self.can_see(release)), |release| {
            self.release_json(release)
        })
    }

    /// The notes only repeat the two tags, so that a test can see which range the client asked for.
    pub fn generate_notes(&self) -> Answer {
        let fields = self.json_body()?;
        let since = fields["previous_tag_name"].as_str().unwrap_or("the start");
        let tag = fields["tag_name"].as_str().ok_or_else(|| Reply::invalid("Release", "tag_name", "missing_field"))?;
        let notes = self.store.generated_notes.clone().unwrap_or_else(|| format!("Changes from {since} to {tag}"));
        Ok(Reply::json(200, json!({ "name": tag, "body": notes })))
    }

    pub fn show_release(&self, release: Option<&Release>) -> Answer {
        Ok(Reply::json(200, self.release_json(release.ok_or_else(Reply::not_found)?)))
    }

    pub fn create_release(&mut self) -> Answer {
        let mut fields = self.json_body()?;
        let tag = fields["tag_name"].as_str().ok_or_else(|| Reply::invalid("Release", "tag_name", "missing_field"))?;
        let release = self.store.new_draft(tag, DEFAULT_BRANCH);
        if fields["draft"].is_null() {
            fields["draft"] = false.into();
        }
        Ok(Reply::json(201, self.apply(release, &fields)?))
    }

    pub fn edit_release(&mut self, id: u64) -> Answer {
        let mut release = self.release(id)?.clone();
        if self.store.needs_workflow_scope.contains(&id) {
            return Err(Reply::not_found());
        }
        if release.draft {
            // A draft loses its tag unless the request names it again.
            release.tag = untagged(id);
        }
        let fields = self.json_body()?;
        Ok(Reply::json(200, self.apply(release, &fields)?))
    }

    /// The tag stays.
    pub fn delete_release(&mut self, id: u64) -> Answer {
        let release = self.store.releases.remove(&id).ok_or_else(Reply::not_found)?;
        self.store.spent_tags.extend((!release.draft && !self.store.is_mutable).then_some(release.tag));
        self.store.assets.retain(|_, asset| asset.release != id);
        Ok(Reply::new(204, ""))
    }

    fn apply(&mut self, old: Release, fields: &Value) -> Result<Value, Reply> {
        let invalid = |field: &str| Reply::invalid("Release", field, "invalid");
        let text = |field: &str, old: String| match &fields[field] {
            Value::Null => Ok(old),
            value => value.as_str().map(String::from).ok_or_else(|| invalid(field)),
        };
        let flag = |field: &str, old: bool| match &fields[field] {
            Value::Null => Ok(old),
            value => value.as_bool().ok_or_else(|| invalid(field)),
        };
        let release = Release {
            id: old.id,
            published_at: old.published_at,
            tag: text("tag_name", old.tag)?,
            target: text("target_commitish", old.target)?,
            name: text("name", old.name)?,
            body: text("body", old.body)?,
            draft: flag("draft", old.draft)?,
            prerelease: flag("prerelease", old.prerelease)?,
            // A string, unlike the flags. A newly published release is the latest by default.
            latest: match text("make_latest", "legacy".into())?.as_str() {
                "true" => true,
                "false" => false,
                "legacy" => old.latest || old.draft,
                _ => return Err(invalid("make_latest")),
            },
        };
        if release.body.chars().count() > MAX_NOTES {
            return Err(Reply::refusal("body", "body is too long (maximum is 125000 characters)"));
        }
        if release.draft && !old.draft && !self.store.is_mutable {
            return Err(Reply::refusal("draft", "state cannot be changed when release is immutable"));
        }
        if !release.draft && self.store.published(&release.tag).is_some_and(|other| other.id != release.id) {
            return Err(Reply::invalid("Release", "tag_name", "already_exists"));
        }
        if !release.draft && self.store.spent_tags.contains(&release.tag) {
            return Err(Reply::refusal("tag_name", "tag_name was used by an immutable release"));
        }
        let json = self.release_json(&release);
        self.store.save(release);
        Ok(json)
    }
}

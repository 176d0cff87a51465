//! Tags: their refs, and the objects of annotated ones.

use serde_json::{Value, json};

use super::{Answer, Api, Reply};

impl Api<'_> {
    pub fn exact_ref(&self, name: &str) -> Answer {
        let sha = self.store.tags.get(name).ok_or_else(Reply::not_found)?;
        Ok(Reply::json(200, self.ref_json(name, sha)))
    }

    /// One object for an exact match, else a list: asked for `v1.0.0`, it can answer with `v1.0.0-rc1`.
    pub fn refs(&self, prefix: &str) -> Answer {
        self.exact_ref(prefix).or_else(|not_found| {
            let matches = self.matching_refs(prefix);
            if matches.is_empty() { Err(not_found) } else { Ok(Reply::json(200, matches)) }
        })
    }

    pub fn matching_refs(&self, prefix: &str) -> Vec<Value> {
        let matches = self.store.tags.iter().filter(|(name, _)| name.starts_with(prefix));
        matches.map(|(name, sha)| self.ref_json(name, sha)).collect()
    }

    pub fn create_ref(&mut self) -> Answer {
        let fields = self.json_body()?;
        let name = fields["ref"].as_str().and_then(|reference| reference.strip_prefix("refs/tags/"));
        let name = name.ok_or_else(|| Reply::invalid("Reference", "ref", "invalid"))?;
        let sha = fields["sha"].as_str().ok_or_else(|| Reply::invalid("Reference", "sha", "missing_field"))?;
        if self.store.tags.contains_key(name) {
            return Err(Reply::error(422, "Reference already exists"));
        }
        self.store.tags.insert(name.into(), sha.into());
        Ok(Reply::json(201, self.ref_json(name, sha)))
    }

    pub fn get_tag_object(&self, sha: &str) -> Answer {
        let points_at = self.store.tag_objects.get(sha).ok_or_else(Reply::not_found)?;
        Ok(Reply::json(200, json!({ "sha": sha, "object": self.object_json(points_at) })))
    }

    /// The tag exists only once a ref points at this object.
    pub fn create_tag_object(&mut self) -> Answer {
        let fields = self.json_body()?;
        let points_at = fields["object"].as_str().ok_or_else(|| Reply::invalid("Tag", "object", "missing_field"))?;
        let sha = self.store.add_tag_object(points_at);
        Ok(Reply { status: 201, ..self.get_tag_object(&sha)? })
    }

    fn ref_json(&self, name: &str, sha: &str) -> Value {
        json!({ "ref": format!("refs/tags/{name}"), "object": self.object_json(sha) })
    }

    fn object_json(&self, sha: &str) -> Value {
        let kind = if self.store.tag_objects.contains_key(sha) { "tag" } else { "commit" };
        json!({ "type": kind, "sha": sha, "url": self.api_url(&format!("git/{kind}s/{sha}")) })
    }
}

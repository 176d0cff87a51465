//! The queries of `gh release`, known by their names. gh rejects any field that it did not ask for.

use serde_json::{Value, json};

use super::view::TIMESTAMP;
use super::{Answer, Api, Reply};

impl Api<'_> {
    pub fn graphql(&self) -> Answer {
        let request = self.json_body()?;
        let variables = &request["variables"];
        let name = request["query"].as_str().unwrap_or_default().split([' ', '(', '{']).nth(1).unwrap_or_default();
        let data = match name {
            "RepositoryReleaseByTag" => {
                let release = self.releases().find(|release| variables["tagName"] == release.tag);
                let release = release.map(|release| json!({ "databaseId": release.id, "isDraft": release.draft }));
                json!({ "repository": { "release": release } })
            }
            "RepositoryReleaseList" => json!({ "repository": { "releases": self.release_connection(variables) } }),
            // gh probes for optional fields. An empty answer makes gh ask only for the fields below.
            "Release_fields" => json!({ "Release": { "fields": [] } }),
            _ => {
                let message = format!("the fake GitHub does not know the query {name:?}");
                return Err(Reply::json(200, json!({ "errors": [{ "message": message }] })));
            }
        };
        Ok(Reply::json(200, json!({ "data": data })))
    }

    /// Returns every release in one page, because gh stops at its limit by itself.
    fn release_connection(&self, variables: &Value) -> Value {
        let nodes = self.releases().map(|release| {
            json!({
                "name": release.name,
                "tagName": release.tag,
                "isDraft": release.draft,
                "isLatest": release.latest,
                "isPrerelease": release.prerelease,
                "createdAt": TIMESTAMP,
                "publishedAt": (!release.draft).then_some(TIMESTAMP),
            })
        });
        let mut nodes: Vec<Value> = nodes.collect();
        if variables["direction"] == "ASC" {
            nodes.reverse();
        }
        json!({ "nodes": nodes, "pageInfo": { "hasNextPage": false, "endCursor": null } })
    }
}

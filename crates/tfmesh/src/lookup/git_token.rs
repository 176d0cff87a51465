//! Which token a git host gets.

use std::net::IpAddr;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::variables::{GIT_TOKEN, Variables, name_for_host};

const SHORTEST_TOKEN: usize = 20;

/// Has no `Debug`, because it holds a token.
pub struct Access {
    /// Without credentials.
    pub url: String,
    /// The one that holds, or could hold, this host's token.
    pub variable: String,
    /// `USER:PASSWORD`
    credentials: Option<String>,
    /// The account that the user's own helper is to be asked for.
    user: Option<String>,
}

impl Access {
    pub fn to(repository: &str, variables: &Variables) -> Result<Self> {
        let Some(mut url) = Url::parse(repository).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
            ensure!(
                !repository.starts_with("http"),
                "its source is not a valid URL; percent-encode any password in it"
            );
            return Ok(Self { user: None, url: repository.into(), variable: "your ssh key".into(), credentials: None });
        };
        let host = url.host_str().unwrap_or_default().to_owned();
        let (known, user) = match host.as_str() {
            "github.com" => (Some("TFMESH_GITHUB_TOKEN"), "x-access-token"),
            "bitbucket.org" => (Some("TFMESH_BITBUCKET_TOKEN"), "x-token-auth"),
            "gitlab.com" => (Some("TFMESH_GITLAB_TOKEN"), "oauth2"),
            _ if host == "dev.azure.com" || host.ends_with(".visualstudio.com") => {
                (Some("TFMESH_AZURE_DEVOPS_TOKEN"), "")
            }
            _ => (None, "oauth2"),
        };
        let variable = known.map_or_else(|| name_for_host(GIT_TOKEN, &host), String::from);
        let token = known.and_then(|name| variables.get(name)).or_else(|| variables.for_host(GIT_TOKEN, &host));
        let is_this_machine =
            host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        ensure!(
            token.is_none() || url.scheme() == "https" || is_this_machine,
            "{variable} is not sent in the clear; change the source to https"
        );

        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let credentials = match (url.password(), token) {
            (Some(password), _) => Some(format!("{}:{}", decode(url.username()), decode(password))),
            (None, Some(token)) if token.contains(':') => Some(token.into()),
            (None, Some(token)) => Some(format!("{user}:{token}")),
            // A lone name is a token if it is as long as one.
            (None, None) => (url.username().len() >= SHORTEST_TOKEN).then(|| decode(url.username()) + ":"),
        };
        let user = Some(decode(url.username())).filter(|name| !name.is_empty());
        let _ = (url.set_username(""), url.set_password(None));
        Ok(Self { url: url.into(), variable, credentials, user })
    }

    /// Sent unasked, since Azure DevOps answers an anonymous request with a page and not with a challenge.
    pub fn settings(&self) -> Vec<(String, String)> {
        let Some(credentials) = &self.credentials else {
            return Vec::from_iter(self.user.clone().map(|user| (format!("credential.{}.username", self.url), user)));
        };
        // For this URL alone, so that an `insteadOf` rule cannot take the header elsewhere.
        let key = |name: &str| format!("http.{}.{name}", self.url);
        vec![
            // An empty value clears inherited headers, such as the one that actions/checkout leaves.
            (key("extraHeader"), String::new()),
            (key("extraHeader"), format!("Authorization: Basic {}", BASE64_STANDARD.encode(credentials))),
            (key("followRedirects"), "false".into()),
        ]
    }
}

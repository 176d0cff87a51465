//! Which token a git host gets.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use tf_install::http::may_carry_credentials;
use url::Url;

use crate::settings::variables::{GIT_TOKEN, Variables, name_for_host};

const SHORTEST_TOKEN: usize = 20;

/// This type has no `Debug`, because it holds a token.
pub struct Access {
    /// The repository's URL, without credentials.
    pub url: String,
    /// The name of the variable for this host's token, for use in messages.
    pub variable: String,
    /// `USER:PASSWORD`
    credentials: Option<String>,
    /// The account name to pass to the user's credential helper.
    user: Option<String>,
}

impl Access {
    pub fn to(repository: &str, variables: &Variables) -> Result<Self> {
        let Some(mut url) = Url::parse(repository).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
            ensure!(
                !repository.starts_with("http"),
                "the source is not a valid URL; percent-encode any password in it"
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
        ensure!(
            token.is_none() || may_carry_credentials(&url),
            "{variable} is not sent in the clear, and the source uses http; change the source to https"
        );

        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let credentials = match (url.password(), token) {
            (Some(password), _) => Some(format!("{}:{}", decode(url.username()), decode(password))),
            (None, Some(token)) if token.contains(':') => Some(token.into()),
            (None, Some(token)) => Some(format!("{user}:{token}")),
            // A user name without a password is treated as a token if it is long enough to be one.
            (None, None) => (url.username().len() >= SHORTEST_TOKEN).then(|| decode(url.username()) + ":"),
        };
        ensure!(
            credentials.is_none() || may_carry_credentials(&url),
            "the source's password is not sent in the clear, and the source uses http; change the source to https"
        );
        let user = Some(decode(url.username())).filter(|name| !name.is_empty());
        let _ = (url.set_username(""), url.set_password(None));
        Ok(Self { url: url.into(), variable, credentials, user })
    }

    /// The git settings that send the credentials. They go with the first request, because Azure DevOps answers an
    /// anonymous request with a sign-in page and not with a 401 challenge.
    pub fn settings(&self) -> Vec<(String, String)> {
        let Some(credentials) = &self.credentials else {
            return Vec::from_iter(self.user.clone().map(|user| (format!("credential.{}.username", self.url), user)));
        };
        // Each setting applies to this URL alone, so that an `insteadOf` rule cannot send the header to another host.
        let key = |name: &str| format!("http.{}.{name}", self.url);
        vec![
            // An empty value clears inherited headers, such as the one that actions/checkout leaves.
            (key("extraHeader"), String::new()),
            (key("extraHeader"), format!("Authorization: Basic {}", BASE64_STANDARD.encode(credentials))),
            (key("followRedirects"), "false".into()),
        ]
    }
}

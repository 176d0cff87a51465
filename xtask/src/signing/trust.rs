//! The certificate that users check a release with.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use serde::Serialize;
use signed_sums::{Certificate, SignatureError};

use super::terragrunt;
use crate::output::progress;
use crate::plan::{Official, Project, Repository, Request};
use crate::system::{environment, files, process};

pub struct Trust {
    /// If possible, this is the copy built into Terragrunt, because Terragrunt rejects subkeys that were added later.
    pub certificate: Certificate,
    /// A second copy, from `--cert` or `RELEASE_CERT`. This copy may contain a revocation that Terragrunt's copy lacks.
    named_too: Option<Certificate>,
    /// Whether the release is known to be in another repository than the official one.
    is_for_a_fork: bool,
    pub identity: Identity,
    pub not_checked: Option<&'static str>,
}

#[derive(Clone, Serialize)]
pub struct Identity {
    pub fingerprint: String,
    pub is_terragrunts: bool,
}

/// The flags that choose the trusted certificate.
#[derive(Args)]
pub struct TrustOptions {
    /// The OpenPGP certificate that users trust [default: RELEASE_CERT, else the certificate built into Terragrunt]
    #[arg(long, global = true, value_name = "FILE")]
    pub cert: Option<PathBuf>,
    /// The Terragrunt to read the certificate from and to run the smoke test with [default: the version that mise.toml
    /// pins, else the one on PATH]
    #[arg(long, global = true, value_name = "PATH")]
    pub terragrunt: Option<PathBuf>,
}

impl Trust {
    /// Loads the certificate, and checks that the request's repository may use it.
    pub fn for_release(request: &Request, options: &TrustOptions) -> Result<Self> {
        let trust = Self::load(request.project.as_ref(), options)?;
        trust.check_suits(request.project.as_ref(), &request.repository)?;
        let official = Official::of(request.project.as_ref()).repository;
        Ok(Self { is_for_a_fork: official.is_some_and(|official| !official.is_same_as(&request.repository)), ..trust })
    }

    /// `--cert`, else `RELEASE_CERT`, else the certificate inside Terragrunt. A project with a key of its own has no
    /// default.
    pub fn load(project: Option<&Project>, options: &TrustOptions) -> Result<Self> {
        let official = Official::of(project).fingerprint;
        let named = named_certificate(options)?;
        ensure!(
            named.is_some() || !project.is_some_and(Project::has_own_key),
            "the project signs with its own key, because [workspace.metadata.xtask] in Cargo.toml has no \
             `fingerprint`. Give that key's certificate in --cert or RELEASE_CERT"
        );
        let fingerprint = named.as_ref().map_or_else(|| official.clone(), Certificate::fingerprint);
        let identity = Identity { is_terragrunts: fingerprint == official, fingerprint };
        let only = |certificate: Certificate| Self {
            certificate,
            named_too: None,
            is_for_a_fork: false,
            identity: identity.clone(),
            not_checked: None,
        };

        let named = match named {
            Some(forks) if !identity.is_terragrunts => {
                if options.terragrunt.is_some() {
                    let source = if options.cert.is_some() { "--cert" } else { "RELEASE_CERT" };
                    progress::warn(format!(
                        "the certificate comes from {source}, so the certificate inside the --terragrunt executable \
                         is ignored"
                    ));
                }
                return Ok(only(forks));
            }
            other => other,
        };
        let root = project.map(|project| project.root.as_path());
        let executable = options.terragrunt.clone().or_else(|| process::find_tool(root, "terragrunt"));
        let inside = executable.as_ref().map(|path| terragrunt::certificate_in(path, &official)).transpose()?;
        match (inside.flatten(), named, executable) {
            (Some(inside), named_too, _) => Ok(Self { named_too, ..only(inside) }),
            (None, Some(named), _) if options.terragrunt.is_none() => Ok(Self {
                not_checked: Some(
                    "that the copy of the certificate inside Terragrunt includes the signing key, because no \
                     Terragrunt was found. Pass --terragrunt PATH",
                ),
                ..only(named)
            }),
            (None, _, Some(shim)) => bail!(
                "{} does not hold the certificate {official}. The file may be a version manager's shim, and a shim \
                 holds no key. Pass --terragrunt with the real executable, or pass --cert FILE",
                shim.display()
            ),
            (None, _, None) => bail!(
                "found no Terragrunt to read the trusted certificate from. Run `make tools`, or pass --terragrunt \
                 PATH or --cert FILE"
            ),
        }
    }

    /// The official repository must sign with Terragrunt's key. Its users rely on Terragrunt's signature check, which
    /// rejects every other key.
    pub fn check_suits(&self, project: Option<&Project>, repository: &Repository) -> Result<()> {
        let official = Official::of(project);
        if !self.identity.is_terragrunts && official.repository.is_some_and(|official| official.is_same_as(repository))
        {
            bail!(
                "{repository} is the official repository, whose users accept only Terragrunt's key {}, but the given \
                 certificate is {}. Remove --cert and unset RELEASE_CERT. To release a fork, pass the fork's name \
                 with --repo, and do not change `repository` in Cargo.toml. If this is another project, which has its \
                 own key, remove `fingerprint` from [workspace.metadata.xtask]",
                official.fingerprint,
                self.identity.fingerprint
            );
        }
        Ok(())
    }

    /// Accepts what Terragrunt accepts, unless the signature itself expires. Returns the fingerprint of the key or
    /// subkey that signed. Whether `data` is a list of checksums is for the caller to check.
    pub fn check_signature(&self, data: &[u8], signature: &[u8]) -> Result<String> {
        if let Some(named) = &self.named_too {
            named.verify_strictly(data, signature)?;
        }
        self.certificate.verify_strictly(data, signature).map_err(|error| match error {
            SignatureError::OtherSigner { .. } if self.is_for_a_fork => {
                self.blame_older_copy(format!("{error}{}", self.advice_for_forks()))
            }
            SignatureError::Expires => error.into(),
            _ => self.blame_older_copy(error),
        })
    }

    /// The fingerprints of the key and subkeys that may sign now, newest first.
    pub(super) fn signing_keys(&self) -> Result<Vec<String>> {
        let mut keys = self.certificate.signing_keys()?;
        if let Some(named) = &self.named_too {
            let still_valid = named.signing_keys()?;
            keys.retain(|key| still_valid.contains(key));
        }
        Ok(keys)
    }

    /// A fork's maintainer who forgets to name the certificate gets Terragrunt's.
    pub(super) fn advice_for_forks(&self) -> &'static str {
        match self.identity.is_terragrunts && self.named_too.is_none() {
            true => ". The trusted key is Terragrunt's. For a fork, name its certificate with --cert or RELEASE_CERT",
            false => "",
        }
    }

    /// Adds advice for a key that the maintainer's copy of the certificate accepts but Terragrunt's older copy rejects.
    pub(super) fn blame_older_copy(&self, error: impl fmt::Display) -> anyhow::Error {
        match self.named_too {
            None => anyhow!("{error}"),
            Some(_) => anyhow!(
                "{error}. Terragrunt knows only the subkeys and the expiry date in its own copy of the certificate. \
                 Sign with a key that `cargo xtask cert | gpg --show-keys` lists"
            ),
        }
    }
}

fn named_certificate(options: &TrustOptions) -> Result<Option<Certificate>> {
    if let Some(path) = &options.cert {
        let bytes = files::read_small(path)?;
        return Certificate::parse(&bytes).map(Some).with_context(|| format!("cannot use --cert {}", path.display()));
    }
    let text = environment::variable("RELEASE_CERT")?;
    text.map(|text| Certificate::parse(text.as_bytes()).context("cannot use RELEASE_CERT")).transpose()
}

impl Identity {
    /// Says whether the key with this fingerprint is the certificate's primary key or a subkey.
    pub fn name_key(&self, fingerprint: &str) -> String {
        format!("{} {fingerprint}", if fingerprint == self.fingerprint { "primary key" } else { "subkey" })
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = if self.is_terragrunts {
            "Terragrunt's key"
        } else {
            "not Terragrunt's key, so the engine's users need a source URL with a checksum"
        };
        write!(formatter, "certificate {} ({whose})", self.fingerprint)
    }
}

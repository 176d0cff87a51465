//! The certificate that consumers check a release with.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use memchr::memmem;
use serde::Serialize;
use signed_sums::Certificate;

use crate::plan::Project;
use crate::system::{environment, files, process};

#[derive(Clone)]
pub struct Trust {
    pub certificate: Certificate,
    pub identity: Identity,
}

#[derive(Clone, Serialize)]
pub struct Identity {
    pub fingerprint: String,
    pub is_terragrunts: bool,
}

/// What `--cert` and `--terragrunt` say.
pub struct TrustOptions<'a> {
    pub cert: Option<&'a Path>,
    pub terragrunt: Option<&'a Path>,
}

impl Trust {
    /// `--cert`, else `RELEASE_CERT`, else the copy that users really hold: the one inside Terragrunt.
    pub fn load(project: &Project, options: &TrustOptions<'_>) -> Result<Self> {
        let certificate = if let Some(path) = options.cert {
            Certificate::parse(&files::read_small(path)?).with_context(|| format!("--cert {}", path.display()))?
        } else if let Some(text) = environment::variable("RELEASE_CERT")? {
            Certificate::parse(text.as_bytes()).context("RELEASE_CERT")?
        } else {
            let terragrunt = options.terragrunt.map(Path::to_owned).map_or_else(|| find_terragrunt(project), Ok)?;
            read_from_executable(&terragrunt, &project.fingerprint)?
        };
        let fingerprint = certificate.fingerprint();
        let identity = Identity { is_terragrunts: fingerprint == project.fingerprint, fingerprint };
        Ok(Self { certificate, identity })
    }

    /// Accepts what Terragrunt accepts.
    pub fn check_signature(&self, sums: &[u8], signature: &[u8]) -> Result<()> {
        Ok(self.certificate.verify_sums_strictly(sums, signature).map(drop)?)
    }
}

fn find_terragrunt(project: &Project) -> Result<PathBuf> {
    if let Ok(folder) = process::pinned_tool(&project.root, &project.root, "conda:terragrunt") {
        return Ok(folder.join("bin/terragrunt"));
    }
    which::which("terragrunt").ok().context(
        "no Terragrunt to read the trusted certificate from; run `make tools`, or pass --terragrunt PATH or --cert FILE",
    )
}

fn read_from_executable(path: &Path, fingerprint: &str) -> Result<Certificate> {
    const BEGIN: &[u8] = b"-----BEGIN PGP PUBLIC KEY BLOCK-----";
    const END: &[u8] = b"-----END PGP PUBLIC KEY BLOCK-----";

    files::find_marked(path, BEGIN, 64 << 10)?
        .iter()
        .filter_map(|text| Certificate::parse(&text[..memmem::find(text, END)? + END.len()]).ok())
        .find(|certificate| certificate.fingerprint() == fingerprint)
        .with_context(|| {
            format!(
                "{} does not hold the certificate {fingerprint}. A version manager's shim holds no key: \
                 pass --terragrunt with the real executable, or --cert FILE",
                path.display()
            )
        })
}

impl fmt::Display for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whose = if self.is_terragrunts {
            "Terragrunt's key"
        } else {
            "not Terragrunt's key: users need the checksum-pinned URL"
        };
        write!(formatter, "certificate {} ({whose})", self.fingerprint)
    }
}

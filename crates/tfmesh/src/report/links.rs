//! Where a reviewer can read what a move changes. A link is given only if its address is certain.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tf_versions::{Tool, Version};

use crate::pin::{Address, Service, Source, TerragruntRegistry, host_and_path};
use crate::resolve::Decision;

/// What is left can end neither a URL nor a link in Markdown.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'/');

pub fn of_move(
    Decision { pin, outcome, moves_for, .. }: &Decision<'_>,
    registry: &TerragruntRegistry,
) -> Option<String> {
    let to = outcome.change()?;
    match Source::of(pin, registry).ok()? {
        Source::Registry(_, address) => registry_page(&address, moves_for.as_ref()?),
        Source::Git(repository) => comparison(&repository, pin.version_text()?, to),
        Source::Releases(_) => None,
    }
}

pub fn registry_page(Address { host, service, path, .. }: &Address, version: &Version) -> Option<String> {
    let kind = if *service == Service::Modules { "module" } else { "provider" };
    let path = encoded(path);
    let version = encoded(version.as_str().trim_start_matches('v'));
    Some(match Tool::BOTH.into_iter().find(|tool| tool.registry() == host)? {
        Tool::Terraform => format!("https://{host}/{kind}s/{path}/{version}"),
        Tool::OpenTofu => format!("https://search.opentofu.org/{kind}/{path}/v{version}"),
    })
}

fn comparison(repository: &str, from: &str, to: &str) -> Option<String> {
    let (host, path) = host_and_path(repository)?;
    let page = match host.to_lowercase().as_str() {
        "github.com" if path.split('/').count() == 2 => "compare",
        "gitlab.com" => "-/compare",
        _ => return None,
    };
    let tag = |text: &str| encoded(text.trim_start_matches("refs/").trim_start_matches("tags/"));
    Some(format!("https://{host}/{}/{page}/{}...{}", encoded(path), tag(from), tag(to)))
}

/// The text may be percent-encoded already.
fn encoded(text: &str) -> String {
    utf8_percent_encode(&percent_decode_str(text).decode_utf8_lossy(), ENCODED).to_string()
}

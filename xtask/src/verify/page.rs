//! All that a release's page is written from.

use super::report::Report;
use crate::plan::Plan;
use crate::signing::Trust;

#[derive(Clone, Copy)]
pub struct Page<'a> {
    pub plan: &'a Plan,
    pub trust: &'a Trust,
    /// The checksums come from here, so that the page holds only verified ones.
    pub report: &'a Report,
    /// Whether a download needs a token.
    pub is_private: bool,
    /// The API's URL, unless the server is github.com.
    pub own_api: Option<&'a str>,
}

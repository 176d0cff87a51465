//! The providers that a folder's modules use, as `init` would gather them. No module is ever fetched.

mod declarations;
mod downloaded;
mod walk;

pub use self::walk::{Need, Providers, providers};

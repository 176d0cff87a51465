//! A module's source and a provider's address.

mod module_source;
mod provider;
mod query;

pub use self::module_source::{ModuleSource, Package};
pub use self::provider::{BadProviderSource, Provider};
pub use self::query::sorted as sorted_query;

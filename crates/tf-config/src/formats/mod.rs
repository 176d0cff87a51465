//! The files beside the configuration: lock files, version files, the CLI configuration, and the list of downloaded
//! modules.

pub mod cli_config;
pub mod lock_file;
pub mod module_manifest;
pub mod version_file;

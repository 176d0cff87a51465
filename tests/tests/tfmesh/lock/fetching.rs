//! Remote modules are fetched from git hosts, registries and archives.

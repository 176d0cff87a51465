//! The variables that a child is to run with.

use std::collections::HashMap;

/// Has no `Debug`, because the values include credentials.
pub struct Environment(HashMap<String, String>);

impl Environment {
    pub fn get(&self, name: &str) -> Option<&str> {
        // Windows ignores case in names, and usually spells PATH as `Path`.
        let matches = |key: &str| if cfg!(windows) { key.eq_ignore_ascii_case(name) } else { key == name };
        self.iter().find_map(|(key, value)| matches(key).then_some(value))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl From<HashMap<String, String>> for Environment {
    fn from(variables: HashMap<String, String>) -> Self {
        Self(variables)
    }
}

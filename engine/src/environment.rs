//! The environment variables that the child process runs with.

use std::collections::HashMap;
use std::env;

/// Has no `Debug`, because the values include credentials.
#[derive(Clone)]
pub struct Environment(HashMap<String, String>);

impl Environment {
    /// This process's variables, except those that are not UTF-8.
    pub fn current() -> Self {
        Self(env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect())
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.even_if_empty(name).filter(|value| !value.is_empty())
    }

    pub fn even_if_empty(&self, name: &str) -> Option<&str> {
        self.iter().find_map(|(key, value)| is_same_name(key, name).then_some(value))
    }

    pub fn owned(&self, name: &str) -> Option<String> {
        self.get(name).map(String::from)
    }

    /// A copy with these variables too.
    pub fn with<'a>(&self, more: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut all = self.0.clone();
        all.extend(more.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())));
        Self(all)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

/// Windows ignores case in names, and usually spells PATH as `Path`.
pub fn is_same_name(one: &str, other: &str) -> bool {
    if cfg!(windows) { one.eq_ignore_ascii_case(other) } else { one == other }
}

impl From<HashMap<String, String>> for Environment {
    fn from(variables: HashMap<String, String>) -> Self {
        Self(variables)
    }
}

#[cfg(test)]
impl Environment {
    pub fn of(variables: &[(&str, &str)]) -> Self {
        Self(variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect())
    }
}

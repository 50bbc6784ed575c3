//! Where gate's files live.

use std::env;
use std::path::PathBuf;

/// The user's home, if the environment names one.
pub fn home_directory() -> Option<PathBuf> {
    from_environment("HOME").or_else(|| from_environment("USERPROFILE"))
}

/// The user's policy file, which need not exist. `XDG_CONFIG_HOME` is not read: agents pass
/// different variables to hooks and servers, and all of them must find the same file.
pub fn config_path() -> Option<PathBuf> {
    from_environment("GATE_CONFIG")
        .or_else(|| Some(home_directory()?.join(".config/gate/config.yaml")))
}

fn from_environment(variable: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

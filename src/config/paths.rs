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

/// The folder of what gate keeps between runs, none of which is personal data.
pub fn state_directory() -> Option<PathBuf> {
    let parent = if cfg!(target_os = "macos") {
        home_directory()?.join("Library/Application Support")
    } else {
        from_environment("XDG_STATE_HOME")
            .or_else(|| Some(home_directory()?.join(".local/state")))?
    };
    Some(parent.join("gate"))
}

/// The folder of the gateway's catalogs. `XDG_CACHE_HOME` is not read: some agents withhold it from
/// their servers, and the gateway must find what `gate servers list` left.
pub fn cache_directory() -> Option<PathBuf> {
    Some(home_directory()?.join(".cache/gate"))
}

pub(super) fn from_environment(variable: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

//! `sudo gate protect` and `sudo gate unprotect`.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use super::report::{only_for_people, printable};
use super::{Failure, Outcome, config, print};
use crate::config::{Owner, protect, unprotect};
use crate::process::account;

pub fn run(protected: bool) -> Outcome {
    let name = if protected { "protect" } else { "unprotect" };
    only_for_people(name)?;
    let person = env::var("SUDO_USER").ok().and_then(|name| account(&name));
    let (true, Some((user, group, home))) = (rustix::process::geteuid().is_root(), person) else {
        return Err(Failure::new(format!("`gate {name}` needs root"))
            .hint(format!("run `sudo gate {name}`")));
    };
    // sudo usually points HOME at root's.
    let mut path = config::path()?;
    let roots_home = account("root").map(|(.., home)| home);
    if env::var_os("GATE_CONFIG").is_none() && env::var_os("HOME").map(PathBuf::from) == roots_home
    {
        path = home.join(".config/gate/config.yaml");
    }
    let shown = printable(&path.to_string_lossy()).into_owned();
    if protected && !path.exists() {
        return Err(Failure::new(format!("there is no `{shown}`"))
            .hint("run `gate config --init-only` first"));
    }
    let change = if protected { protect } else { unprotect };
    change(&path, &Owner { user, group }).map_err(|error| {
        Failure::new(format!("cannot {name} `{shown}`"))
            .because(error)
            .hint("neither the file nor its folder may be a link")
    })?;
    print(&format!(
        "{shown} now belongs to {}.\n",
        if protected { "root" } else { "you" }
    ))?;
    Ok(ExitCode::SUCCESS)
}

//! All that a scratch home and project hold, to compare before and after.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::Scratch;

pub const FOLDER: &str = "a folder";

/// Each folder, link and file by its path, with a link's target or a file's mode and text.
pub type Tree = BTreeMap<String, String>;

pub fn tree(scratch: &Scratch) -> Tree {
    let (mut tree, mut pending) = (Tree::new(), vec!["home".to_owned(), "project".to_owned()]);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(scratch.path(&folder)).unwrap().flatten() {
            let name = format!("{folder}/{}", entry.file_name().display());
            let metadata = entry.metadata().unwrap();
            let content = if metadata.is_dir() {
                pending.push(name.clone());
                FOLDER.to_owned()
            } else if let Ok(target) = entry.path().read_link() {
                format!("a link to {}", target.display())
            } else {
                format!(
                    "{:o} {}",
                    metadata.permissions().mode(),
                    scratch.read(&name)
                )
            };
            tree.insert(name, content);
        }
    }
    tree
}

//! Edits to users' files: staged in memory, shown as a diff, then applied one whole file at a time.
//!
//! Nothing is written until every file has been read and understood. An edit keeps comments, order,
//! line ends, a byte order mark, mode, owner and symbolic links.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use jsonc_parser::cst::CstObject;
use serde::Serialize;
use serde_json::Value;
use similar::TextDiff;
use toml_edit::DocumentMut;

use super::SetupError;
use super::change::{Change, Form, PRIVATE};
use super::json::{BYTE_ORDER_MARK, is_bare, parse_json};
use super::toml::{from_toml, is_toml};

/// A set of staged edits. Reads see what has been staged.
#[derive(Default)]
pub struct Changes {
    /// In the order in which they were last staged, which is the order they are applied in.
    changes: Vec<Change>,
    /// Each JSON file's text and content when last read. Claude Code's state can have megabytes.
    parsed: RefCell<HashMap<PathBuf, (String, Rc<Value>)>>,
}

impl Changes {
    /// The text of a file, or `None` if there is no such file.
    pub fn read(&self, path: &Path) -> Result<Option<String>, SetupError> {
        match self.changes.iter().find(|change| change.path == path) {
            Some(change) => Ok(change.after.clone()),
            None => Form::SHARED.read(path),
        }
    }

    /// The content of a JSON file; `Null` if it is missing or empty.
    pub fn read_json(&self, path: &Path) -> Result<Value, SetupError> {
        self.parsed_json(path).map(Rc::unwrap_or_clone)
    }

    /// The value that `keys` lead to in a JSON or TOML file; `Null` if there is none.
    pub fn read_setting(&self, path: &Path, keys: &[String]) -> Result<Value, SetupError> {
        let root = match is_toml(path) {
            true => Rc::new(from_toml(self.read_toml(path)?.as_item())),
            false => self.parsed_json(path)?,
        };
        Ok(keys.iter().fold(&*root, |value, key| &value[key]).clone())
    }

    fn parsed_json(&self, path: &Path) -> Result<Rc<Value>, SetupError> {
        let text = self.read(path)?.unwrap_or_default();
        let mut parsed = self.parsed.borrow_mut();
        let (known, content) = parsed.entry(path.to_owned()).or_default();
        if *known != text {
            *content = Rc::new(
                parse_json(&text, path)?
                    .to_serde_value()
                    .unwrap_or_default(),
            );
            *known = text;
        }
        Ok(content.clone())
    }

    /// The content of a TOML file; empty if it is missing.
    pub fn read_toml(&self, path: &Path) -> Result<DocumentMut, SetupError> {
        let text = self.read(path)?.unwrap_or_default();
        text.parse().map_err(|error: toml_edit::TomlError| {
            let before = text.get(..error.span().map_or(0, |span| span.start));
            let line = before.unwrap_or_default().matches('\n').count() + 1;
            SetupError::unusable(path, format!("{} on line {line}", error.message()))
        })
    }

    /// The content of a JSON or TOML file; `Null` or empty if there is none.
    pub fn read_settings(&self, path: &Path) -> Result<Value, SetupError> {
        self.read_setting(path, &[])
    }

    /// Stages a file's new text.
    pub fn write(&mut self, path: &Path, text: impl Into<String>) -> Result<(), SetupError> {
        self.stage(path, Some(text.into()), Form::SHARED)
    }

    /// As [`write`](Self::write), but the file is for its owner alone.
    pub fn write_private(
        &mut self,
        path: &Path,
        text: impl Into<String>,
    ) -> Result<(), SetupError> {
        self.stage(path, Some(text.into()), Form::File { mode: PRIVATE })
    }

    /// Stages one of gate's own records, as private JSON.
    pub fn write_record(&mut self, path: &Path, record: &impl Serialize) -> Result<(), SetupError> {
        let text = serde_json::to_string_pretty(record)
            .map_err(|_| SetupError::unusable(path, "a path is not valid UTF-8"))?;
        self.write_private(path, text + "\n")
    }

    /// As [`write`](Self::write), but a new file is executable.
    pub fn write_program(
        &mut self,
        path: &Path,
        text: impl Into<String>,
    ) -> Result<(), SetupError> {
        self.stage(path, Some(text.into()), Form::File { mode: 0o777 })
    }

    /// Stages a file's removal.
    pub fn remove(&mut self, path: &Path) -> Result<(), SetupError> {
        self.stage(path, None, Form::SHARED)
    }

    /// Stages a symbolic link of gate's own, or with `None` its removal.
    pub fn link(&mut self, path: &Path, target: Option<&Path>) -> Result<(), SetupError> {
        let target = target.map(|target| target.to_string_lossy().into_owned());
        self.stage(path, target, Form::Link)
    }

    /// Edits the top-level object of a JSON file. A file that the edit empties is removed, and one
    /// that it leaves empty is not made. The closure's error says what is wrong with the file.
    pub fn edit_json<T>(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&CstObject) -> Result<T, String>,
    ) -> Result<T, SetupError> {
        let text = self.read(path)?.unwrap_or_default();
        let root = parse_json(&text, path)?;
        let object = root
            .object_value_or_create()
            .ok_or_else(|| SetupError::unusable(path, "it does not hold a JSON object"))?;
        let untouched = object.to_serde_value();
        let result = edit(&object).map_err(|problem| SetupError::unusable(path, problem))?;
        if object.to_serde_value() != untouched {
            let edited = root.to_string();
            let is_empty = is_bare(&edited);
            self.stage_edit(path, &text, edited, is_empty)?;
        }
        Ok(result)
    }

    /// As [`edit_json`](Self::edit_json), for a TOML file.
    pub fn edit_toml<T>(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&mut DocumentMut) -> Result<T, String>,
    ) -> Result<T, SetupError> {
        let mut document = self.read_toml(path)?;
        let untouched = document.to_string();
        let result = edit(&mut document).map_err(|problem| SetupError::unusable(path, problem))?;
        let mut edited = document.to_string();
        if edited != untouched {
            let text = self.read(path)?.unwrap_or_default();
            if text.contains("\r\n") {
                edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
            }
            let is_empty = edited.trim().is_empty();
            self.stage_edit(path, &text, edited, is_empty)?;
        }
        Ok(result)
    }

    fn stage_edit(
        &mut self,
        path: &Path,
        original: &str,
        mut edited: String,
        is_empty: bool,
    ) -> Result<(), SetupError> {
        if is_empty && !path.is_symlink() {
            return self.remove(path);
        }
        if original.starts_with(BYTE_ORDER_MARK) {
            edited.insert_str(0, BYTE_ORDER_MARK);
        }
        self.write(path, edited)
    }

    fn stage(&mut self, path: &Path, after: Option<String>, form: Form) -> Result<(), SetupError> {
        let change = match self.changes.iter().position(|change| change.path == path) {
            Some(index) => Change {
                after,
                ..self.changes.remove(index)
            },
            None => Change {
                path: path.to_owned(),
                before: form.read(path)?,
                after,
                form,
            },
        };
        if change.before != change.after {
            self.changes.push(change);
        }
        Ok(())
    }

    /// Whether applying would change nothing.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// Each file, with what happens to it: `create`, `update` or `remove`.
    pub fn actions(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        self.changes
            .iter()
            .map(|change| (change.verb(), change.path.as_path()))
    }

    /// Each file that is written, with its text before and after.
    pub fn writes(&self) -> impl Iterator<Item = (&Path, Option<&str>, &str)> {
        self.changes.iter().filter_map(|change| {
            let after = change.after.as_deref()?;
            Some((change.path.as_path(), change.before.as_deref(), after))
        })
    }

    /// All edits as a unified diff. It holds whatever the files hold, secrets included.
    pub fn diff(&self) -> String {
        let diff = |change: &Change| {
            let name = change.path.to_string_lossy();
            let [before, after] =
                [&change.before, &change.after].map(|text| text.as_deref().unwrap_or_default());
            TextDiff::from_lines(before, after)
                .unified_diff()
                .context_radius(2)
                .missing_newline_hint(false)
                .header(&name, &name)
                .to_string()
        };
        self.changes.iter().map(diff).collect()
    }

    /// Writes the files. Each is replaced in one step, so an interruption leaves it old or new.
    pub fn apply(&self) -> Result<(), SetupError> {
        for change in &self.changes {
            // Agents rewrite their own files while they run.
            if change.form.read(&change.path)? != change.before {
                let path = change.path.clone();
                return Err(SetupError::Raced { path });
            }
        }
        self.changes.iter().try_for_each(|change| {
            change
                .apply()
                .map_err(SetupError::io(change.verb(), &change.path))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

    use super::*;

    fn add_key(changes: &mut Changes, path: &Path) -> Result<(), SetupError> {
        changes.edit_json(path, |root| {
            root.append("added", "a \"b\" \\ \n".into());
            Ok(())
        })
    }

    #[test]
    fn an_edit_keeps_all_that_it_does_not_touch() {
        let folder = tempfile::tempdir().unwrap();
        let (real, link) = (folder.path().join("real"), folder.path().join("link"));
        let original = "\u{feff}{\r\n\t// mine\r\n\t\"z\": 1.10,\r\n\t\"a\": []\r\n}";
        fs::write(&real, original).unwrap();
        fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
        symlink("real", &link).unwrap();

        let mut changes = Changes::default();
        add_key(&mut changes, &link).unwrap();
        changes.apply().unwrap();
        let mut changes = Changes::default();
        assert_eq!(changes.read_json(&real).unwrap()["added"], "a \"b\" \\ \n");
        assert!(link.is_symlink());
        assert_eq!(fs::metadata(&real).unwrap().mode() & 0o777, 0o640);

        let undo = |root: &CstObject| Ok(root.get("added").map(|added| added.remove()));
        changes.edit_json(&link, undo).unwrap();
        changes.apply().unwrap();
        assert_eq!(fs::read_to_string(&real).unwrap(), original);
    }

    #[test]
    fn a_file_that_does_not_parse_is_not_staged() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut changes = Changes::default();
        for text in ["{\"a\": hunter2", "[]", "{a: 1}"] {
            fs::write(&file, text).unwrap();
            let error = add_key(&mut changes, file.path()).unwrap_err().to_string();
            assert!(error.contains("left alone") && !error.contains("hunter2"));
        }
        fs::write(&file, "a = 1\nb = hunter2 x").unwrap();
        let error = changes.read_toml(file.path()).unwrap_err().to_string();
        assert!(error.contains("line 2") && !error.contains("hunter2"));
        assert!(changes.is_empty());
    }

    #[test]
    fn another_programs_edit_is_not_overwritten() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut changes = Changes::default();
        add_key(&mut changes, file.path()).unwrap();
        fs::write(&file, "{}").unwrap();
        assert!(matches!(changes.apply(), Err(SetupError::Raced { .. })));
        assert_eq!(fs::read_to_string(&file).unwrap(), "{}");
    }
}

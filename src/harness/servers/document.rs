//! Reads and edits one value of an agent's settings, be they JSON or TOML, and leaves the rest of
//! the file as it is written.

use std::path::PathBuf;

use jsonc_parser::cst::{CstNode, CstObject, CstObjectProp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::harness::toml::{is_toml, to_toml};
use crate::harness::{Changes, SetupError, json_input};

/// A file, and the keys that lead to a value in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spot {
    pub file: PathBuf,
    pub keys: Vec<String>,
}

/// A value as it was written, with its comments, and its position among its siblings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cutting {
    text: String,
    index: usize,
    /// In JSON, the comments on the lines above it, and those behind it on its last line.
    above: Vec<String>,
    behind: Vec<String>,
}

/// The key under which a TOML cutting is a document of its own.
const CUTTING_KEY: &str = "entry";

/// Stands in JSON for a cutting, whose text the editor has no way to take as it is.
const PASTE_MARK: &str = "gate-pastes-here-5b1f";

impl Cutting {
    /// Puts this in the place of the mark.
    fn fill(&self, text: &str) -> String {
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let fill_line = |line: &str| {
            let Some((opening, rest)) = line.split_once(&format!("\"{PASTE_MARK}\"")) else {
                return line.to_owned();
            };
            let indent = &opening[..opening.len() - opening.trim_start().len()];
            let above = self
                .above
                .iter()
                .map(|comment| format!("{indent}{comment}{line_end}"));
            let behind = self.behind.iter().map(|comment| format!(" {comment}"));
            let (rest, end) = rest.split_at(rest.trim_end().len());
            let (above, behind): (String, String) = (above.collect(), behind.collect());
            format!("{above}{opening}{}{rest}{behind}{end}", self.text)
        };
        text.split_inclusive('\n').map(fill_line).collect()
    }
}

/// The comments above a property, which this removes, and those behind it, which go with it.
fn take_comments(property: &CstObjectProp) -> (Vec<String>, Vec<String>) {
    let is_filler = |node: &CstNode| node.is_trivia() || node.is_comma();
    let mut before: Vec<CstNode> = property.previous_siblings().take_while(is_filler).collect();
    // What is on the line of the previous property belongs to that.
    before.truncate(before.iter().rposition(CstNode::is_newline).unwrap_or(0));
    let comments = before.iter().rev().filter(|node| node.is_comment());
    let above = comments.clone().map(ToString::to_string).collect();
    comments.cloned().for_each(CstNode::remove);
    let after = property
        .next_siblings()
        .take_while(|node| is_filler(node) && !node.is_newline());
    let behind = after
        .filter(CstNode::is_comment)
        .map(|comment| comment.to_string());
    (above, behind.collect())
}

/// The strings in a list.
pub fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}

/// The members of an object.
pub fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

impl Spot {
    pub fn new(file: impl Into<PathBuf>, keys: &[&str]) -> Self {
        Self {
            file: file.into(),
            keys: keys.iter().map(|&key| key.to_owned()).collect(),
        }
    }

    pub fn child(&self, key: &str) -> Self {
        let mut child = self.clone();
        child.keys.push(key.to_owned());
        child
    }

    /// The spot that the first `depth` keys lead to.
    pub fn ancestor(&self, depth: usize) -> Self {
        let mut ancestor = self.clone();
        ancestor.keys.truncate(depth);
        ancestor
    }

    /// The value here; `Null` if there is none.
    pub fn get(&self, changes: &Changes) -> Result<Value, SetupError> {
        changes.read_setting(&self.file, &self.keys)
    }

    /// How many of the keys exist already.
    pub fn existing_depth(&self, changes: &Changes) -> Result<usize, SetupError> {
        let root = changes.read_settings(&self.file)?;
        let found = self.keys.iter().scan(&root, |value, key| {
            *value = value.get(key)?;
            Some(())
        });
        Ok(found.count())
    }

    /// Edits the object that holds this spot, making it if need be.
    fn edit<T>(
        &self,
        changes: &mut Changes,
        in_json: impl FnOnce(&CstObject, &str) -> Option<T>,
        in_toml: impl FnOnce(&mut dyn TableLike, &str) -> Option<T>,
    ) -> Result<T, SetupError> {
        let (last, outer) = self.keys.split_last().expect("a spot in a file has a key");
        let misshapen = || format!("`{}` is not of the usual type", self.keys.join("."));
        if is_toml(&self.file) {
            return changes.edit_toml(&self.file, |document| {
                let mut table: &mut dyn TableLike = document.as_table_mut();
                for key in outer {
                    if !table.contains_key(key) {
                        table.insert(key, implicit_table());
                    }
                    let inner = table.get_mut(key).and_then(Item::as_table_like_mut);
                    table = inner.ok_or_else(misshapen)?;
                }
                in_toml(table, last).ok_or_else(misshapen)
            });
        }
        changes.edit_json(&self.file, |root| {
            let step = |object: CstObject, key: &String| object.object_value_or_create(key);
            let object = outer.iter().try_fold(root.clone(), step);
            object
                .and_then(|object| in_json(&object, last))
                .ok_or_else(misshapen)
        })
    }

    /// Sets the value, and keeps the comments around it. A new key goes behind its sibling `after`,
    /// or else last.
    pub fn set(
        &self,
        value: &Value,
        after: Option<&str>,
        changes: &mut Changes,
    ) -> Result<(), SetupError> {
        if let (Value::Object(old), Value::Object(new)) = (self.get(changes)?, value) {
            for (key, value) in new.iter().filter(|(key, it)| old.get(*key) != Some(it)) {
                self.child(key).set(value, None, changes)?;
            }
            let mut dropped = old.keys().filter(|key| !new.contains_key(*key));
            return dropped.try_for_each(|key| self.child(key).remove(changes));
        }
        self.edit(
            changes,
            |object, key| {
                match (object.get(key), after.and_then(|after| object.get(after))) {
                    (Some(property), _) => property.set_value(json_input(value)),
                    (_, Some(sibling)) => {
                        object.insert(sibling.property_index() + 1, key, json_input(value));
                    }
                    _ => drop(object.append(key, json_input(value))),
                }
                Some(())
            },
            |table, key| {
                match (table.get_mut(key), to_toml(value)) {
                    (Some(Item::Value(old)), Item::Value(mut new)) => {
                        *new.decor_mut() = old.decor().clone();
                        *old = new;
                    }
                    (_, new) => drop(table.insert(key, new)),
                }
                Some(())
            },
        )
    }

    /// Removes the value, which must be there, and leaves the comments above it.
    pub fn remove(&self, changes: &mut Changes) -> Result<(), SetupError> {
        self.edit(
            changes,
            |object, key| object.get(key).map(CstObjectProp::remove),
            |table, key| table.remove(key).map(drop),
        )
    }

    /// Takes out the value, which must be there, with its comments.
    pub fn cut(&self, changes: &mut Changes) -> Result<Cutting, SetupError> {
        self.edit(
            changes,
            |object, key| {
                let property = object.get(key)?;
                let (text, index) = (property.value()?.to_string(), property.property_index());
                let (above, behind) = take_comments(&property);
                property.remove();
                Some(Cutting {
                    text,
                    index,
                    above,
                    behind,
                })
            },
            |table, key| {
                let mut document = DocumentMut::new();
                document.insert(CUTTING_KEY, table.remove(key)?);
                let text = document.to_string();
                Some(Cutting {
                    text,
                    ..Cutting::default()
                })
            },
        )
    }

    /// Puts back what [`Self::cut`] gave.
    pub fn paste(&self, cutting: &Cutting, changes: &mut Changes) -> Result<(), SetupError> {
        self.edit(
            changes,
            |object, key| {
                object.insert(
                    cutting.index.min(object.properties().len()),
                    key,
                    PASTE_MARK.into(),
                );
                Some(())
            },
            |table, key| {
                let mut item = cutting
                    .text
                    .parse::<DocumentMut>()
                    .ok()?
                    .remove(CUTTING_KEY)?;
                forget_positions(&mut item);
                table.insert(key, item);
                Some(())
            },
        )?;
        match changes.read(&self.file)? {
            Some(text) if text.contains(PASTE_MARK) => {
                changes.write(&self.file, cutting.fill(&text))
            }
            _ => Ok(()),
        }
    }

    /// Adds `value` to the list here, behind the item `after` or else last.
    pub fn insert(
        &self,
        value: &Value,
        after: Option<&Value>,
        changes: &mut Changes,
    ) -> Result<(), SetupError> {
        let items = self.items(changes)?;
        let index = items.iter().rposition(|item| Some(item) == after);
        let index = index.map_or(items.len(), |index| index + 1);
        self.edit(
            changes,
            |object, key| {
                object
                    .array_value_or_create(key)?
                    .insert(index, json_input(value));
                Some(())
            },
            |table, key| {
                match (table.get_mut(key)?, to_toml(value)) {
                    (Item::ArrayOfTables(tables), Item::Table(table)) => tables.push(table),
                    (list, item) => list.as_array_mut()?.insert(index, item.into_value().ok()?),
                }
                Some(())
            },
        )
    }

    /// Takes `value` out of the list here, if it is there.
    pub fn withdraw(&self, value: &Value, changes: &mut Changes) -> Result<(), SetupError> {
        let Some(index) = self.items(changes)?.iter().rposition(|item| item == value) else {
            return Ok(());
        };
        self.edit(
            changes,
            |object, key| {
                object
                    .array_value(key)?
                    .elements()
                    .into_iter()
                    .nth(index)?
                    .remove();
                Some(())
            },
            |table, key| {
                match table.get_mut(key)? {
                    Item::ArrayOfTables(tables) => drop(tables.remove(index)),
                    list => drop(list.as_array_mut()?.remove(index)),
                }
                Some(())
            },
        )
    }

    pub fn items(&self, changes: &Changes) -> Result<Vec<Value>, SetupError> {
        Ok(self.get(changes)?.as_array().cloned().unwrap_or_default())
    }

    /// Removes the lists and objects from here outward that are empty, sparing the first `depth`.
    pub fn prune(&self, depth: usize, changes: &mut Changes) -> Result<(), SetupError> {
        for spot in (depth + 1..=self.keys.len())
            .rev()
            .map(|n| self.ancestor(n))
        {
            match spot.get(changes)? {
                Value::Array(items) if items.is_empty() => spot.remove(changes)?,
                Value::Object(members) if members.is_empty() => spot.remove(changes)?,
                _ => {}
            }
        }
        Ok(())
    }
}

/// A table that gets no header of its own unless it holds values.
fn implicit_table() -> Item {
    let mut table = Table::new();
    table.set_implicit(true);
    Item::Table(table)
}

/// A table with no position is written where its parent is.
fn forget_positions(item: &mut Item) {
    if let Item::Table(table) = item {
        table.set_position(None);
        table
            .iter_mut()
            .for_each(|(_, item)| forget_positions(item));
    }
}

//! Finds the planned column that a printed header or key stands for.
//!
//! Databases change a name's case, cut it short, number duplicates and make names up; clients
//! reorder keys and let one duplicate overwrite another. So a position only ever chooses among
//! columns that fit the name, and when several fit, the one that masks most decides.

use rustc_hash::FxHashMap;

use super::judge::stricter;
use crate::detect::ColumnClass;
use crate::sql::Header;

/// PostgreSQL cuts names to 63 bytes, and Oracle once cut them to 30.
const SHORTEST_CUT: usize = 30;

#[derive(Default, Debug)]
pub struct Headers {
    results: Vec<Row>,
    /// By folded name: the verdict wherever that name is printed.
    by_name: FxHashMap<String, ColumnClass>,
    /// By folded name: the verdict on labels that have no position.
    keys: FxHashMap<String, ColumnClass>,
    /// The verdict on all the columns that have no name of their own.
    unnamed: Option<ColumnClass>,
    has_star: bool,
}

#[derive(Default, Debug)]
struct Row {
    columns: Vec<Column>,
    has_star: bool,
}

#[derive(Debug)]
struct Column {
    name: String,
    /// The folded text of an expression without an alias.
    expression: Option<String>,
    class: ColumnClass,
}

/// A name without its letter case, spaces and quotes.
fn fold(name: &str) -> String {
    let kept = name
        .chars()
        .filter(|c| !c.is_whitespace() && !"\"'`[]".contains(*c));
    kept.flat_map(char::to_lowercase).collect()
}

fn raise(names: &mut FxHashMap<String, ColumnClass>, name: String, class: ColumnClass) {
    let known = names.entry(name).or_insert(class);
    *known = stricter(*known, class);
}

impl Headers {
    pub fn start_result(&mut self) {
        self.results.push(Row::default());
    }

    /// `anywhere` is the verdict on the name when its position does not settle what it is.
    pub fn add_column(&mut self, header: &Header, class: ColumnClass, anywhere: ColumnClass) {
        let name = fold(&header.name);
        let expression = header.expression.as_deref().map(fold);
        raise(&mut self.by_name, name.clone(), anywhere);
        if let Some(expression) = &expression {
            self.unnamed = Some(self.unnamed.map_or(class, |known| stricter(known, class)));
            if !expression.is_empty() {
                raise(&mut self.by_name, expression.clone(), class);
            }
        }
        if let Some(row) = self.results.last_mut() {
            row.columns.push(Column {
                name,
                expression,
                class,
            });
        }
    }

    pub fn add_star(&mut self) {
        self.has_star = true;
        if let Some(row) = self.results.last_mut() {
            row.has_star = true;
        }
    }

    /// Forgets positions, and every name's claim to be harmless.
    pub fn distrust(&mut self) {
        self.results.clear();
        self.by_name.retain(|_, class| is_personal(*class));
        self.keys.retain(|_, class| is_personal(*class));
        self.unnamed = self.unnamed.filter(|class| is_personal(*class));
    }

    pub fn add_key(&mut self, name: &str, class: ColumnClass) {
        raise(&mut self.by_name, fold(name), class);
        raise(&mut self.keys, fold(name), class);
    }

    pub fn has_label(&self, printed: &[u8]) -> bool {
        let is_in =
            |names: &FxHashMap<_, _>| names.contains_key(&fold(&String::from_utf8_lossy(printed)));
        !self.keys.is_empty() && is_in(&self.keys)
            || self.unnamed.is_some() && printed.contains(&b'(') && is_in(&self.by_name)
    }

    pub fn class(
        &self,
        printed: &str,
        position: usize,
        width: Option<usize>,
    ) -> Option<ColumnClass> {
        if self.by_name.is_empty() {
            return None;
        }
        let name = fold(printed);
        // The columns at this position of the results that have this width.
        let placed = || {
            let rows = self.results.iter();
            let fitting = rows.filter(|row| !row.has_star && Some(row.columns.len()) == width);
            fitting.filter_map(|row| row.columns.get(position))
        };
        let at_position = |fits: &dyn Fn(&Column) -> bool| {
            let classes = placed().filter(|column| fits(column));
            let class = classes.map(|column| column.class).reduce(stricter)?;
            Some(
                self.keys
                    .get(&name)
                    .map_or(class, |key| stricter(class, *key)),
            )
        };
        let settled = |fits: &dyn Fn(&Column) -> bool| at_position(fits).filter(|_| !self.has_star);
        let cut = name.trim_end_matches(['…', '.']);
        let begins = |column: &Column| {
            let mut texts = column.expression.iter().chain([&column.name]);
            !cut.is_empty() && texts.any(|text| text.starts_with(cut))
        };
        if let Some(&class) = self.by_name.get(&name) {
            // One name can be the start of another, which a narrow column cuts down to it.
            let longer = at_position(&begins).unwrap_or(class);
            return settled(&|column| column.name == name).or(Some(stricter(class, longer)));
        }
        if let Some(class) = at_position(&begins).filter(|class| is_personal(*class)) {
            return Some(class);
        }
        if Header::looks_made_up(printed.trim()) && self.unnamed.is_some() {
            return self.numbered(&name, width).or_else(|| {
                let class = settled(&|column| column.expression.is_some());
                class.or(self.unnamed)
            });
        }
        let is_cut = cut.len() < name.len() && !cut.is_empty() || name.len() >= SHORTEST_CUT;
        let longer = self.by_name.iter().filter(|_| is_cut);
        let longer = longer.filter(|(known, _)| known.starts_with(cut));
        // `c.email` is `email`, and so are the duplicates `email_1` and `email:1`.
        let unqualified = name.rsplit('.').next().unwrap_or_default();
        let unnumbered = unqualified.trim_end_matches(|c: char| c.is_ascii_digit());
        let bare = [unqualified, unnumbered.trim_end_matches(['_', ':'])];
        let bare = bare.into_iter().filter_map(|name| self.by_name.get(name));
        let guesses = longer.map(|(_, class)| class).chain(bare).copied();
        // A guess may mask, but must not vouch for a column.
        guesses.filter(|class| is_personal(*class)).reduce(stricter)
    }

    /// The column that BigQuery's `f1_` or Spark's `_c1` counts to.
    fn numbered(&self, name: &str, width: Option<usize>) -> Option<ColumnClass> {
        let number = |text: &str| text.parse::<usize>().ok();
        let nth_unnamed = name
            .strip_prefix('f')
            .and_then(|rest| number(rest.strip_suffix('_')?));
        let nth = ["_col", "_c", "expr$"]
            .iter()
            .find_map(|stem| number(name.strip_prefix(stem)?));
        let rows = self.results.iter().filter(|_| !self.has_star);
        let rows = rows.filter(|row| width.is_none_or(|width| width == row.columns.len()));
        let columns = rows.filter_map(|row| {
            let mut unnamed = row.columns.iter().filter(|c| c.expression.is_some());
            match nth_unnamed {
                Some(number) => unnamed.nth(number),
                None => row.columns.get(nth?).filter(|c| c.expression.is_some()),
            }
        });
        columns.map(|column| column.class).reduce(stricter)
    }
}

fn is_personal(class: ColumnClass) -> bool {
    matches!(class, ColumnClass::Personal(_) | ColumnClass::IfPerson(_))
}

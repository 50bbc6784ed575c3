//! Which of a schema's columns gate will mask, by the rules that it redacts with.

mod listing;

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::detect::{Category, ColumnClass, Detector, Sensitivity};
use crate::sql::defined_columns;

/// The verdict on a schema. Its fields are those of `gate scan --json`.
#[derive(Serialize)]
pub struct Report {
    pub risk_level: &'static str,
    pub tables_scanned: usize,
    pub columns_scanned: usize,
    pub pii_columns: usize,
    pub non_pii_columns: usize,
    pub pii_percentage: f64,
    pub categories: Vec<CategoryReport>,
    /// Worst first.
    pub tables: Vec<TableReport>,
}

#[derive(Serialize)]
pub struct CategoryReport {
    pub name: &'static str,
    pub sensitivity: &'static str,
    pub count: usize,
    /// As `table.column`.
    pub columns: Vec<String>,
}

#[derive(Serialize)]
pub struct TableReport {
    pub name: String,
    pub columns: usize,
    /// The columns that are masked whole.
    pub personal: Vec<ColumnReport>,
    /// Those that are masked where their values look the part, such as a `name` or a `token`.
    pub conditional: Vec<ColumnReport>,
}

#[derive(Serialize)]
pub struct ColumnReport {
    pub name: String,
    pub label: String,
    pub rule: &'static str,
}

impl TableReport {
    pub fn share(&self) -> f64 {
        self.personal.len() as f64 / self.columns as f64
    }
}

impl Report {
    /// Judges the listing or DDL in `text`. None if it holds no column.
    pub fn of(text: &str, detector: &Detector) -> Option<Self> {
        // DDL that was copied from a web page has no-break spaces.
        let mut pairs = defined_columns(&text.replace('\u{a0}', " "));
        if pairs.is_empty() {
            pairs = listing::pairs(text.as_bytes());
        }
        let mut schema: IndexMap<String, IndexSet<String>> = IndexMap::new();
        for (table, column) in pairs {
            schema.entry(table).or_default().insert(column);
        }
        let columns_scanned = schema.values().map(IndexSet::len).sum();
        let mut categories: BTreeMap<Category, Vec<String>> = BTreeMap::new();
        let judge = |(name, columns)| judge(name, columns, detector, &mut categories);
        let mut tables: Vec<TableReport> = schema.into_iter().map(judge).collect();
        tables.sort_by(|one, other| {
            let by_share = other.share().total_cmp(&one.share());
            by_share.then(other.personal.len().cmp(&one.personal.len()))
        });

        let pii_columns: usize = categories.values().map(Vec::len).sum();
        let percentage = 100.0 * pii_columns as f64 / columns_scanned as f64;
        (columns_scanned > 0).then(|| Self {
            risk_level: risk_level(&categories, percentage),
            tables_scanned: tables.len(),
            columns_scanned,
            pii_columns,
            non_pii_columns: columns_scanned - pii_columns,
            pii_percentage: (percentage * 10.0).round() / 10.0,
            categories: categories.into_iter().map(CategoryReport::new).collect(),
            tables,
        })
    }
}

impl CategoryReport {
    fn new((category, columns): (Category, Vec<String>)) -> Self {
        Self {
            name: category.name(),
            sensitivity: category.sensitivity().name(),
            count: columns.len(),
            columns,
        }
    }
}

fn judge(
    name: String,
    columns: IndexSet<String>,
    detector: &Detector,
    categories: &mut BTreeMap<Category, Vec<String>>,
) -> TableReport {
    let (count, mut personal, mut conditional) = (columns.len(), Vec::new(), Vec::new());
    let context = [name.rsplit('.').next().unwrap_or(&name)];
    for column in columns {
        let (finding, list) = match detector.column(&column, &context) {
            ColumnClass::Personal(finding) if !finding.is_tentative() => {
                let category = categories.entry(finding.kind.category()).or_default();
                category.push(format!("{name}.{column}"));
                (finding, &mut personal)
            }
            ColumnClass::Personal(finding) | ColumnClass::IfPerson(finding) => {
                (finding, &mut conditional)
            }
            _ => continue,
        };
        list.push(ColumnReport {
            name: column,
            label: detector.label(finding.kind).to_owned(),
            rule: finding.rule,
        });
    }
    TableReport {
        name,
        columns: count,
        personal,
        conditional,
    }
}

/// By the most sensitive category that is present, and the share of personal columns.
fn risk_level(categories: &BTreeMap<Category, Vec<String>>, percentage: f64) -> &'static str {
    let critical = categories
        .iter()
        .filter(|(it, _)| it.sensitivity() == Sensitivity::Critical);
    let critical: usize = critical.map(|(_, columns)| columns.len()).sum();
    match categories
        .keys()
        .map(|category| category.sensitivity())
        .max()
    {
        None => "NONE",
        Some(Sensitivity::Critical) if critical >= 3 || percentage > 10.0 => "CRITICAL",
        Some(Sensitivity::Critical) => "HIGH",
        Some(Sensitivity::Elevated) if percentage > 25.0 => "CRITICAL",
        Some(Sensitivity::Elevated) if percentage > 5.0 => "HIGH",
        Some(Sensitivity::Standard | Sensitivity::Unknown) if percentage > 25.0 => "HIGH",
        Some(_) => "LOW",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(text: &str) -> Option<Report> {
        Report::of(text, &Detector::default())
    }

    #[test]
    fn every_form_of_a_listing_reads_alike() {
        let rows = r#"[{"column_name":"id","table_name":"users"},{"column_name":"email","table_name":"users"}]"#;
        let mcp = serde_json::json!({"content": [{"type": "text", "text": rows}]}).to_string();
        for text in [
            rows,
            &mcp,
            r#"{"columns":["TABLE_NAME","COLUMN_NAME"],"rows":[["users","id"],["users","email"]]}"#,
            r#"{"manifest":{"schema":{"columns":[{"name":"table_name"},{"name":"column_name"}]}},
                "result":{"data_array":[["users","id"],["users","email"]]}}"#,
            "\u{feff}Table_Name,Column_Name,data_type\r\nusers,id,int\r\nusers,email,text\r\n",
            "TABLE_NAME COLUMN_NAME\n---------- -----------\nusers      id\nusers      email\n\n(2 rows affected)\n",
            "| table_name | column_name |\n|---|---|\n| users | id |\n| users | email |\n",
            "users|id\nusers|email\nusers|email\n",
            "create table users (id int, email text)",
            "create\u{a0}table users (id\u{a0}int,\u{a0}email text)",
        ] {
            let report = scan(text).unwrap_or_else(|| panic!("{text}"));
            assert_eq!(
                (report.tables_scanned, report.columns_scanned),
                (1, 2),
                "{text}"
            );
            assert_eq!(report.categories[0].columns, ["users.email"], "{text}");
        }
    }

    #[test]
    fn data_is_not_taken_for_a_listing() {
        for text in [
            "",
            "hello",
            "id,email\n1,a@example.com\n1,b@example.com\n",
            "Ann|Lee\nBo|Wu\n",
            "[]",
            "table_name,data_type\nusers,integer\nusers,text\n",
            "table_schema,table_name\npublic,users\npublic,orders\n",
        ] {
            assert!(scan(text).is_none(), "{text}");
        }
    }

    #[test]
    fn risk_follows_sensitivity_and_share() {
        for (personal, harmless, expected) in [
            ("id", 1, "NONE"),
            ("ssn", 9, "HIGH"),
            ("ssn", 8, "CRITICAL"),
            ("ssn, iban, passport_number", 99, "CRITICAL"),
            ("email", 19, "LOW"),
            ("email", 3, "HIGH"),
            ("email", 2, "CRITICAL"),
            ("gender", 3, "LOW"),
            ("gender", 2, "HIGH"),
        ] {
            let others: String = (0..harmless)
                .map(|number| format!(", quantity_{number}"))
                .collect();
            let report = scan(&format!("create table t ({personal}{others})")).unwrap();
            assert_eq!(report.risk_level, expected, "{personal} {harmless}");
        }
    }
}

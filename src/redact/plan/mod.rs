//! What the SQL says about the output: lineage, judged by the policy.
//!
//! The SQL is read before it runs, so this is also where `pii.action` and `pii.wildcard_policy`
//! refuse a query.

mod company;
mod headers;
mod judge;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use memchr::memmem;

use self::headers::Headers;
use self::judge::{Judge, first_personal, sure, token_in};
use crate::config::{Action, Policy, WildcardPolicy};
use crate::detect::{ColumnClass, Finding, Kind};
use crate::redact::evidence::{is_number, is_sum};
use crate::shell::{Company, Line, Rows, Sql};
use crate::sql::{Dialect, Limit, Lineage, Output};

/// The verdicts on the columns that some SQL will print. The default knows of no SQL.
#[derive(Default, Debug)]
pub struct Plan {
    sql: Vec<String>,
    results: Vec<PlannedResult>,
    headers: Headers,
    tables: Vec<String>,
    /// A personal column that is selected, by name or by a `*` on a table of people.
    selects: Option<Finding>,
    mentions: Option<Finding>,
    unexplained: Option<Finding>,
    /// The personal column whose values a pivot prints as its header.
    pivots: Option<Finding>,
    has_pivot: bool,
    /// Of the selected kinds, the one that may be the shortest number.
    numeric: Option<Kind>,
    /// The tables in the files that the line reads, by their headers there.
    exports: Vec<PlannedResult>,
    /// Some `*` is not that of an export.
    has_own_star: bool,
    company: Company,
    warnings: Vec<String>,
}

/// The columns of one statement that returns rows.
#[derive(Clone, Debug)]
pub struct PlannedResult {
    pub columns: Vec<PlannedColumn>,
}

impl PlannedResult {
    fn has_star(&self) -> bool {
        self.columns
            .iter()
            .any(|it| matches!(it, PlannedColumn::Star))
    }

    /// Whether a personal value may stand on a line with no delimiter: it is the only column, or
    /// has a line break in it.
    fn may_print_bare_value(&self) -> bool {
        use Kind::*;
        self.columns.iter().any(|column| match column {
            PlannedColumn::Known {
                class: ColumnClass::Personal(it) | ColumnClass::IfPerson(it),
                ..
            } => {
                self.columns.len() == 1
                    || matches!(
                        it.kind,
                        Address
                            | Medical
                            | NextOfKin
                            | EmergencyContact
                            | PrivateKey
                            | Unlabelled
                            | Custom(_)
                    )
            }
            PlannedColumn::Known { .. } => false,
            PlannedColumn::Star => true,
        })
    }
}

#[derive(Clone, Debug)]
pub enum PlannedColumn {
    /// `name` is the alias, the column's name or the likely header.
    Known { name: String, class: ColumnClass },
    /// Any number of columns.
    Star,
}

/// Why the policy does not let a query run.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("the query selects the personal column `{0}`, and `pii.action` is `reject`")]
    PersonalColumn(String),
    #[error(
        "the query names the personal column `{0}` in SQL that gate cannot follow, and \
         `pii.action` is `reject`"
    )]
    Unfollowed(String),
    #[error("the query names a personal column, `pii.action` is `reject`, and {0}")]
    Limit(Limit),
    #[error("the query selects `*`, and `pii.wildcard_policy` is `reject`")]
    Wildcard,
    #[error("the policy can reject queries, and some of this SQL cannot be read before it runs")]
    Unseen,
}

impl Rejection {
    pub fn hint(&self) -> &'static str {
        match self {
            Self::PersonalColumn(_) => {
                "leave it out of the select list; it can still be counted, filtered and joined on"
            }
            Self::Unfollowed(_) => "leave the column out, or write the query as a plain SELECT",
            Self::Limit(_) => "leave the column out, or split the query into simpler ones",
            Self::Unseen => "give the SQL as an argument or in a file of at most 8 MiB",
            Self::Wildcard => "list the columns that you need",
        }
    }
}

impl Plan {
    /// Reads `sql`: scripts that run one after another on one connection.
    pub fn new(
        sql: &[impl AsRef<str>],
        dialect: Option<Dialect>,
        policy: &Policy,
    ) -> Result<Self, Rejection> {
        let texts = sql.iter().map(AsRef::as_ref);
        let sql: Vec<String> = texts
            .filter(|text| !text.trim().is_empty())
            .map(str::to_owned)
            .collect();
        if sql.is_empty() || !policy.enabled {
            return Ok(Self::default());
        }
        let lineage = Lineage::of(&sql, dialect);
        let mut judge = Judge {
            policy,
            lineage: &lineage,
            selected: BTreeSet::new(),
            first: None,
            kinds: Vec::new(),
        };
        let mut plan = Self {
            sql,
            tables: lineage.star_tables.iter().map(|t| t.to_string()).collect(),
            ..Self::default()
        };
        for outputs in &lineage.results {
            plan.add_result(outputs, &mut judge);
        }
        for (name, origins) in &lineage.keys {
            let class = judge.output(name, origins);
            plan.headers.add_key(name, judge.beside_stars(name, class));
        }
        let of_people = |table: &String| sure(policy.detector.column("name", &[table]));
        plan.selects = judge
            .first
            .or_else(|| plan.tables.iter().find_map(of_people));
        let named = first_personal(&lineage.named, &policy.detector);
        plan.mentions = judge.first.or(named.map(|(_, finding)| finding));
        if let Some(token) = plan.sql.iter().find_map(|sql| token_in(sql, policy)) {
            plan.mentions.get_or_insert(token);
            if !lineage.unfollowed.columns.is_empty() {
                plan.unexplained.get_or_insert(token);
            }
        }
        let unfollowed = lineage.unfollowed.columns.iter();
        let unfollowed = unfollowed.filter_map(|name| sure(policy.detector.column(name, &[])));
        plan.select_kinds(unfollowed.map(|it| it.kind).chain(judge.kinds.clone()));
        plan.pivots = sure(judge.output("", &lineage.pivoted));
        plan.has_pivot = !lineage.pivoted.is_empty();
        plan.enforce(&judge)?;
        if lineage
            .unfollowed
            .columns
            .iter()
            .any(|word| word.eq_ignore_ascii_case("pivot"))
        {
            plan.pivots = plan.pivots.or(plan.unexplained);
            plan.has_pivot = true;
        }
        match lineage.has_unlisted_names {
            true => plan.with_unseen_sql(policy),
            false => Ok(plan),
        }
    }

    /// The plan for a shell line's output, given all that is known of the line's SQL.
    pub fn of_line(sql: &Sql, policy: &Policy) -> Result<Self, Rejection> {
        let mut plan = Self::new(&sql.scripts, sql.dialect, policy)?;
        if sql.is_cut_short {
            plan = plan.with_unseen_sql(policy)?;
        }
        plan.company = sql.company.clone();
        match (sql.rows, plan.selects) {
            // What the line does print is other programs' output, and the client's errors.
            (Rows::Unprinted, _) => {
                (plan.results, plan.headers, plan.unexplained) = Default::default();
            }
            (Rows::Rearranged, Some(finding)) if policy.action == Action::Redact => {
                plan.results.clear();
                plan.headers.distrust();
                plan.expect_anything(finding, REARRANGED_WARNING);
            }
            _ => {}
        }
        Ok(plan)
    }

    /// Adds the tables of the exports that `line` reads. If it runs no client, a `*` stands for just
    /// their columns, and a row that has lost some may still hold any.
    pub fn expect_exports(&mut self, tables: Vec<PlannedResult>, line: &Line) {
        self.has_own_star = line.has_database_client();
        // Harmless fields are still judged by their looks, as a comma in a value shifts them.
        let is_harmless = |column: Option<&PlannedColumn>| {
            matches!(
                column,
                Some(PlannedColumn::Known {
                    class: ColumnClass::Harmless | ColumnClass::Unknown,
                    ..
                })
            )
        };
        let shows_harmless = line.cut_fields().is_some_and(|fields| {
            let mut positions = fields.into_iter().flatten();
            positions.all(|at| {
                tables
                    .first()
                    .is_some_and(|it| is_harmless(it.columns.get(at)))
            })
        });
        let is_all = !self.has_own_star && !shows_harmless;
        let mut stars = self.results.iter_mut().filter(|result| result.has_star());
        if let (Some(star), None, [table], true, None) = (
            stars.next(),
            stars.next(),
            &tables[..],
            is_all,
            self.unexplained,
        ) {
            *star = table.clone();
        }
        let columns = tables.iter().flat_map(|table| &table.columns);
        self.select_kinds(columns.filter_map(|column| match column {
            PlannedColumn::Known { class, .. } => Some(sure(*class)?.kind),
            PlannedColumn::Star => None,
        }));
        self.exports = tables;
    }

    /// The plan for this SQL and more that cannot be read beforehand, which may select anything.
    fn with_unseen_sql(mut self, policy: &Policy) -> Result<Self, Rejection> {
        if policy.action == Action::Reject || policy.wildcard_policy == WildcardPolicy::Reject {
            return Err(Rejection::Unseen);
        }
        if policy.action == Action::Redact {
            let finding = Finding::new(Kind::Unlabelled, "SQL that gate did not see");
            self.expect_anything(finding, UNSEEN_WARNING);
        }
        Ok(self)
    }

    /// Adds a result that may have `finding` in any column.
    fn expect_anything(&mut self, finding: Finding, warning: &str) {
        self.unexplained.get_or_insert(finding);
        self.warnings.push(warning.to_owned());
        self.headers.start_result();
        self.headers.add_star();
        let columns = vec![PlannedColumn::Star];
        self.results.push(PlannedResult { columns });
    }

    fn add_result(&mut self, outputs: &[Output], judge: &mut Judge<'_>) {
        self.headers.start_result();
        let columns = outputs.iter().map(|output| match output {
            Output::Column { header, origins } => {
                let class = judge.output(&header.name, origins);
                let anywhere = judge.beside_stars(&header.name, class);
                self.headers.add_column(header, class, anywhere);
                let name = header.name.to_string();
                PlannedColumn::Known { name, class }
            }
            Output::Star { origins } => {
                if let Some(finding) = sure(judge.output("*", origins)) {
                    self.unexplained.get_or_insert(finding);
                }
                self.headers.add_star();
                PlannedColumn::Star
            }
        });
        let columns = columns.collect();
        self.results.push(PlannedResult { columns });
    }

    fn enforce(&mut self, judge: &Judge<'_>) -> Result<(), Rejection> {
        let (policy, limit) = (judge.policy, judge.lineage.limit);
        let unfollowed = first_personal(&judge.lineage.unfollowed, &policy.detector);
        match (policy.action, judge.selected.first(), unfollowed) {
            (Action::Reject, Some(name), _) => return Err(Rejection::PersonalColumn(name.clone())),
            (Action::Reject, _, Some((name, _))) => {
                return Err(limit.map_or(Rejection::Unfollowed(name.into()), Rejection::Limit));
            }
            (Action::Warn, ..) => {
                let warning = |name| format!("PII column `{name}` detected in SELECT list");
                self.warnings.extend(judge.selected.iter().map(warning));
            }
            _ => {}
        }
        if let Some((name, finding)) = unfollowed {
            let mut warning = format!("SQL that gate cannot follow names the column `{name}`");
            warning.extend(limit.map(|limit| format!(" ({limit})")));
            if policy.action == Action::Redact {
                self.unexplained = Some(finding);
                warning += "; text that nothing else explains is masked";
            }
            self.warnings.push(warning);
        }
        if !self.tables.is_empty() {
            if policy.wildcard_policy == WildcardPolicy::Reject {
                return Err(Rejection::Wildcard);
            }
            self.warnings.push(WILDCARD_WARNING.to_owned());
        }
        Ok(())
    }

    /// One for each statement that returns rows, in order.
    pub fn results(&self) -> &[PlannedResult] {
        &self.results
    }

    /// The verdict on what is printed under the header or key `name`, across all results.
    /// `position` is its index in its row, and `width` the row's if known.
    pub fn column(&self, name: &str, position: usize, width: Option<usize>) -> Option<ColumnClass> {
        self.headers.class(name, position, width)
    }

    /// Whether `name` is a label that the results do not list: a key of JSON that the query builds,
    /// or the text of a call or subquery, which many databases print as its header.
    pub fn has_label(&self, name: &[u8]) -> bool {
        self.headers.has_label(name)
    }

    /// The tables behind `*` outputs: context for labels that [`Self::column`] does not know.
    pub fn tables(&self) -> &[String] {
        &self.tables
    }

    /// A personal column that the SQL names anywhere, which an error might quote.
    pub fn mentions(&self) -> Option<Finding> {
        self.mentions
    }

    /// A personal column that may be printed under any header, as when the SQL did not parse.
    pub fn unexplained(&self) -> Option<Finding> {
        self.unexplained
    }

    /// The kind that a number may be of, if nothing explains it and the SQL selects such numbers.
    pub fn amount(&self, value: &[u8]) -> Option<Kind> {
        let is_long = |kind: &Kind| is_number(value) && value.len() >= shortest_number(*kind);
        let may_be_any = !self.tables.is_empty() && self.exports.is_empty();
        let is_untold = may_be_any && (is_sum(value) || is_long(&Kind::Unlabelled));
        self.numeric
            .filter(is_long)
            .or(is_untold.then_some(Kind::Unlabelled))
    }

    fn select_kinds(&mut self, kinds: impl Iterator<Item = Kind>) {
        self.numeric = kinds
            .chain(self.numeric)
            .min_by_key(|&kind| shortest_number(kind));
    }

    #[inline]
    pub fn pivots(&self) -> Option<Finding> {
        self.pivots
    }

    /// Whether some header is made of a column's values, personal or not.
    pub fn has_pivot(&self) -> bool {
        self.has_pivot
    }

    pub fn exports(&self) -> &[PlannedResult] {
        &self.exports
    }

    pub fn has_own_star(&self) -> bool {
        self.has_own_star
    }

    /// Whether `text` stands in the SQL itself.
    pub fn contains(&self, text: &[u8]) -> bool {
        let holds = |sql: &String| memmem::find(sql.as_bytes(), text).is_some();
        self.sql.iter().any(holds)
    }

    /// Whether any SQL was given.
    pub fn is_known(&self) -> bool {
        !self.sql.is_empty()
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// How long a number must be to be taken for one of this kind, when it may as well be an id.
fn shortest_number(kind: Kind) -> usize {
    match kind {
        Kind::Salary => 4,
        Kind::Address | Kind::Unlabelled | Kind::Custom(_) => 5,
        Kind::Name | Kind::Email | Kind::Username => usize::MAX,
        _ => 6,
    }
}

const REARRANGED_WARNING: &str = "a program may have rearranged rows that hold personal columns; \
    text that nothing else explains is masked";
const UNSEEN_WARNING: &str = "some SQL came too late or was too long to be read before it ran; \
    text that nothing else explains is masked";
const WILDCARD_WARNING: &str =
    "SELECT * encountered; wildcard_policy=warn, columns are judged by name and value";

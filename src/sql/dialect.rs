//! The SQL dialects, as users name them and as the parser does.

use serde::{Deserialize, Serialize};
use sqlparser::dialect as grammar;

/// A family of databases that read SQL alike.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    #[serde(alias = "postgresql", alias = "redshift")]
    Postgres,
    #[serde(alias = "mariadb")]
    Mysql,
    Sqlite,
    #[serde(alias = "tsql", alias = "sqlserver")]
    Mssql,
    Duckdb,
    #[serde(alias = "spark")]
    Databricks,
    Snowflake,
    Bigquery,
    Clickhouse,
    Oracle,
}

impl Dialect {
    pub const ALL: [Self; 10] = [
        Self::Postgres,
        Self::Mysql,
        Self::Mssql,
        Self::Duckdb,
        Self::Sqlite,
        Self::Snowflake,
        Self::Bigquery,
        Self::Databricks,
        Self::Clickhouse,
        Self::Oracle,
    ];

    /// Whether a backslash escapes the next character of an ordinary string.
    pub fn has_backslash_escapes(self) -> bool {
        matches!(
            self,
            Self::Mysql | Self::Bigquery | Self::Snowflake | Self::Databricks | Self::Clickhouse
        )
    }

    pub(super) fn grammar(self) -> &'static dyn grammar::Dialect {
        match self {
            Self::Postgres => &grammar::PostgreSqlDialect {},
            Self::Mysql => &grammar::MySqlDialect {},
            Self::Sqlite => &grammar::SQLiteDialect {},
            Self::Mssql => &grammar::MsSqlDialect {},
            Self::Duckdb => &grammar::DuckDbDialect,
            Self::Databricks => &grammar::DatabricksDialect,
            Self::Snowflake => &grammar::SnowflakeDialect,
            Self::Bigquery => &grammar::BigQueryDialect,
            Self::Clickhouse => &grammar::ClickHouseDialect {},
            Self::Oracle => &grammar::OracleDialect,
        }
    }
}

//! The programs that are protected by default, and how each is given its SQL.

use crate::config::Tools;
use crate::sql::Dialect;

/// One family of programs. Lists are separated by spaces.
#[derive(Clone, Copy)]
pub struct Client {
    pub names: &'static str,
    pub is_database: bool,
    pub dialect: Option<Dialect>,
    /// Short options can share a dash and touch their value: `-Atc`, `-eSQL`.
    pub clusters: bool,
    /// Options whose value is SQL, after which the client exits.
    pub sql: &'static str,
    /// Options whose value is a file of SQL, after which the client exits.
    pub file: &'static str,
    /// Options with SQL, or a file of it, that runs before the client goes on to its input.
    pub first_sql: &'static str,
    pub first_file: &'static str,
    /// Options whose value is a request body that may hold SQL, or `@` and a file with one.
    pub body: &'static str,
    /// Options whose value is a file to write.
    pub output: &'static str,
    /// Other options that take a value.
    pub valued: &'static str,
    pub operands: Operands,
    /// With no SQL in its arguments, it reads SQL from standard input.
    pub reads_stdin: bool,
    /// If it has subcommands, the one that does so.
    pub subcommand: &'static str,
}

/// Options with which any client prints something and exits.
pub const QUESTIONS: &str = "--version -version -V --help -help -? --list";

/// What the arguments that are not options mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operands {
    NoSql,
    /// A database, and then SQL.
    SqlAfterDatabase,
    /// Whichever looks like SQL is; `@file` runs a file.
    SqlAnywhere,
}

/// A program that the user lists, of which nothing else is known.
pub const OTHER: Client = Client {
    names: "",
    is_database: true,
    dialect: None,
    clusters: false,
    sql: "",
    file: "",
    first_sql: "",
    first_file: "",
    body: "",
    output: "",
    valued: "",
    operands: Operands::SqlAnywhere,
    reads_stdin: false,
    subcommand: "",
};

const GETOPT: Client = Client {
    clusters: true,
    operands: Operands::NoSql,
    reads_stdin: true,
    ..OTHER
};

const NO_SQL: Client = Client {
    reads_stdin: false,
    ..GETOPT
};

const SQLITE: Client = Client {
    names: "sqlite3 sqlite sqlcipher",
    dialect: Some(Dialect::Sqlite),
    first_sql: "-cmd",
    first_file: "-init",
    valued: "-separator -newline -nullvalue -vfs -mmap -maxsize -escape -nonce -storage-version",
    operands: Operands::SqlAfterDatabase,
    reads_stdin: true,
    ..OTHER
};

const SNOWFLAKE: Client = Client {
    names: "snowsql",
    dialect: Some(Dialect::Snowflake),
    sql: "-q --query",
    file: "-f --filename",
    valued: "-a -c -d -D -h -o -r -s -u -w",
    ..GETOPT
};

const CLIENTS: &[Client] = &[
    Client {
        names: "psql pgcli",
        dialect: Some(Dialect::Postgres),
        sql: "-c --command",
        file: "-f --file",
        output: "-o --output -L --log-file",
        valued: "-d -F -h -p -P -R -T -U -v",
        ..GETOPT
    },
    Client {
        names: "pg_dump pg_dumpall pg_restore",
        output: "-f --file",
        valued: "-d -e -E -F -h -j -n -N -p -S -t -T -U -Z",
        ..NO_SQL
    },
    Client {
        names: "mysql mariadb mycli mysqlsh",
        dialect: Some(Dialect::Mysql),
        sql: "-e --execute",
        file: "--file",
        first_sql: "--init-command",
        output: "--tee",
        valued: "-D -h -P -S -u",
        ..GETOPT
    },
    Client {
        names: "mysqldump mariadb-dump mysqlpump mysqlbinlog mariadb-binlog",
        output: "-r --result-file -T --tab",
        valued: "-h -P -S -u -w",
        ..NO_SQL
    },
    SQLITE,
    Client {
        names: "litecli sqlite-utils",
        dialect: Some(Dialect::Sqlite),
        ..OTHER
    },
    Client {
        names: "duckdb",
        dialect: Some(Dialect::Duckdb),
        sql: "-c -s",
        file: "-f",
        ..SQLITE
    },
    Client {
        names: "sqlcmd osql mssql-cli",
        dialect: Some(Dialect::Mssql),
        sql: "-Q --query",
        first_sql: "-q --initial-query",
        file: "-i --input-file",
        output: "-o --output-file",
        valued: "-a -c -d -f -h -H -k -K -l -m -N -P -r -s -S -t -U -v -V -w -y -Y -z -Z",
        ..GETOPT
    },
    Client {
        names: "bcp",
        dialect: Some(Dialect::Mssql),
        output: "out queryout",
        ..OTHER
    },
    Client {
        names: "sqlplus sqlplus64 sqlcl",
        dialect: Some(Dialect::Oracle),
        reads_stdin: true,
        ..OTHER
    },
    Client {
        names: "mongosh mongo mongoexport mongodump bsondump",
        output: "-o --out --archive --outFile",
        valued: "-c -d -f -h -q -u",
        ..NO_SQL
    },
    Client {
        names: "redis-cli valkey-cli",
        output: "--rdb",
        ..NO_SQL
    },
    Client {
        names: "clickhouse clickhouse-client clickhouse-local",
        dialect: Some(Dialect::Clickhouse),
        sql: "-q --query",
        file: "--queries-file",
        valued: "-C -d -f -h -u",
        operands: Operands::SqlAnywhere,
        ..GETOPT
    },
    SNOWFLAKE,
    Client {
        names: "snow",
        subcommand: "sql",
        ..SNOWFLAKE
    },
    Client {
        names: "bq",
        subcommand: "query",
        dialect: Some(Dialect::Bigquery),
        reads_stdin: true,
        ..OTHER
    },
    Client {
        names: "databricks",
        dialect: Some(Dialect::Databricks),
        body: "--json",
        ..OTHER
    },
    Client {
        names: "dbsqlcli spark-sql",
        dialect: Some(Dialect::Databricks),
        sql: "-e --execute",
        file: "-f",
        ..GETOPT
    },
    Client {
        names: "usql",
        sql: "-c --command",
        file: "-f --file",
        output: "-o --out",
        valued: "-F -P -R -T -v",
        ..GETOPT
    },
    Client {
        names: "tkpsql",
        dialect: Some(Dialect::Postgres),
        sql: "--sql",
        ..OTHER
    },
    Client {
        names: "tkdbr",
        dialect: Some(Dialect::Databricks),
        sql: "--sql",
        ..OTHER
    },
    Client {
        names: "tkmsql",
        sql: "--sql",
        ..OTHER
    },
    Client {
        names: "curl",
        is_database: false,
        body: "-d --data --data-raw --data-binary --json",
        output: "-o --output",
        valued: "-A -b -c -D -e -E -F -H -K -m -r -T -u -w -x -X",
        ..NO_SQL
    },
];

/// The names of the programs that are protected unless the user says otherwise.
pub fn built_in_programs() -> impl Iterator<Item = &'static str> {
    CLIENTS.iter().flat_map(|client| client.names.split(' '))
}

pub fn listed(list: &str, word: &str) -> bool {
    !word.is_empty() && list.split(' ').any(|item| item == word)
}

/// The name of the program at `path`.
pub fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.strip_suffix(".exe").unwrap_or(name)
}

fn built_in(program: &str) -> Option<&'static Client> {
    let has = |client: &&Client| client.names.contains(program) && listed(client.names, program);
    CLIENTS.iter().find(has)
}

/// How to read the arguments of `program`, if it is protected.
pub fn protected(program: &str, tools: &Tools) -> Option<Client> {
    let client = built_in(program).copied();
    match tools.protects(program) {
        None => client,
        Some(false) => None,
        Some(true) => client.or(Some(Client {
            // With every command protected, `ls` has not become a database client.
            is_database: tools.get(program).is_some(),
            ..OTHER
        })),
    }
}

/// The protected programs whose names stand anywhere in `text`, quoted or not.
pub fn named_in<'a>(text: &'a str, tools: &'a Tools) -> impl Iterator<Item = &'a str> {
    let is_name_part = |character: char| character.is_alphanumeric() || character == '_';
    let stands_alone = move |name: &&str| {
        text.contains(name)
            && text.match_indices(name).any(|(start, _)| {
                // A backslash escape such as `\n` may come right before.
                let before = &text[..start];
                let escaped = before.len() > 1 && before.as_bytes()[before.len() - 2] == b'\\';
                (escaped || !before.ends_with(is_name_part))
                    && !text[start + name.len()..].starts_with(is_name_part)
            })
    };
    let built_in = built_in_programs().map(|name| -> &'a str { name });
    let names = built_in.chain(tools.names()).filter(stands_alone);
    names.filter(|name| tools.protects(name) != Some(false))
}

//! One table written in every format, as its usual producer would. The fuzz targets share this file.
//!
//! Each row has free text in `notes`, and after it a value that only its label gives away.

use gate::format::display_width;
use serde_json::json;

pub const PLANTED: &str = "Qxvash";
pub const HARMLESS: [&str; 2] = ["7001", "active"];
const HEADER: Row = ["id", "notes", "surname", "status"];

type Row<'a> = [&'a str; 4];

pub struct Format {
    name: &'static str,
    /// The readers that it is for, and the name of their fuzz target.
    pub family: &'static str,
    write: fn(&[Row]) -> String,
}

impl Format {
    /// A document with one row for each of `notes`.
    pub fn document(&self, notes: &[impl AsRef<str>]) -> String {
        let [id, status] = HARMLESS;
        let rows = notes.iter().map(|it| [id, it.as_ref(), PLANTED, status]);
        (self.write)(&Vec::from_iter(rows))
    }
}

impl std::fmt::Debug for Format {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} ({})", self.name, self.family)
    }
}

const fn format(family: &'static str, name: &'static str, write: fn(&[Row]) -> String) -> Format {
    Format {
        name,
        family,
        write,
    }
}

pub const FORMATS: &[Format] = &[
    format("json", "array", |rows| {
        format!("[{}]", join(rows, ",", object))
    }),
    format("json", "lines", |rows| lines(rows, object)),
    format("json", "positional", |rows| {
        format!("{:#}", json!({"columns": HEADER, "rows": rows}))
    }),
    format("json", "names last", |rows| {
        format!(r#"{{"rows":{},"columns":{}}}"#, json!(rows), json!(HEADER))
    }),
    format("json", "in a string", |rows| {
        json!({"body": separated(rows, ",", csv)}).to_string()
    }),
    format("json", "Python", |rows| {
        let member = |key: &str, value: &str| format!("'{key}': {}", backslashed(value));
        format!(
            "[{}]",
            join(rows, ", ", |row| format!(
                "{{{}}}",
                fields(row, ", ", member)
            ))
        )
    }),
    format("delimited", "commas", |rows| separated(rows, ",", csv)),
    format("delimited", "semicolons", |rows| separated(rows, ";", csv)),
    format("delimited", "mysql --batch", |rows| {
        separated(rows, "\t", tab_escaped)
    }),
    format("delimited", "psql -A", |rows| {
        separated(rows, "|", one_line)
    }),
    format("drawn", "psql", |rows| {
        let (header, rule, body) = grid(rows, [" ", " | ", ""], ["-", "-", "-+-", "-"]);
        format!("{header}{rule}{body}({} rows)\n", rows.len())
    }),
    format("drawn", "mysql", |rows| {
        let (header, rule, body) = grid(rows, ["| ", " | ", " |"], ["-", "+-", "-+-", "-+"]);
        format!("{rule}{header}{rule}{body}{rule}")
    }),
    format("drawn", "sqlite -box", |rows| {
        let (header, rule, body) = grid(rows, ["│ ", " │ ", " │"], ["─", "├─", "─┼─", "─┤"]);
        let top = replaced(&rule, &[("├", "┌"), ("┼", "┬"), ("┤", "┐")]);
        let bottom = replaced(&rule, &[("├", "└"), ("┼", "┴"), ("┤", "┘")]);
        format!("{top}{header}{rule}{body}{bottom}")
    }),
    format("drawn", "sqlite -markdown", |rows| {
        let (header, rule, body) = grid(rows, ["| ", " | ", " |"], ["-", "|-", "-|-", "-|"]);
        format!("{header}{rule}{body}")
    }),
    format("drawn", "sqlite -column", |rows| {
        let (header, rule, body) = grid(rows, ["", "  ", ""], ["-", "", "  ", ""]);
        format!("{header}{rule}{body}")
    }),
    format("records", "psql -x", |rows| {
        let field = |key: &str, value: &str| format!("{key:7} | {}", one_line(value));
        lines(rows, |row| {
            format!("-[ RECORD 1 ]---\n{}", fields(row, "\n", field))
        })
    }),
    format("records", "mysql \\G", |rows| {
        let field = |key: &str, value: &str| format!("{key:>7}: {value}");
        let stars = "*".repeat(27);
        lines(rows, |row| {
            format!("{stars} 1. row {stars}\n{}", fields(row, "\n", field))
        })
    }),
    format("records", "sqlite -line", |rows| {
        lines(rows, |row| {
            fields(row, "\n", |key, value| format!("{key:>7} = {value}")) + "\n"
        })
    }),
    format("records", "YAML", |rows| {
        let field = |key: &str, value: &str| format!("{key}: {}", json!(value));
        lines(rows, |row| format!("- {}", fields(row, "\n  ", field)))
    }),
    format("records", "logfmt", |rows| {
        lines(rows, |row| {
            fields(row, " ", |key, value| format!("{key}={}", json!(value)))
        })
    }),
    format("markup", "elements", |rows| {
        let field = |key: &str, value: &str| format!("<{key}>{}</{key}>", xml(value));
        let body = lines(rows, |row| format!("<row>{}</row>", fields(row, "", field)));
        format!("<?xml version=\"1.0\"?>\n<rows>\n{body}</rows>\n")
    }),
    format("markup", "attributes", |rows| {
        let field = |key: &str, value: &str| format!("{key}=\"{}\"", xml(value));
        lines(rows, |row| format!("<row {}/>", fields(row, " ", field)))
    }),
    format("markup", "mysql --xml", |rows| {
        let field =
            |key: &str, value: &str| format!("\t<field name=\"{key}\">{}</field>", xml(value));
        lines(rows, |row| {
            format!("<row>\n{}\n</row>", fields(row, "\n", field))
        })
    }),
    format("markup", "HTML", |rows| {
        let header = join(&HEADER, "", |name| format!("<th>{name}</th>"));
        let cell = |value: &&str| format!("<td>{}</td>", xml(value));
        let body = lines(rows, |row| format!("<tr>{}</tr>", join(row, "", cell)));
        format!("<table>\n<tr>{header}</tr>\n{body}</table>\n")
    }),
    format("dumps", "pg_dump --column-inserts", |rows| {
        let names = HEADER.join(", ");
        let quoted = |value: &&str| format!("'{}'", value.replace('\'', "''"));
        lines(rows, |row| {
            format!(
                "INSERT INTO t ({names}) VALUES ({});",
                join(row, ", ", quoted)
            )
        })
    }),
    format("dumps", "mysqldump", |rows| {
        let columns = join(&HEADER, ",\n", |name| format!("  `{name}` text"));
        let values = join(rows, ",", |row| {
            format!("({})", join(row, ",", |it| backslashed(it)))
        });
        format!(
            "CREATE TABLE `t` (\n{columns}\n) ENGINE=InnoDB;\nINSERT INTO `t` VALUES {values};\n"
        )
    }),
    format("dumps", "pg_dump", |rows| {
        let body = lines(rows, |row| join(row, "\t", |it| tab_escaped(it)));
        format!("COPY t ({}) FROM stdin;\n{body}\\.\n", HEADER.join(", "))
    }),
    format("text", "PHP", |rows| {
        let string = |text: &str| format!("s:{}:\"{text}\";", text.len());
        let field = |key: &str, value: &str| string(key) + &string(&one_line(value));
        lines(rows, |row| format!("a:4:{{{}}}", fields(row, "", field)))
    }),
    format("text", "errors", |rows| {
        lines(rows, |[id, notes, surname, status]| {
            let notes = one_line(notes);
            format!(
                "ERROR:  job {id} is {status}: {notes}\nDETAIL:  Key (surname)=({surname}) already exists."
            )
        })
    }),
    format("text", "jq -C", |rows| {
        let member = |key: &str, value: &str| {
            format!(
                "\x1b[34;1m\"{key}\"\x1b[0m:\x1b[0;32m{}\x1b[0m",
                json!(value)
            )
        };
        lines(rows, |row| format!("{{{}}}", fields(row, ",", member)))
    }),
    format("text", "cat -n", |rows| {
        let plain = separated(rows, ",", csv);
        let numbered = |(line, number)| format!("{number:6}\t{line}");
        plain
            .split_inclusive('\n')
            .zip(1_u32..)
            .map(numbered)
            .collect()
    }),
];

fn join<T>(items: &[T], separator: &str, write: impl Fn(&T) -> String) -> String {
    Vec::from_iter(items.iter().map(write)).join(separator)
}

fn lines(rows: &[Row], write: impl Fn(&Row) -> String) -> String {
    join(rows, "\n", write) + "\n"
}

fn fields(row: &Row, separator: &str, write: impl Fn(&str, &str) -> String) -> String {
    join(&[0, 1, 2, 3], separator, |&at| write(HEADER[at], row[at]))
}

fn object(row: &Row) -> String {
    let member = |key: &str, value: &str| format!("\"{key}\":{}", json!(value));
    format!("{{{}}}", fields(row, ",", member))
}

fn separated(rows: &[Row], delimiter: &str, escape: fn(&str) -> String) -> String {
    lines(&[&[HEADER], rows].concat(), |row| {
        join(row, delimiter, |it| escape(it))
    })
}

/// The header, the rule and the rows of a table whose columns are padded to one width.
fn grid(rows: &[Row], bars: [&str; 3], [dash, joints @ ..]: [&str; 4]) -> (String, String, String) {
    let width = |text: &str| display_width(one_line(text).as_bytes());
    let widest = |at: usize| {
        rows.iter()
            .fold(HEADER[at].len(), |most, row| most.max(width(row[at])))
    };
    let draw = |row: &Row, filler: &str, [left, middle, right]: [&str; 3]| {
        let cell = |&at: &usize| one_line(row[at]) + &filler.repeat(widest(at) - width(row[at]));
        format!("{left}{}{right}\n", join(&[0, 1, 2, 3], middle, cell))
    };
    let body = rows.iter().map(|row| draw(row, " ", bars)).collect();
    (draw(&HEADER, " ", bars), draw(&[""; 4], dash, joints), body)
}

fn replaced(text: &str, pairs: &[(&str, &str)]) -> String {
    pairs
        .iter()
        .fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn csv(text: &str) -> String {
    match text.contains([',', ';', '"', '\n', '\r']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text.to_owned(),
    }
}

fn tab_escaped(text: &str) -> String {
    replaced(
        text,
        &[("\\", r"\\"), ("\t", r"\t"), ("\n", r"\n"), ("\r", r"\r")],
    )
}

fn backslashed(text: &str) -> String {
    format!("'{}'", tab_escaped(text).replace('\'', r"\'"))
}

fn xml(text: &str) -> String {
    replaced(
        text,
        &[
            ("&", "&amp;"),
            ("<", "&lt;"),
            (">", "&gt;"),
            ("\"", "&quot;"),
        ],
    )
}

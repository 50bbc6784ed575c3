use std::fs;

use proptest::prelude::*;

use super::*;
use crate::config::Policy;

const SQL: &str = "select last_name as x from customers";

fn read_in(directory: &Path, config: &str, line: &str) -> Line {
    let policy = Policy::from_yaml(config).unwrap();
    let setting = Setting {
        tools: &policy.tools,
        directory,
        variable: |name| (name == "HOME").then(|| "/home/me".to_owned()),
    };
    let read = Line::parse(&line.replace("SQL", SQL), setting).unwrap();
    assert!(
        !read.is_protected() || may_be_protected(line, &policy.tools),
        "{line}"
    );
    read
}

fn read(line: &str) -> Line {
    read_in(Path::new("/project"), "", line)
}

/// One case a line, with `⏎` for a line break.
fn cases(text: &str) -> impl Iterator<Item = String> {
    text.trim().lines().map(|line| line.replace('⏎', "\n"))
}

fn has_the_sql(line: &Line) -> bool {
    let is_it = |statement: &str| statement.trim() == SQL;
    let scripts = line.sql().scripts;
    line.understood && scripts.iter().any(|script| script.split(';').any(is_it))
}

#[track_caller]
fn all(text: &str, holds: impl Fn(&str) -> bool) {
    let failing: Vec<String> = cases(text).filter(|line| !holds(line)).collect();
    assert!(failing.is_empty(), "{failing:#?}");
}

#[test]
fn sql_is_found_in_each_clients_arguments() {
    let lines = r#"
psql -h db -U me shop -c 'SQL'
/usr/bin/psql -XAtc "SQL" shop
psql -F , -At --command='SQL'
psql -Fc -c '\x' -c'SQL'
mysql -uroot -psecret -Ne 'SQL' shop
mariadb --execute 'SQL'
sqlite3 -separator , -header shop.db '.mode csv' 'SQL'
sqlite3 --cmd 'SQL' shop.db
duckdb -c 'SQL' shop.db
duckdb -csv shop.db 'SQL'
sqlcmd -S db -h -1 -W -Q 'SQL'
bcp 'SQL' queryout rows.csv
clickhouse client --query 'SQL'
snow sql -q 'SQL'
bq query --use_legacy_sql=false 'SQL'
tkpsql query --sql 'SQL'
databricks api post /api/2.0/sql/statements --json '{"statement": "SQL"}'
curl -s localhost:8123 -d 'SQL'
"#;
    all(lines, |line| has_the_sql(&read(line)));
    assert_eq!(read("mariadb -e 'SQL'").sql().dialect, Some(Dialect::Mysql));
    assert_eq!(read("mysql -e 'SQL'; psql -c 'SQL'").sql().dialect, None);
}

#[test]
fn clients_are_found_behind_wrappers() {
    let lines = r#"
PGPASSWORD=x env -u A B=1 timeout -s KILL 5 nice -n 1 psql -c 'SQL'
sudo -iu mysql mysql -e 'SQL'
su - postgres -c "psql -c 'SQL'"
time command psql -c 'SQL'
docker exec -it -e A=1 mysql mysql -e 'SQL'
docker compose -f a.yml exec -T db psql -c 'SQL'
docker run --rm --cpus 2 postgres psql -c 'SQL'
docker run --entrypoint psql postgres -c 'SQL'
docker exec -e Q='SQL' db sh -c 'psql -c "$Q"'
kubectl -n prod exec -it db-0 -c db -- psql -c 'SQL'
ssh -p 22 -o A=b db "sudo -u postgres psql -c 'SQL'"
ssh db <<'END'⏎psql -c 'SQL'⏎END
bash -euo pipefail -lc 'psql -c "SQL"'
sh -c 'psql -c "$1"' sh 'SQL'
echo "psql -c 'SQL'" | bash
eval 'psql -c '\''SQL'\''' < /dev/null && pwd -P >| /tmp/cwd
echo customers | xargs -I{} psql -c 'select last_name as x from {}'
find . -name '*.db' -exec sqlite3 {} 'SQL' \;
watch -n 5 "psql -c 'SQL'"
uv run --with duckdb duckdb -c 'SQL'
aws-vault exec prod -- psql -c 'SQL'
"#;
    all(lines, |line| has_the_sql(&read(line)));
}

#[test]
fn sql_is_followed_through_the_line() {
    let lines = r#"
cd app && true; psql -c 'SQL' 2>&1 | cut -c 1-9 &
if [[ -n "$(psql -c 'SQL')" ]]; then :; fi
case a in a) (psql -c 'SQL');; esac
while true; do { ! psql -c 'SQL'; }; done
X=`psql -c 'SQL'`; echo $X
echo "${X:-$(psql -c 'SQL')} $(( $(psql -c 1) + 1 ))"
echo "${X/a/$(psql -c 'SQL')}"
diff <(psql -c 'SQL') old
cat <<END⏎it's $(psql -c 'SQL')⏎END
echo "SQL;" | psql
printf '%s\n' 'SQL' | tee log | docker exec -i db psql -f -
psql <<< 'SQL'
psql <<'END' | head⏎SQL;⏎END
T=customers; psql <<-END⏎	select last_name as x from $T;⏎	END
cat <<END | envsubst | sqlite3 shop.db⏎SQL⏎END
psql -c "$(cat <<'END'⏎SQL⏎END⏎)"
psql -f <(echo 'SQL')
cat > q.sql <<END⏎SQL⏎END⏎psql -f ./q.sql
echo 'SQL' > q.sql; psql -c '\i q.sql'
export Q='SQL'; P="psql -At"; $P -c "$Q"
P=(psql -At); "${P[@]}" -c $'SQL'
${PSQL_BIN:-psql} -c 'SQL'
$(which psql) -c 'SQL'
for c in id last_name; do psql -c "select $c as x from customers"; done
q() { psql -Atc "$1"; }; q 'SQL'
psql() { command psql -X "$@"; }; psql -c 'SQL'
psql \⏎  -c "SQL" # it's a comment
"#;
    all(&lines.replace("PSQL_BIN", "CLIENT"), |line| {
        has_the_sql(&read(line))
    });
}

#[test]
fn naming_a_client_is_not_calling_it() {
    let lines = r#"
which psql
command -v psql mysql
echo psql -c 'SQL'
git commit -m "$(cat <<'END'⏎Don't call psql (or curl)⏎END⏎)"
grep -rn -- curl src
sudo apt-get install -y sqlite3
sudo -u mysql ls /var/lib/mysql
docker exec mysql ls
docker logs mysql
cat > run.sh <<'END'⏎psql -c 'SQL'⏎END
ls # psql
echo 'unclosed
"#;
    all(lines, |line| !read(line).is_protected());
    assert!(!may_be_protected(
        "cargo test curly_mysql5",
        &Tools::default()
    ));
}

#[test]
fn what_cannot_be_read_is_protected_if_it_names_a_client() {
    let deep = format!("echo {}psql{}", "$(".repeat(50), ")".repeat(50));
    let cases = format!("psql; {}", "case a in a) ".repeat(50));
    let subscripts = format!("psql; {}", "a[".repeat(500));
    let sums = format!("psql; echo {}1{}", "$((".repeat(30), "))".repeat(30));
    let subshells = format!("{}psql{}", "( ".repeat(40), " )".repeat(39));
    let doubling = format!("a=x{}; psql", "; a=$a$a".repeat(100));
    for line in [
        "psql -c 'SQL",
        "for x (a b) psql",
        "C=$(pick psql); $C",
        &deep,
        "psql; echo 20261102093000>last",
        "psql; cd ~123456789012345678901",
        &cases,
        &subscripts,
        &sums,
        &subshells,
        &doubling,
    ] {
        assert!(read(line).has_database_client(), "{line}");
    }
    let broken = read("psql -c 'SQL' > out.csv )");
    assert!(broken.sql().scripts[0].contains(SQL));
    assert_eq!(broken.written, [Path::new("/project/out.csv")]);
}

#[test]
fn the_config_adds_and_removes_programs() {
    let config =
        "tools: {curl: false, mine: {sql_arg: -x}, api: {sql_arg: --body, json_sql_path: a.b}}";
    let read = |config, line| read_in(Path::new("/"), config, line);
    assert!(!read(config, "curl localhost").is_protected());
    assert!(has_the_sql(&read(config, "sudo mine -x='SQL'")));
    assert!(has_the_sql(&read(
        config,
        r#"api --body '{"a":{"b":"SQL"}}'"#
    )));
    let everything = "tools: {'*': true}";
    let listing = read(everything, "ls");
    assert!(listing.is_protected() && !listing.has_database_client());
    assert!(has_the_sql(&read(everything, "echo 'SQL' | sudo psql")));
}

#[test]
fn sql_is_read_from_files() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("db")).unwrap();
    let write = |name, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    write("db/q.sql", SQL.as_bytes());
    write("db/outer.sql", b"\\i db/outer.sql\n\\i db/q.sql\n");
    write(
        "body.json",
        format!(r#"{{"statement":"{SQL}"}}"#).as_bytes(),
    );
    let utf16 = format!("\u{feff}{SQL}\r\n");
    write(
        "wide.sql",
        &Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes)),
    );
    let lines = r#"
cd db && psql -f q.sql
(cd /); mysql < db/q.sql
cat db/../db/q.sql | sqlite3 shop.db
sed s/a/b/ db/q.sql | psql
cat d?/[p-r]*.sql | psql
for f in db/*; do sqlite3 shop.db < "$f"; done
bq query "$(< db/q.sql)"
psql -f db/outer.sql
sqlite3 shop.db '.read db/q.sql'
sqlplus -s me @db/q.sql
sqlcmd -i wide.sql
databricks api post /x --json @body.json
"#;
    all(lines, |line| has_the_sql(&read_in(folder.path(), "", line)));
    assert!(
        read("psql -f missing.sql -f /dev/zero")
            .sql()
            .scripts
            .is_empty()
    );
}

#[test]
fn only_a_client_without_sql_reads_the_lines_input() {
    let reads = |line: &str| read(line).sql().reads_stdin;
    all(
        "psql shop\npsql -f -\nsqlite3 -cmd .x a.db\ncat | env mysql",
        reads,
    );
    all(
        "psql -c 'SQL'\npsql -Atl\nmysql -V\nbq ls\npg_dump\ncurl x\nsqlite3 a.db 'SQL'\npsql < a",
        |line| !reads(line),
    );
}

#[test]
fn written_and_named_files_are_listed() {
    let line = read(
        "cd out; echo 'SQL' > q.sql; psql -f q.sql -o a 2> ../b | tee ~/c > /dev/null; \
         pg_dump -Fc -f d; cp a e; gzip d; psql -c '\\copy t to f.csv' &>> \"g $N\"; pwd >| /cwd",
    );
    let written = ["/home/me/c", "/project/b"].map(String::from).into_iter();
    let here = ["a", "d", "d.gz", "e", "g *"].map(|name| format!("/project/out/{name}"));
    assert_eq!(
        line.written,
        Vec::from_iter(written.chain(here).map(PathBuf::from))
    );
    assert_eq!(line.sql().written, [Path::new("/project/out/f.csv")]);
    let lines = r#"
head -n 2 out/a.csv
cd out && wc < ./a.csv
tool --input=/project/out/a.csv
python3 -c "print(open('out/a.csv').read())"
for f in out/a.csv; do cat "$f"; done
"#;
    all(lines, |line| {
        read(line).named.contains(&"/project/out/a.csv".into())
    });
}

#[test]
fn the_way_of_the_rows_is_followed() {
    let rows = |line: &str| read(&line.replace('Q', "psql -c 1")).rows;
    all(
        "Q > a; ls -l a; df -h; echo $?\nQ | wc -l; ls\nQ | awk 1 > a\nQ > /dev/null",
        |line| rows(line) == Rows::Unprinted,
    );
    let lines = "Q\nQ | tr , ';'\nQ | sort | cut -f 2\nQ | jq .\nQ | sed -n 1,5p\nQ >&2\nQ > /dev/stderr\n\
        Q > a; cat *\nQ > a; make\nQ | tee >(cat) > a\nx=$(Q); echo ${x/a/b}\nQ; ls | awk 1\nQ (";
    all(lines, |line| rows(line) == Rows::Printed);
    let lines = "Q | tr '\\n' ';'\nQ | head | awk 1\nQ | jq '{n: .a}'\nQ | while read a b; do echo $b $a; done\n\
        Q > a; python3 -c 1\nQ | ./tool > a; cat a\nx=$(Q); echo \"$x\" | perl -p";
    all(lines, |line| rows(line) == Rows::Rearranged);
}

#[test]
fn commands_are_listed_with_and_without_their_wrappers() {
    let line = read(r#"sudo sh -c 'rm "a b" $X' && ls"#);
    let commands: Vec<String> = line.commands.iter().map(|words| words.join(",")).collect();
    let expected = [
        r#"sudo,sh,-c,rm "a b" $X"#,
        r#"sh,-c,rm "a b" $X"#,
        "rm,a b,$X",
        "ls",
    ];
    assert_eq!(commands, expected);
    all("a 'b *' && c \"d\" || e; f | g", |line| read(line).plain);
    all("a > b\nA=1 b\na $B\na *\n(a)\na &\na $(b)\na ~", |line| {
        !read(line).plain
    });
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_client_at_the_start_is_protected_whatever_follows(
        rest in r#"( |\n|;|'|"|`|\\|\$|\(|\)|\{|\}|\[|\]|<|>|<<|\||&|=|-|#|%|é|a|1|do|if|case|eval|printf|xargs|sh -c){0,24}"#
    ) {
        let line = read(&format!("psql -l\n{rest}"));
        prop_assert!(line.is_protected());
        line.sql();
    }
}

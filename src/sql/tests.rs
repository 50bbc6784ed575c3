//! Lineage as text. A result is `column=sources, …`; a source is `table.column.key`, and `table.*`
//! is any column of the table. Labels without a position follow in braces.

use super::*;
use Dialect::*;

fn sources(origins: &[Origin]) -> String {
    let sources = origins.iter().filter_map(|origin| match origin {
        Origin::Source { table, path } => {
            let path = if path.is_empty() {
                "*".to_owned()
            } else {
                path.join(".")
            };
            Some(format!("{}.{path}", table.as_deref().unwrap_or("")))
        }
        _ => None,
    });
    Vec::from_iter(sources.collect::<BTreeSet<_>>()).join("+")
}

fn render(sql: &str, dialect: Option<Dialect>) -> String {
    let lineage = Lineage::of(&[sql], dialect);
    let column = |output: &Output| match output {
        Output::Column { header, origins } => format!("{}={}", header.name, sources(origins)),
        Output::Star { origins } => format!("*{}", sources(origins)),
    };
    let result = |outputs: &Vec<Output>| Vec::from_iter(outputs.iter().map(column)).join(", ");
    let mut text = Vec::from_iter(lineage.results.iter().map(result)).join("; ");
    for (name, origins) in &lineage.keys {
        text += &format!(" {{{name}={}}}", sources(origins));
    }
    for table in &lineage.star_tables {
        text += &format!(" [{table}]");
    }
    if !lineage.unfollowed.columns.is_empty() {
        text += " unfollowed";
    }
    text.trim().to_owned()
}

/// Checks lines of `SQL ==> lineage`, both with the dialect given and with none.
#[track_caller]
fn check(dialect: Dialect, cases: &str) {
    let mut wrong = String::new();
    for case in cases.lines().filter(|line| !line.trim().is_empty()) {
        let (sql, expected) = case.split_once(" ==> ").expect("a case has two halves");
        for dialect in [Some(dialect), None] {
            let actual = render(sql, dialect);
            if actual != expected {
                wrong += &format!("{sql}\n  {dialect:?} gave {actual}\n");
            }
        }
    }
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[test]
fn values_flow_through_expressions() {
    check(Postgres, "
select a as x, t.b, s.t.c, \"D e\" from s.t ==> x=t.a, b=t.b, c=t.c, D e=t.D e
select a || ' ' || upper(b), a::int, cast(a || b as integer) from t ==> ?column?=t.a+t.b, a=t.a, int4=t.a+t.b
select trim(a), substring(b from 1 for n), extract(year from c) from t ==> btrim=t.a, substring=t.b, extract=t.c
select case when a = 1 then b else c end x, case a when 1 then 2 end y from t ==> x=t.b+t.c, y=
select coalesce(a, b) x, nullif(a, b) y, my_function(a, k => b) z from t ==> x=t.a+t.b, y=t.a, z=t.a+t.b
select min(a) x, string_agg(b, ',' order by c) filter (where d > 1) y from t ==> x=t.a, y=t.b
select lag(a) over (partition by b order by c) x, rank() over (order by a) y from t ==> x=t.a, y=
select mode() within group (order by a) x, percentile_disc(0.5) within group (order by b) y from t ==> x=t.a, y=t.b
select (a, b) x, row(a, b) y, array[a, b] z, (array_agg(a))[1] w from t ==> x=t.a+t.b, y=t.a+t.b, z=t.a+t.b, w=t.a
select a as b, b as c from t ==> b=t.a, c=t.b
select a from t where b = :'name' and c = :id and d = $1 ==> a=t.a
");
}

#[test]
fn counts_comparisons_and_filters_do_not_flow() {
    check(Postgres, "
select count(distinct a) x, length(a) y, a is null z, a like b w, a in (select b from u) v from t ==> x=, y=, z=, w=, v=
select sum(case when a > '' then 1 else 0 end) x, (a = b)::int y, not a z from t ==> x=, y=, z=
select t.id from t join u on t.a = u.a where b > 1 group by c having max(d) > 1 order by e ==> id=t.id
select a from t except select b from u ==> a=t.a
");
}

#[test]
fn names_resolve_through_subqueries() {
    check(Postgres, "
select name from t join u on true ==> name=t.name+u.name
select * from (select a as x, 1 as y from t) s ==> x=t.a, y=
select y from (select * from (select a, b from t) s(x, y)) r ==> y=t.b
select s.x, b from (select *, a as x from t) s ==> x=t.a, b=t.b
select upper from (select upper(a) from t) s ==> upper=t.a
select (select name from u where u.id = t.id) x, (select t.a) y from t ==> x=u.name, y=t.a
select (select x from u) y from (select a x from t) s ==> y=t.a+u.x
select l.x from t, lateral (select t.a || b as x) l ==> x=t.a+t.b
select v.k, v.x from t cross join lateral (values ('a', a), ('b', b)) v(k, x) ==> k=, x=t.a+t.b
select column2 from t, lateral (values (1, a)) v ==> column2=t.a+t.column2
with w(x, y) as (select a, b from t), z as (select y from w) select * from z ==> y=t.b
with t as (select b as a from t) select a from t ==> a=t.b
with t as (select 1 as a) select a from public.t ==> a=t.a
with w(x, y) as (select * from t) select y from w ==> y=t.*
select b from t s(a, b) ==> b=t.*
select * from (select a, k from t) l join (select k, b from u) r using (k) ==> * {a=t.a} {k=t.k} {k=t.k+u.k} {b=u.b}
");
}

#[test]
fn set_operations_match_by_position() {
    check(Postgres, "
select a, b from t union all select c, d from u intersect select 1, 2 ==> a=t.a+u.c, b=t.b+u.d
select * from t union select * from u ==> * [t] [u]
select a, b from t union select 1, * from u ==> a=t.a, b=t.b+u.*
select * from t union select a, b from u ==> *u.a+u.b [t]
with recursive r(x, y, z) as (select a, 1, 2 from t union all select z, x, y from r) select z from r ==> z=t.a
with recursive r as (select id, a as p from t union all select t.id, p || t.b from t join r on true) select * from r ==> id=t.id, p=t.a+t.b
");
}

#[test]
fn json_keys_are_columns() {
    check(Postgres, "
select p->'a'->>'b' x, p#>>'{a,0,b}' y, p['a'] z, p->0 w from t ==> x=t.p.a.b, y=t.p.a.b, z=t.p.a, w=t.p
select jsonb_extract_path_text(p, 'a', 'b') x, jsonb_path_query(p, '$.a[*].b') y from t ==> x=t.p.a.b, y=t.p.a.b
select d->>'b' x, (c).d y from (select p->'a' d, c from t) s ==> x=t.p.a.b, y=t.c.d
select e->>'n' x, e.value y from t, jsonb_array_elements(p->'a') e ==> x=t.p.a.n, y=t.p.a
select x, n from t, unnest(a) with ordinality u(x, n) ==> x=t.a, n=
select r.b x from t, jsonb_to_record(p) r(a text, b text) ==> x=t.p.b
select to_jsonb(s)->>'x' y from (select a x, b from t) s ==> y=t.a
select g, n from generate_series(1, 3) g, generate_series(1, 3) h(n) ==> g=, n=.n
");
    check(Mysql, "
select p->>'$.a.b' x, json_unquote(json_extract(p, '$.a', '$.\"b c\"')) y from t ==> x=t.p.a.b, y=t.p.a+t.p.b c
select j.x from t, json_table(p, '$.a[*]' columns (x text path '$.b')) j ==> x=t.p.a.b
");
    check(Snowflake, "select p:a.b::string x from t ==> x=t.p.a.b");
    check(
        Mssql,
        "select x from t cross apply openjson(p) with (x varchar(9) '$.a') ==> x=t.p.a",
    );
    check(
        Duckdb,
        "select p->'a'->>'b' x, t.s.k y from t ==> x=t.p.a.b, y=t.s.k",
    );
    check(
        Bigquery,
        "select e.k x from `p.d.t`, unnest(a) e ==> x=t.a.k",
    );
    check(
        Databricks,
        "select x from t lateral view explode(a) v as x ==> x=t.a",
    );
}

#[test]
fn json_labels_rows_and_tuples_do_not() {
    check(Postgres, "
select row_to_json(c) x, json_agg(c.*) y, jsonb_pretty(to_jsonb(c) - 'a') z from t c ==> x=, y=, z= [t]
select json_agg(s) j from (select a as x from t) s ==> j= {x=t.a}
select json_build_object('x', a, 'y', json_build_object('z', b)) j from t ==> j= {x=t.a} {z=t.b} {y=}
select json_build_object(a, b) j, json_object_agg(a, b) k from t ==> j=t.a+t.b, k=t.a+t.b
select c, c::text x, array_agg(c) y, replace(to_json(c)::text, 'a', '') z from t c ==> c=t.*, x=t.*, y=t.*, z=t.*
select s from (select a, b from t) s ==> s=t.a+t.b
select (c).a, (c).* from t c ==> a=t.a, * [t]
");
    check(
        Mssql,
        "select a as x from t for json path ==> ?column?= {x=t.a}",
    );
    check(Duckdb, "select {'x': a} j from t ==> j= {x=t.a}");
}

#[test]
fn stars_can_be_adjusted() {
    check(
        Bigquery,
        "
select * except (a) from (select a, b from t) ==> b=t.b
select * replace (a as b) from t ==> * {b=t.a} [t]
",
    );
    check(
        Snowflake,
        "
select * exclude a rename b as c from (select a, b from t) ==> c=t.b
select c from (select * rename b as c from t) ==> c=t.b
select * from t unpivot (v for k in (a, b)) ==> * {k=} {v=t.a+t.b} [t]
select * from (select k, a from t) pivot (max(a) for k in ('x')) ==> *t.a+t.k {k=t.k} {a=t.a}
",
    );
    check(
        Duckdb,
        "
from t ==> * [t]
from t select a as x ==> x=t.a
select a x, upper(x) y from 'data/t.csv' ==> x=t.a, y=t.a+t.x
select a x from read_parquet('data/t.parquet') ==> x=t.a
select a, b from t union by name select c as b from u ==> a=t.a, b=t.b+u.c
summarize select a x from t ==> * {x=t.a}
summarize t ==> * [t]
select columns('a.*') from t ==> * [t] unfollowed
",
    );
}

#[test]
fn writes_return_and_leave_things_behind() {
    check(
        Postgres,
        "
begin; update t set a = b where id = 1 returning a, c x; rollback ==> a=t.a+t.b, x=t.c
insert into t (a) select b from u returning a ==> a=t.a+u.b
with d as (delete from t returning a x) select x from d ==> x=t.a
copy (select a x from t) to stdout with csv header; copy t (b) to stdout ==> x=t.a; b=t.b
\\copy t to pstdout csv ==> * [t]
table t limit 1 ==> * [t]
create view v(x) as select a from t; select * from v ==> x=t.a
create temp table s as select a x from t; select x from s ==> x=t.a
create table s (x text); insert into s select a from t; select * from s ==> x=s.x+t.a
select a x into s from t; select x from s ==> x=t.a
alter table t rename a to x; select x from t ==> x=t.a+t.x
prepare p as select a x from t; execute p ==> x=t.a
declare c cursor for select a x from t; fetch all from c ==> x=t.a
",
    );
    check(
        Mysql,
        "
set @v = (select a from t); select @v x ==> x=t.a
select a into @v from t; select @v x ==> x=t.a
",
    );
    check(
        Mssql,
        "
update t set a = 1 output deleted.b x ==> x=t.b
select top 5 x = a, [b c] from t ==> x=t.a, b c=t.b c
declare @v varchar(9) select @v = a from t print @v ==> ?column?=t.a
",
    );
}

#[test]
fn a_filter_on_the_key_names_the_value() {
    check(Postgres, "
select value x from t where key = 'a' ==> x=t.value+t.value.a
select key, value from t where key in ('a', 'b') ==> key=t.key, value=t.value
select max(case when key = 'a' then value end) x, max(value) filter (where key = 'b') y from t ==> x=t.value+t.value.a, y=t.value+t.value.b
select l.value x, r.value y from t l join t r on r.key = 'b' ==> x=t.value, y=t.value+t.value.b
");
}

#[test]
fn one_bad_statement_does_not_blind_the_rest() {
    check(
        Postgres,
        "
select a x from t; select b b b from t; select c y from u ==> x=t.a; *; y=u.c unfollowed
call report(a) ==> * unfollowed
select a, b, c from t \\crosstabview b a ==> a=t.a, b=t.b, c=t.c; b=t.b, *t.c
",
    );
}

#[test]
fn long_and_deep_sql_is_followed_or_given_up() {
    let chain = format!("select a{} x from t", "||a".repeat(60_000));
    assert_eq!(render(&chain, None), "x=t.a");
    let unions = format!("select a from t{}", " union select a from t".repeat(5_000));
    assert_eq!(render(&unions, None), "a=t.a");

    let nested = |open: &str, close: &str, depth| {
        format!(
            "select {}a{} from t",
            open.repeat(depth),
            close.repeat(depth)
        )
    };
    for (open, close) in [
        ("(", ")"),
        ("f(", ")"),
        ("cast(", " as text)"),
        ("case when b then ", " end"),
        ("(select ", ")"),
        ("array[", "]"),
        ("trim(", ")"),
        ("- ", ""),
    ] {
        for dialect in Dialect::ALL {
            let shallow = render(&nested(open, close, 20), Some(dialect));
            assert!(shallow.ends_with("=t.a"), "{open} {dialect:?} {shallow}");
        }
        assert_eq!(render(&nested(open, close, 5_000), None), "* unfollowed");
        assert_eq!(
            render(&nested(open, " oops oops", 30), None),
            "* unfollowed"
        );
    }

    let step = |n: usize| format!(", w{} as (select *, * from w{n})", n + 1);
    let steps: String = (0..60).map(step).collect();
    let doubling = format!("with w0 as (select a from t){steps} select a from w60");
    assert!(render(&doubling, None).ends_with("unfollowed"));
    let too_long = format!("select a{} from t", " ".repeat(MAX_STATEMENT_BYTES));
    assert_eq!(render(&too_long, None), "* unfollowed");
}

//! Each format's exact output: what is replaced, how it is quoted, and that the rest stays.

use crate::support::redact_with;

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    check_with(None, cases);
}

#[track_caller]
fn check_with(sql: Option<&str>, cases: &[(&str, &str)]) {
    let wrong = |(input, expected): &(&str, &str)| {
        let output = redact_with(input, sql);
        (output != *expected)
            .then(|| format!("--- in\n{input}\n--- expected\n{expected}\n--- out\n{output}\n"))
    };
    let wrong: String = cases.iter().filter_map(wrong).collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[track_caller]
fn unchanged(inputs: &[&str]) {
    check(
        &inputs
            .iter()
            .map(|input| (*input, *input))
            .collect::<Vec<_>>(),
    );
}

#[test]
fn json_keeps_every_other_byte() {
    check(&[
        (
            r#"{ "b":1.10, "email" : "x", "a":123456789012345678901234567890, "c":1e400 }"#,
            r#"{ "b":1.10, "email" : "[PII:email]", "a":123456789012345678901234567890, "c":1e400 }"#,
        ),
        (
            r#"[{"phone":2025550186,"fax":null,"email":""}]"#,
            r#"[{"phone":"[PII:phone]","fax":null,"email":""}]"#,
        ),
        (r#"[4111111111111111, 7]"#, r#"["[PII:credit_card]", 7]"#),
        (
            r#"{"n":NaN,"s":"\ud83d to ann\u0040example.com\n"}"#,
            r#"{"n":NaN,"s":"\ud83d to [PII:email]\n"}"#,
        ),
        (r#"{"\u0065mail":"x"}"#, r#"{"\u0065mail":"[PII:email]"}"#),
        (
            r#"{"phones":["1 23 45",["6 78 90"]]}"#,
            r#"{"phones":["[PII:phone]",["[PII:phone]"]]}"#,
        ),
        (
            r#"{"dob":{"$date":"1984-03-17"}}"#,
            r#"{"dob":{"$date":"[PII:dob]"}}"#,
        ),
    ]);
}

#[test]
fn keys_that_are_data_are_masked_and_stay_distinct() {
    check(&[(
        r#"{"ann@example.com":{"last_name":"Oddle"},"bo@example.com":{"last_name":"Vash"},"total":2}"#,
        r#"{"[PII:email]":{"last_name":"[PII:name]"},"[PII:email]#2":{"last_name":"[PII:name]"},"total":2}"#,
    )]);
}

#[test]
fn a_name_is_a_persons_if_its_record_is() {
    check(&[
        (
            r#"[{"name":"qx","email":null}]"#,
            r#"[{"name":"[PII:name]","email":null}]"#,
        ),
        ("name,email\nqx,\n", "name,email\n[PII:name],\n"),
    ]);
    unchanged(&[
        r#"[{"name":"Walnut Desk Lamp","price":89.90}]"#,
        "name,price\nWalnut Desk Lamp,89.90\n",
    ]);
}

#[test]
fn a_name_is_followed_into_the_text_of_its_row() {
    check(&[(
        r#"[{"notes":"asked Oddlebury twice","last_name":"Oddlebury"}]"#,
        r#"[{"notes":"asked [PII:name] twice","last_name":"[PII:name]"}]"#,
    )]);
}

#[test]
fn documents_nest_through_their_escapes() {
    check(&[
        (
            r#"{"p":"{\"phone\":2025550186,\"n\":1}"}"#,
            r#"{"p":"{\"phone\":\"[PII:phone]\",\"n\":1}"}"#,
        ),
        (
            "id,p\n1,\"{\"\"phone\"\": 2025550186}\"\n",
            "id,p\n1,\"{\"\"phone\"\": \"\"[PII:phone]\"\"}\"\n",
        ),
        (
            r#"{"p":"id,surname\n1,\"Vash, Jr\"\n"}"#,
            r#"{"p":"id,surname\n1,\"[PII:name]\"\n"}"#,
        ),
        (
            "<p>{&quot;phone&quot;:2025550186}</p>",
            "<p>{&quot;phone&quot;:&quot;[PII:phone]&quot;}</p>",
        ),
        (
            r#"12:00 sent body="{\"surname\":\"Vash\"}" ok"#,
            r#"12:00 sent body="{\"surname\":\"[PII:name]\"}" ok"#,
        ),
        (
            r#"data: {"surname":"Vash","n":1}"#,
            r#"data: {"surname":"[PII:name]","n":1}"#,
        ),
    ]);
}

#[test]
fn python_and_javascript_objects() {
    check(&[
        (
            "[{'dob': datetime.date(1984, 3, 17), 'at': datetime.date(2024, 1, 2), 'salary': Decimal('1.10')}]",
            "[{'dob': '[PII:dob]', 'at': datetime.date(2024, 1, 2), 'salary': '[PII:salary]'}]",
        ),
        (
            "[Row(id=1, surname='Vash')]",
            "[Row(id=1, surname='[PII:name]')]",
        ),
        (
            "[RealDictRow([('id', 1), ('surname', 'Vash')])]",
            "[RealDictRow([('id', 1), ('surname', '[PII:name]')])]",
        ),
        (
            "[\n  {\n    _id: ObjectId('65a1'),\n    surname: \"O'Vash\",\n    address: 'Flat 3\\n' +\n      'Old Forge',\n    dob: ISODate('1984-03-17T00:00:00.000Z')\n  }\n]\n",
            "[\n  {\n    _id: ObjectId('65a1'),\n    surname: \"[PII:name]\",\n    address: '[PII:address]' +\n      '[PII:address]',\n    dob: \"[PII:dob]\"\n  }\n]\n",
        ),
        (
            r#""surname"=>"Vash", "tier"=>"gold""#,
            r#""surname"=>"[PII:name]", "tier"=>"gold""#,
        ),
    ]);
}

#[test]
fn json_cut_by_head_tail_or_grep() {
    check(&[
        (
            r#"[{"id":1,"surname":"Vas"#,
            r#"[{"id":1,"surname":"[PII:name]"#,
        ),
        (
            r#"1,"surname":"Vash"},{"id":2,"surname":"Oddle"}]"#,
            r#"1,"surname":"[PII:name]"},{"id":2,"surname":"[PII:name]"}]"#,
        ),
        (
            "    \"surname\": \"Vash\",\n--\n    \"salary\": 5000\n",
            "    \"surname\": \"[PII:name]\",\n--\n    \"salary\": \"[PII:salary]\"\n",
        ),
        (
            "a.json:12:  \"surname\": \"Vash\",\n",
            "a.json:12:  \"surname\": \"[PII:name]\",\n",
        ),
        (
            "[\n {\n  \"id\": 1,\nid,surname\n1,Vash\n",
            "[\n {\n  \"id\": 1,\nid,surname\n1,[PII:name]\n",
        ),
    ]);
}

#[test]
fn columns_with_positional_rows() {
    check(&[
        (
            r#"{"columns":["id","surname"],"rows":[[1,"Vash"]]}"#,
            r#"{"columns":["id","surname"],"rows":[[1,"[PII:name]"]]}"#,
        ),
        (
            r#"{"data":[[1,"Vash"]],"fields":["id","surname"]}"#,
            r#"{"data":[[1,"[PII:name]"]],"fields":["id","surname"]}"#,
        ),
        (
            r#"{"values":[["id","surname"],[1,"Vash"]]}"#,
            r#"{"values":[["id","surname"],[1,"[PII:name]"]]}"#,
        ),
        (
            r#"{"manifest":{"schema":{"columns":[{"name":"id"},{"name":"surname"}]}},"result":{"data_array":[["1","Vash"]]}}"#,
            r#"{"manifest":{"schema":{"columns":[{"name":"id"},{"name":"surname"}]}},"result":{"data_array":[["1","[PII:name]"]]}}"#,
        ),
        (
            r#"{"schema":{"fields":[{"name":"id"},{"name":"surname"}]},"rows":[{"f":[{"v":"1"},{"v":"Vash"}]}]}"#,
            r#"{"schema":{"fields":[{"name":"id"},{"name":"surname"}]},"rows":[{"f":[{"v":"1"},{"v":"[PII:name]"}]}]}"#,
        ),
    ]);
}

#[test]
fn key_value_rows() {
    check(&[
        (
            r#"[{"value":"Vash","key":"surname"},{"value":"gold","key":"tier"}]"#,
            r#"[{"value":"[PII:name]","key":"surname"},{"value":"gold","key":"tier"}]"#,
        ),
        (
            "field,old_value,new_value\nsurname,Vash,Oddle\ntier,a,b\n",
            "field,old_value,new_value\nsurname,[PII:name],[PII:name]\ntier,a,b\n",
        ),
        (
            "1|maiden_name|Vash\n1|tier|gold\n",
            "1|maiden_name|[PII:name]\n1|tier|gold\n",
        ),
    ]);
}

#[test]
fn delimited_rows() {
    check(&[
        (
            "Staff export;;\n\nID;Last Name;Grade\n1;Vash;a\n;;\n\n2;Oddle;b\n",
            "Staff export;;\n\nID;Last Name;Grade\n1;[PII:name];a\n;;\n\n2;[PII:name];b\n",
        ),
        ("ID,SURNAME\r1,Vash\r", "ID,SURNAME\r1,[PII:name]\r"),
        (
            "id, surname, grade\n1, Vash, a\n",
            "id, surname, grade\n1, [PII:name], a\n",
        ),
        (
            "id,surname\n1,Vash\nid,grade\n1,gold\n",
            "id,surname\n1,[PII:name]\nid,grade\n1,gold\n",
        ),
        (
            "id,grade\n1,gold\nid,surname\n1,Vash\n",
            "id,grade\n1,gold\nid,surname\n1,[PII:name]\n",
        ),
        (
            "id|address\n1|Old Forge\nZennorby\n(1 row)\n",
            "id|address\n1|[PII:address]\n[PII:address]\n(1 row)\n",
        ),
        (
            "surname\nVash\n\nOddle\n",
            "surname\n[PII:name]\n\n[PII:name]\n",
        ),
    ]);
}

#[test]
fn a_row_that_does_not_fit_is_masked_rather_than_guessed_at() {
    check(&[
        (
            "id,grade,surname,tier\n1,a,b,Vash,gold\n",
            "id,grade,surname,tier\n1,a,[PII:name],[PII:name],gold\n",
        ),
        (
            "id,address,tier\n1,Old Forge, Zennorby,gold\n",
            "id,address,tier\n1,[PII:address],gold\n",
        ),
    ]);
}

#[test]
fn drawn_columns_stay_aligned() {
    check(&[
        (
            " id |      surname      | note \n----+-------------------+------\n  1 | de la Quintavalle | a|b\n  2 | 鈴ヶ森            | x\n(2 rows)\n",
            " id |      surname      | note \n----+-------------------+------\n  1 | [PII:name]        | a|b\n  2 | [PII:name]        | x\n(2 rows)\n",
        ),
        (
            "| note                                | q |\n|---|---|\n| to a.very.long.one@example.com a\\|b | 1 |\n",
            "| note                                | q |\n|---|---|\n| to [PII:email] a\\|b                 | 1 |\n",
        ),
        (
            "   id         surname grade\n0   1  de Quintavalle     a\n1   2            Vash     b\n",
            "   id         surname grade\n0   1  [PII:name]         a\n1   2      [PII:name]     b\n",
        ),
    ]);
}

#[test]
fn yaml_still_parses() {
    check(&[
        (
            "- id: 1\n  surname: Vash\n  phones:\n  - 555 0142\n  note: a@example.com wrote\n  address: |\n    Old Forge\n    Zennorby\n  dob: '1984-03-17'\n",
            "- id: 1\n  surname: \"[PII:name]\"\n  phones:\n  - \"[PII:phone]\"\n  note: \"[PII:email] wrote\"\n  address: |\n    [PII:address]\n    [PII:address]\n  dob: '[PII:dob]'\n",
        ),
        (
            "id: 1\nnote: a@example.com said \"it's ok\"\n",
            "id: 1\nnote: '[PII:email] said \"it''s ok\"'\n",
        ),
        (
            "customer:\n  name: qx\nproduct:\n  name: Lamp\n",
            "customer:\n  name: \"[PII:name]\"\nproduct:\n  name: Lamp\n",
        ),
    ]);
}

#[test]
fn labelled_lines() {
    check(&[
        ("last_name: Quenneville", "last_name: [PII:name]"),
        (
            "Home phone: 555 0142, ticket 88123\n",
            "Home phone: [PII:phone], ticket 88123\n",
        ),
        (
            "FULL_NAME=Ilyarra Vash\nTIER=gold\n",
            "FULL_NAME=[PII:name]\nTIER=gold\n",
        ),
        (
            "- **Surname**: Vash\n- **Tier:** gold\n",
            "- **Surname**: [PII:name]\n- **Tier:** gold\n",
        ),
        (
            "1) \"surname\"\n2) \"Vash\"\n3) \"tier\"\n4) \"gold\"\n",
            "1) \"surname\"\n2) \"[PII:name]\"\n3) \"tier\"\n4) \"gold\"\n",
        ),
        (
            "id\n7\nnote\nhi, there\nsurname\nVash\ntier\ngold\n",
            "id\n7\nnote\nhi, there\nsurname\n[PII:name]\ntier\ngold\n",
        ),
    ]);
}

#[test]
fn markup() {
    check(&[
        (
            "<row id=\"1\" surname='Vash'><dob>1984-03-17</dob><tier>gold</tier><address><![CDATA[Old <Forge>]]></address></row>",
            "<row id=\"1\" surname='[PII:name]'><dob>[PII:dob]</dob><tier>gold</tier><address><![CDATA[[PII:address]]]></address></row>",
        ),
        (
            "<row>\n<field name=\"surname\">O&apos;Vash</field>\n<field name=\"tier\">gold</field>\n</row>\n",
            "<row>\n<field name=\"surname\">[PII:name]</field>\n<field name=\"tier\">gold</field>\n</row>\n",
        ),
    ]);
}

#[test]
fn dumps() {
    check(&[
        (
            "INSERT INTO staff VALUES(1,'Qarnel','1980-02-03','open');\n",
            "INSERT INTO staff VALUES(1,'[PII:name]','[PII:dob]','open');\n",
        ),
        (
            "INSERT INTO t (id, salary, surname) VALUES (1, 5000, N'O''Vash'),\n  (2, NULL, $1);\n",
            "INSERT INTO t (id, salary, surname) VALUES (1, '[PII:salary]', N'[PII:name]'),\n  (2, NULL, $1);\n",
        ),
        (
            "CREATE TABLE \"t\" (\n -- it's the key\n id int, surname text, PRIMARY KEY (id));\ninsert into T values (1,'Vash');\n",
            "CREATE TABLE \"t\" (\n -- it's the key\n id int, surname text, PRIMARY KEY (id));\ninsert into T values (1,'[PII:name]');\n",
        ),
        (
            "COPY t (id, surname) FROM stdin;\n1\tVash\n2\t\\N\n\\.\nSET a = b;\n",
            "COPY t (id, surname) FROM stdin;\n1\t[PII:name]\n2\t\\N\n\\.\nSET a = b;\n",
        ),
        (
            "COPY t (surname) FROM stdin;\nVash\n\\.\n",
            "COPY t (surname) FROM stdin;\n[PII:name]\n\\.\n",
        ),
    ]);
}

#[test]
fn errors_keep_their_diagnosis() {
    check(&[
        (
            "DETAIL:  Key (surname, dob, shop_id)=(Vash, 1984-03-17, 7) already exists.\n",
            "DETAIL:  Key (surname, dob, shop_id)=([PII:name], [PII:dob], 7) already exists.\n",
        ),
        (
            "DETAIL:  Failing row contains (7001, x1\nx2, null, 2024-01-15 09:30:00, 81234.50).\nCONTEXT:  here\n",
            "DETAIL:  Failing row contains (7001, [PII:value], null, 2024-01-15 09:30:00, [PII:value]).\nCONTEXT:  here\n",
        ),
        (
            "ERROR 1062 (23000): Duplicate entry 'o'vash' for key 'staff.surname'\n",
            "ERROR 1062 (23000): Duplicate entry '[PII:name]' for key 'staff.surname'\n",
        ),
        (
            "ERROR 1366 (22007): Incorrect integer value: 'vash' for column `lab`.`t`.`n` at row 1\n",
            "ERROR 1366 (22007): Incorrect integer value: '[PII:value]' for column `lab`.`t`.`n` at row 1\n",
        ),
    ]);
    unchanged(&[
        "DETAIL:  Key (customer_id)=(99123) is not present in table \"customers\".\n",
        "ERROR 1062 (23000): Duplicate entry '7001' for key 'PRIMARY'\n",
        "ERROR:  column \"emial\" does not exist\nLINE 1: SELECT emial, phone FROM t\n               ^\n",
    ]);
    let typo = "ERROR:  invalid input syntax for type integer: \"abc\"\n";
    check_with(
        Some("SELECT surname FROM staff WHERE id = 'abc'"),
        &[(typo, typo)],
    );
}

#[test]
fn the_query_labels_rows_however_a_pipe_reshaped_them() {
    check_with(
        Some("SELECT id, surname, grade FROM staff"),
        &[
            ("7001|vash|a\n", "7001|[PII:name]|a\n"),
            ("7001|vash\n", "7001|[PII:name]\n"),
            ("vash\noddle\n", "[PII:name]\n[PII:name]\n"),
            ("[(7001, 'vash', 'a')]", "[(7001, '[PII:name]', 'a')]"),
            ("437\n", "437\n"),
            (
                "SET\nQuery executed in 3 ms\n",
                "SET\nQuery executed in 3 ms\n",
            ),
        ],
    );
    check_with(
        Some("SELECT json_agg(surname) FROM staff"),
        &[
            (
                "[\"vash\", \"oddle\"]\n",
                "[\"[PII:name]\", \"[PII:name]\"]\n",
            ),
            ("{vash,oddle}\n", "[PII:name]\n"),
        ],
    );
}

#[test]
fn columns_named_by_their_expression() {
    check_with(
        Some("SELECT id, (SELECT surname FROM staff s WHERE s.id = o.id) FROM orders o"),
        &[(
            "                                             id = 1\n(SELECT surname FROM staff s WHERE s.id = o.id) = vash\n",
            "                                             id = 1\n(SELECT surname FROM staff s WHERE s.id = o.id) = [PII:name]\n",
        )],
    );
    check_with(
        Some("SELECT json_agg(t) FROM (SELECT status AS s, surname AS x FROM staff) t"),
        &[(
            "json_agg\n\"[{\"\"s\"\":\"\"new\"\"}, \n {\"\"x\"\":\"\"vash\"\"}]\"\n",
            "json_agg\n\"[{\"\"s\"\":\"\"new\"\"}, \n {\"\"x\"\":\"\"[PII:name]\"\"}]\"\n",
        )],
    );
    check_with(
        Some("SELECT id, json_object('s', status, 'n', surname) FROM staff"),
        &[(
            "id\tjson_object('s', status, 'n', surname)\n1\t{\"s\": \"new\", \"n\": \"vash\"}\n",
            "id\tjson_object('s', status, 'n', surname)\n1\t{\"s\": \"new\", \"n\": \"[PII:name]\"}\n",
        )],
    );
}

#[test]
fn results_that_share_a_name_are_told_apart() {
    check_with(
        Some("SELECT id, name, price FROM products; SELECT id, name FROM customers"),
        &[
            (
                "id,name,price\n1,Lamp,2\nid,name\n1,qx\n",
                "id,name,price\n1,Lamp,2\nid,name\n1,[PII:name]\n",
            ),
            ("1|Lamp|2\n1|qx\n", "1|Lamp|2\n1|[PII:name]\n"),
        ],
    );
}

#[test]
fn text_that_only_resembles_a_format_is_unchanged() {
    unchanged(&[
        "[2024-01-15 09:30:00] [INFO] started (pid=12) {ok}\n",
        "Name, email and phone are required.\nPlease fill them in, then retry.\n",
        "id\nfirst_name\nlast_name\nemail\nphone\nstatus\n",
        "email = request.form[\"email\"]\nif email:\n    send(email)\n",
        "Seq Scan on customers  (cost=0.00..1.06 rows=6 width=32)\n  Filter: (email IS NOT NULL)\n",
        "Results\n-------\nAll good\n",
        "column_name,data_type\nemail,text\nphone,character varying\n",
        r#"{"required":["email","status"],"properties":{"email":{"type":"string"}}}"#,
    ]);
}

#[test]
fn fields_are_told_from_headers_in_any_spelling() {
    check(&[
        (
            "LastName  | Okonkwo\nFirstName | Thandiwe\n",
            "LastName  | [PII:name]\nFirstName | [PII:name]\n",
        ),
        (
            "LastName|Okonkwo\nReportsTo|2\nCity|Lyon\nFirstName|Thandiwe\n",
            "LastName|[PII:name]\nReportsTo|2\nCity|Lyon\nFirstName|[PII:name]\n",
        ),
        ("Surname,Qx\nOkonkwo,a\n", "Surname,Qx\n[PII:name],a\n"),
        (
            "id,surname,,\n1,Okonkwo,,\n",
            "id,surname,,\n1,[PII:name],,\n",
        ),
        (
            "id last_name dob\n1 Okonkwo 1980-01-02\n",
            "id last_name dob\n1 [PII:name] [PII:dob]\n",
        ),
        (
            "Details\t\tValues\nid\tsurname\ttotal\n1\tOkonkwo\t5\n",
            "Details\t\tValues\nid\tsurname\ttotal\n1\t[PII:name]\t5\n",
        ),
        (
            "0    Okonkwo\n1    Vrbata\nName: surname, dtype: str\n",
            "0    [PII:name]\n1    [PII:name]\nName: surname, dtype: str\n",
        ),
        (
            "id,surname,note\n1,Okonkwo,\"open\n2,Vrbata,x\n",
            "id,surname,note\n1,[PII:name],\"open\n2,[PII:name],x\n",
        ),
    ]);
}

#[test]
fn other_notations_keep_their_structure() {
    check(&[
        (
            "{ID:1 FirstName:Zdenek Tier:gold}",
            "{ID:1 FirstName:\"[PII:name]\" Tier:gold}",
        ),
        (
            "id: 1\nphones: [4032623443, 22442222]\ndob: 1980-01-02 # checked\n",
            "id: 1\nphones: [\"[PII:phone]\", \"[PII:phone]\"]\ndob: \"[PII:dob]\" # checked\n",
        ),
        (
            r#"a:2:{s:7:"surname";s:6:"Vrbata";s:4:"tier";a:1:{i:0;s:4:"gold";}}"#,
            r#"a:2:{s:7:"surname";s:6:"[PII:name]";s:4:"tier";a:1:{i:0;s:4:"gold";}}"#,
        ),
        (
            "<x:Customer><x:Name>qx</x:Name></x:Customer>",
            "<x:Customer><x:Name>[PII:name]</x:Name></x:Customer>",
        ),
        (
            r#"[{"Users":[{"Name":"family_name","Value":"qx"}]}]"#,
            r#"[{"Users":[{"Name":"family_name","Value":"[PII:name]"}]}]"#,
        ),
        (
            r#"[{"surname":{"buckets":[{"key":"qx","doc_count":3}],"Okonkwo":3}}]"#,
            r#"[{"surname":{"buckets":[{"key":"[PII:name]","doc_count":3}],"[PII:name]":3}}]"#,
        ),
    ]);
    unchanged(&[
        "SELECT id, email, last_name, phone\nFROM users u, orders o, items i, x\nWHERE a = 1\n",
        "    address: A string or integer that holds the IP address.\n",
    ]);
}

#[test]
fn a_personal_column_is_masked_behind_any_prefix() {
    check_with(
        Some("SELECT surname FROM staff"),
        &[
            ("Result: qx\nuser: qy\n", "[PII:name]\n[PII:name]\n"),
            ("      3 qx\nexit=0\n", "      3 [PII:name]\nexit=0\n"),
        ],
    );
    check_with(
        Some("DO $$ BEGIN RAISE NOTICE '%', (SELECT surname FROM staff); END $$"),
        &[("NOTICE:  qx Vrbata\n", "NOTICE:  [PII:value]\n")],
    );
}

#[test]
fn rows_about_people_lose_their_postcodes_too() {
    check(&[(
        "7|12 Quillon Road|12209|a@example.com|active\n",
        "7|[PII:address]|[PII:address]|[PII:email]|active\n",
    )]);
}

#[test]
fn sentences_and_search_vectors_are_no_tables_or_objects() {
    check(&[
        (
            "born 1984-03-17, admitted under ticket 3443\nRing us, or not\n",
            "born [PII:dob], admitted under ticket 3443\nRing us, or not\n",
        ),
        (
            "DOB: 1984-03-17; plan Open\n",
            "DOB: [PII:dob]; plan Open\n",
        ),
    ]);
    unchanged(&[r#"[{"fulltext":"'birth':18 'famili':4 'surname':1,7"}]"#]);
}

#[test]
fn a_column_of_things_keeps_the_one_that_is_called_like_a_person() {
    let songs: String = (1..=20)
        .map(|number| format!("{number},Track number {number}\n"))
        .collect();
    unchanged(&[&format!("id,name\n{songs}21,Maria Garcia\n")]);
}

/// Users of similar tools reported each of these as leaked or damaged.
#[test]
fn found_by_fuzzing() {
    // Neither a bar in a string nor a tab between members ends a document that leads a row.
    check_with(
        Some("SELECT * FROM customers"),
        &[
            (
                r#"[{"n":"\"}|","surname":"Vash"}]"#,
                r#"[{"n":"\"}|","surname":"[PII:name]"}]"#,
            ),
            (
                "[{\"n\":{}\t,\"surname\":\"Vash\"}]",
                "[{\"n\":{}\t,\"surname\":\"[PII:name]\"}]",
            ),
        ],
    );
    check(&[
        // A PHP string ends where its length says.
        (
            r#"a:2:{s:1:"n";s:3:"a";";s:7:"surname";s:4:"Vash";}"#,
            r#"a:2:{s:1:"n";s:3:"a";";s:7:"surname";s:4:"[PII:name]";}"#,
        ),
        (
            "a:2:{s:1:\"n\";s:3:\"a\nb\";s:7:\"surname\";s:4:\"Vash\";}",
            "a:2:{s:1:\"n\";s:3:\"a\nb\";s:7:\"surname\";s:4:\"[PII:name]\";}",
        ),
        (
            r#"a:2:{s:1:"n";s:7:"a | b,c";s:7:"surname";s:4:"Vash";}"#,
            r#"a:2:{s:1:"n";s:7:"a | b,c";s:7:"surname";s:4:"[PII:name]";}"#,
        ),
        // No document starts in a quoted value and runs on past it.
        (
            r#"id=7 msg="expected [" surname="Vash""#,
            r#"id=7 msg="expected [" surname="[PII:name]""#,
        ),
        // A first row that runs on is no underline, though its first line is only a delimiter.
        (
            "ref,surname,status\n,\nVash,open\n",
            "ref,surname,status\n,\n[PII:name],open\n",
        ),
        // A slash alone makes no repository of a name.
        (r#"{"surname":"Vash</b>"}"#, r#"{"surname":"[PII:name]"}"#),
    ]);
}

#[test]
fn reported_failures() {
    check(&[
        (
            r#"{"body":"Callback (415)5550142, passport no. X4820917, IBAN GB82 WEST 1234 5698 7654 32"}"#,
            r#"{"body":"Callback [PII:phone], passport no. [PII:passport], IBAN [PII:iban]"}"#,
        ),
        (
            r#"{"text":"last_name: Quenneville","structuredContent":{"last_name":"Quenneville"}}"#,
            r#"{"text":"last_name: [PII:name]","structuredContent":{"last_name":"[PII:name]"}}"#,
        ),
    ]);
    check_with(
        Some("SELECT address AS status, birth_date AS d FROM customers"),
        &[(
            "status,d\nOld Forge,1984-03-17\n",
            "status,d\n[PII:address],[PII:dob]\n",
        )],
    );
    unchanged(&[
        r#"{"sent_ms":"1725358500008"}"#,
        r#"{"id":7301122334455667788,"balance":12345678901234567.89}"#,
    ]);
}

#[test]
fn credentials_in_headers_and_manifests() {
    let key = [
        "LS0tLS1CRUdJTiBSU0Eg",
        "UFJJVkFURSBLRVktLS0tLQpNSUlFb3dJQkFBS0NBUUVB",
    ]
    .concat();
    check(&[
        (
            "X-Cache: hit\nAuthorization: Basic dXNlcjpodW50ZXIy\nSet-Cookie: id=8f3k2j1h9g8f7d6s5a4q3w2e; Path=/\n",
            "X-Cache: hit\nAuthorization: \"[PII:auth_token]\"\nSet-Cookie: [PII:auth_token]; Path=/\n",
        ),
        (
            &format!(r#"[{{"tls.key":"{key}"}}]"#),
            r#"[{"tls.key":"[PII:auth_token]"}]"#,
        ),
        (
            "id,Your phone number (optional)\n1,22442222\n",
            "id,Your phone number (optional)\n1,[PII:phone]\n",
        ),
    ]);
    unchanged(&[
        r#"[{"auth":"Basic authentication","cookie":"theme=dark; lang=en"}]"#,
        r#"[{"name":"Hello-World","full_name":"octocat/Hello-World"}]"#,
    ]);
}

#[test]
fn a_table_of_people_with_no_header_keeps_only_what_is_plainly_harmless() {
    let row =
        "40117|itarrowby|asthma|F|4810.55|61873|40102|3|KST-410|admitted|Call back next week\n";
    check_with(
        Some("SELECT * FROM patients"),
        &[(
            row,
            "40117|[PII:value]|[PII:value]|[PII:value]|[PII:value]|[PII:value]|40102|3|KST-410|admitted|Call back next week\n",
        )],
    );
    check_with(Some("SELECT * FROM products"), &[(row, row)]);
}

#[test]
fn typeset_tables() {
    check(&[
        (
            "\\begin{tabular}{r | l | l}\n\\textit{id} & \\textit{last\\_name} & \\textit{note} \\\\\n\\hline\n1 & Vash \\& Co & to a\\_b@example.com \\\\\n\\end{tabular}\n",
            "\\begin{tabular}{r | l | l}\n\\textit{id} & \\textit{last\\_name} & \\textit{note} \\\\\n\\hline\n1 & [PII:name] & to [PII:email] \\\\\n\\end{tabular}\n",
        ),
        (
            "|====\n^l|address ^l|tier\n|Old Forge\nZennorby |a\\|b\n|====\n",
            "|====\n^l|address ^l|tier\n|[PII:address] |a\\|b\n|====\n",
        ),
        (
            ".TS\ncenter;\nc l;\n_\nsurname\tVash\ntier\tgold\n.TE\n",
            ".TS\ncenter;\nc l;\n_\nsurname\t[PII:name]\ntier\tgold\n.TE\n",
        ),
    ]);
}

#[test]
fn rows_that_a_shell_joined_into_one_line() {
    check_with(
        Some("SELECT id, surname, grade FROM staff"),
        &[
            ("a|qx|a\0b|qy|b\0", "a|[PII:name]|a\0b|[PII:name]|b\0"),
            ("a|qx|a;b|qy|b\n", "a|[PII:name]|a;b|[PII:name]|b\n"),
            ("1|qx|a 2|de qy|b\n", "1|[PII:name]|a 2|[PII:name]|b\n"),
            (
                "id,surname,grade 1,qx,a 2,qy,b\n",
                "id,surname,grade 1,[PII:name],a 2,[PII:name],b\n",
            ),
            (
                "id|1 surname|de qx grade|a\n",
                "id|1 surname|[PII:name] grade|a\n",
            ),
        ],
    );
    check_with(
        Some("SELECT * FROM t"),
        &[(
            "id,tier,phone 1,phone 2,x\n1,a,22,33,b\n",
            "id,tier,phone 1,phone 2,x\n1,a,[PII:phone],[PII:phone],b\n",
        )],
    );
}

#[test]
fn directory_entries() {
    check(&[
        (
            "BEGIN:VCARD\nN:qx;qy;;;\nORG:Zennor\nitem1.ADR;TYPE=HOME:;;Old Fo\n rge\nREV:2024\nEND:VCARD\n",
            "BEGIN:VCARD\nN:[PII:name]\nORG:Zennor\nitem1.ADR;TYPE=HOME:[PII:address]\n [PII:address]\nREV:2024\nEND:VCARD\n",
        ),
        (
            "dn: cn=qx,dc=a\nsn:: cXg=\nhomeDirectory: /home/qx\n\ndn: cn=ops,dc=a\ncn: ops\nmember: uid=qx,dc=a\n",
            "dn: cn=[PII:name],dc=a\nsn:: [PII:name]\nhomeDirectory: /home/[PII:username]\n\ndn: cn=ops,dc=a\ncn: ops\nmember: uid=[PII:username],dc=a\n",
        ),
        (
            "<a><Cdtr><Nm>qx</Nm><PstCd>Z1</PstCd></Cdtr><CdtrAcct><Id><Othr><Id>31926819</Id></Othr></Id></CdtrAcct><MsgId>7</MsgId></a>",
            "<a><Cdtr><Nm>[PII:name]</Nm><PstCd>[PII:address]</PstCd></Cdtr><CdtrAcct><Id><Othr><Id>[PII:bank_account]</Id></Othr></Id></CdtrAcct><MsgId>7</MsgId></a>",
        ),
    ]);
}

#[test]
fn values_that_only_their_neighbours_tell() {
    check(&[
        (
            r#"[{"dob":{"day":7,"month":3},"birth_date":[1984,3],"visits":3}]"#,
            r#"[{"dob":{"day":"[PII:dob]","month":"[PII:dob]"},"birth_date":["[PII:dob]","[PII:dob]"],"visits":3}]"#,
        ),
        (
            r#"[{"location":"POINT(-0.1277 51.5073)","email":null},{"location":"Leeds","email":null}]"#,
            r#"[{"location":"[PII:gps]","email":null},{"location":"Leeds","email":null}]"#,
        ),
        (
            r#"["--password","x1","--port","5432"]"#,
            r#"["--password","[PII:password]","--port","5432"]"#,
        ),
        (
            "ran mysql --password hunter --host db\n",
            "ran mysql --password [PII:password] --host db\n",
        ),
        (
            "LOG: SELECT 1 WHERE surname NOT IN ('qx', 'qy') AND tier IN ('a') OR surname LIKE 'q%'\n",
            "LOG: SELECT 1 WHERE surname NOT IN ('[PII:name]', '[PII:name]') AND tier IN ('a') OR surname LIKE '[PII:name]'\n",
        ),
        (
            "  Filter: ((surname)::text = ANY ('{qx,qy}'::text[]))\n",
            "  Filter: ((surname)::text = ANY ('{[PII:name]}'::text[]))\n",
        ),
        (
            "WHERE surname = ANY (ARRAY['qx'])\n",
            "WHERE surname = ANY (ARRAY['[PII:name]'])\n",
        ),
        (
            "CMNO,CMLNAM,CMDOB,CMSTAT\n1,QX,710521,A\n",
            "CMNO,CMLNAM,CMDOB,CMSTAT\n1,[PII:name],[PII:dob],A\n",
        ),
    ]);
    unchanged(&[
        r#"[{"store":"Soho","location":"POINT(-0.1277 51.5073)"}]"#,
        "the --password option is unsafe\n",
    ]);
}

#[test]
fn complaints_about_a_field_are_not_its_value() {
    check(&[(
        r#"[{"email":"qx"},{"email":["is already taken"],"surname":"can't be blank"},{"surname":"Blank"}]"#,
        r#"[{"email":"[PII:email]"},{"email":["is already taken"],"surname":"can't be blank"},{"surname":"[PII:name]"}]"#,
    )]);
}

#[test]
fn a_column_of_firms_loses_only_its_people() {
    let firms = "1,Blue Anchor Trading Ltd\n".repeat(8);
    check(&[(
        &format!("id,ship_name\n{firms}2,Hanari Carnes\n3,Maria Garcia\n"),
        &format!("id,ship_name\n{firms}2,Hanari Carnes\n3,[PII:name]\n"),
    )]);
}

#[test]
fn source_code_loses_only_its_literals() {
    unchanged(&[
        "export interface Customer {\n  firstName: string;\n  phone: Phone | null;\n}\n",
        "const user = {\n  lastName: row.last,\n  password: hashed,\n};\n",
        "class User(Base):\n    last_name: str = \"\"\n    def f(self, username: str | bytes, password: str | bytes):\n        return User(first_name=first)\n",
    ]);
    check(&[(
        "import os\n  connect(password=\"hunter\")\nid,surname\n1,qx\n",
        "import os\n  connect(password=\"[PII:password]\")\nid,surname\n1,[PII:name]\n",
    )]);
}

#[test]
fn a_row_with_one_telling_word_is_no_header() {
    check_with(
        Some("SELECT * FROM staff"),
        &[
            ("Maria|Street|Open\n", "[PII:name]|Street|Open\n"),
            (
                "xq_ref|7\nsurname|qx\nsalary|8123\nstatus|open\n",
                "xq_ref|7\nsurname|[PII:name]\nsalary|[PII:salary]\nstatus|open\n",
            ),
        ],
    );
    check_with(
        Some("SELECT grade, code, surname FROM staff"),
        &[
            (
                " grade   code   surname\n-------+------+--------\n a       b      quintavalle\n",
                " grade   code   surname\n-------+------+--------\n a       b      [PII:name]\n",
            ),
            ("| AB | CD | STREET     |\n", "| AB | CD | [PII:name] |\n"),
            (
                "grade code surname\na b qx\n",
                "grade code surname\na b [PII:name]\n",
            ),
        ],
    );
}

#[test]
fn markup_that_ends_a_line_of_text() {
    check(&[(
        "12:00 sent <order><surname>qx</surname><tier>a</tier></order>\n12:01 done\n",
        "12:00 sent <order><surname>[PII:name]</surname><tier>a</tier></order>\n12:01 done\n",
    )]);
}

#[test]
fn spacing_that_editors_change_hides_nothing() {
    check(&[
        (
            "id,manager\n1,Maria\u{a0}Qarnel\n",
            "id,manager\n1,[PII:name]\n",
        ),
        (
            "BEGIN:VCARD \nFN:qx \nEND:VCARD \n",
            "BEGIN:VCARD \nFN:[PII:name]\nEND:VCARD \n",
        ),
        (
            "id & salary \\\\ \n1 & 8123 \\\\ \n",
            "id & salary \\\\ \n1 & [PII:salary] \\\\ \n",
        ),
    ]);
}

#[test]
fn strange_columns_beside_personal_ones() {
    check(&[
        (
            "surname,xq,zq,qz\nQarnel,1971-02-03,2024-01-15,Ilyarra Qarnel\n",
            "surname,xq,zq,qz\n[PII:name],[PII:dob],2024-01-15,[PII:name]\n",
        ),
        (
            "pax_name,route\nQARNEL/ILYARRA,LHR/JFK\n",
            "pax_name,route\n[PII:name],LHR/JFK\n",
        ),
    ]);
    unchanged(&["sku,xq\nA1,1971-02-03\n"]);
    check(&[(
        "surname,hired,start,signup,Eintritt\nQarnel,2004-03-09,2004-04-01,2009-01-02,1999-05-06\n",
        "surname,hired,start,signup,Eintritt\n[PII:name],2004-03-09,2004-04-01,2009-01-02,1999-05-06\n",
    )]);
    check_with(
        Some("SELECT * FROM xq"),
        &[(
            "1|Ilyarra Qarnel|1971-02-03|52998224725|open\n",
            "1|[PII:name]|[PII:dob]|[PII:national_id]|open\n",
        )],
    );
}

#[test]
fn delimiters_that_a_pipe_or_a_flag_changed() {
    check(&[(
        " id \t diagnosis \t ward\n----+-----------+-----\n  1 \t low mood \t east\n",
        " id \t diagnosis \t ward\n----+-----------+-----\n  1 \t [PII:medical] \t east\n",
    )]);
    check_with(
        Some("SELECT mobile, tier FROM t"),
        &[(
            &"\"0612345987\" \"gold\"\n".repeat(3),
            &"[PII:phone]\n".repeat(3),
        )],
    );
}

#[test]
fn rows_that_sort_or_column_moved_are_still_rows() {
    let sql = Some("SELECT id, last_name, diagnosis, dept FROM staff");
    let reversed = [
        "2   Brankovar  gout       Support\n1   Vexlor     asthma     Sales\n\
         --  ---------  ---------  -------\nid  last_name  diagnosis  dept\n",
        "  2 | Brankovar | gout      | Support\n  1 | Vexlor    | asthma    | Sales\n\
         ----+-----------+-----------+---------\n id | last_name | diagnosis |  dept\n",
    ];
    let split = "id  last_name  diagnosis  dept\n1   Vexlor     asthma     Sales\n\
        2   Brankovar  chronic    gout   Support\n";
    for input in reversed.into_iter().chain([split]) {
        let output = redact_with(input, sql);
        let hidden = ["Brankovar", "Vexlor", "gout", "asthma"];
        let faults = crate::support::faults(&output, &hidden, &["Sales", "Support"]);
        assert!(faults.is_empty(), "{faults:?} in\n{output}");
    }
}

#[test]
fn a_slash_or_a_line_break_hides_no_name() {
    check(&[
        (
            r#"[{"surname":"Qxvash/Oddle"},{"full_name":"Netflix/Hystrix"}]"#,
            r#"[{"surname":"[PII:name]"},{"full_name":"Netflix/Hystrix"}]"#,
        ),
        (
            "<row note=\"a\n{\" last_name=\"Qxvash\" id=\"7\"/>\n",
            "<row note=\"a\n{\" last_name=\"[PII:name]\" id=\"7\"/>\n",
        ),
    ]);
}

#[test]
fn a_cards_end_and_a_first_line_break_survive_any_chunking() {
    use crate::support::{in_chunks, redact_bytes};
    let wide = Vec::from_iter(
        "\nann@example.com"
            .encode_utf16()
            .flat_map(u16::to_le_bytes),
    );
    for input in [&b"BEGIN:VCARD\ne:\nEND:VCARD taxid: 9\n\n"[..], &wide] {
        let whole = redact_bytes(input, None);
        assert_ne!(whole, input);
        assert_eq!(in_chunks(input, None, 1), whole);
    }
}

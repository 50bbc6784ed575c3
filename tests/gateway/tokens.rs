//! With `hash_values`, the agent acts on values that it never sees.

use serde_json::{Value, json};

use crate::rig::{Agent, EMAIL, Server, text, with};
use crate::support::{Scratch, assert_masked};

fn hashed(server: &Server) -> Value {
    with(server.entry(), "hash_values", true.into())
}

/// The row as the agent gets it.
fn read(agent: &mut Agent, tool: &str, server: &mut Server, row: Value) -> Value {
    serde_json::from_str(agent.result_of(tool, server, text(row)).output()).unwrap()
}

#[track_caller]
fn refusal(agent: &mut Agent, tool: &str, arguments: Value) -> String {
    let reply = agent.request("tools/call", json!({"name": tool, "arguments": arguments}));
    assert_eq!(reply.json["result"]["isError"], true);
    reply.output().to_owned()
}

#[test]
fn the_agent_replies_to_a_masked_sender_and_the_server_gets_the_real_address() {
    let (scratch, mut mail) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"mail": hashed(&mail)}));
    let message = json!({"id": 7, "from": EMAIL, "last_name": "O'Dwyer \"Q\""});
    let seen = read(&mut agent, "mail__echo", &mut mail, message);
    assert_masked(
        &seen.to_string(),
        &["marisol", "Dwyer"],
        &["[PII:email:", "[PII:name:"],
    );

    let body = format!("Dear {},", seen["last_name"].as_str().unwrap());
    let arguments = json!({"to": [seen["from"]], "body": body, "raw": json!({"cc": seen["last_name"]}).to_string()});
    let echo =
        text(r#"Queued <O&#39;Dwyer &quot;Q&quot;> and O''Dwyer "Q" for marisol.q%40example.com"#);
    let (call, reply) = agent.exchange(
        "tools/call",
        json!({"name": "mail__echo", "arguments": arguments}),
        &mut mail,
        echo,
    );
    let expected =
        json!({"to": [EMAIL], "body": "Dear O'Dwyer \"Q\",", "raw": r#"{"cc":"O'Dwyer \"Q\""}"#});
    assert_eq!(call.json["params"]["arguments"], expected);
    assert_masked(reply.output(), &["marisol", "Dwyer"], &["Queued"]);
    let later = agent.result_of(
        "mail__echo",
        &mut mail,
        text(json!({"status": "O'Dwyer \"Q\""})),
    );
    assert_masked(later.output(), &["Dwyer"], &["status"]);
}

#[test]
fn a_part_of_a_sent_value_is_masked_where_it_comes_back_alone() {
    let (scratch, mut crm) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"crm": hashed(&crm)}));
    let row = json!({
        "full_name": "Will Quenneville-Øksne",
        "email": "content.zubrik@example.com",
        "address": "12 Larkspur Street, Vexley",
        "phone": "+47 905 55 012",
    });
    let tokens = read(&mut agent, "crm__echo", &mut crm, row);
    let echo = "Filed for Will under QUENNEVILLE and Øksne, box zubrik, in Vexley off Larkspur, line \
                90555012. We will send a Willow to the street by example.com";
    let params = json!({"name": "crm__echo", "arguments": tokens});
    let (_, reply) = agent.exchange("tools/call", params, &mut crm, text(echo));
    assert_masked(
        reply.output(),
        &[
            "Will ", "QUENNE", "ksne", "zubrik", "Vexley", "Larkspur", "90555",
        ],
        &[
            "Filed for",
            "We will send a Willow to the street by example.com",
        ],
    );
}

#[test]
fn a_token_goes_only_to_its_own_server_and_those_that_it_names() {
    let (scratch, mut shop, mut mail, web) =
        (Scratch::new(), Server::new(), Server::new(), Server::new());
    let sharing = with(hashed(&shop), "share_tokens_with", json!(["mail"]));
    let mut agent = Agent::new(
        &scratch,
        json!({"shop": sharing, "mail": mail.entry(), "web": hashed(&web)}),
    );
    let token = read(
        &mut agent,
        "shop__echo",
        &mut shop,
        json!({"last_name": "Quenneville"}),
    )["last_name"]
        .clone();
    assert_masked(
        &refusal(&mut agent, "web__echo", json!({"q": token})),
        &["Quenneville"],
        &["came from the server `shop`"],
    );
    let params = json!({"name": "mail__echo", "arguments": {"to": token}});
    let (call, reply) =
        agent.exchange("tools/call", params, &mut mail, text("sent to Quenneville"));
    assert_eq!(call.json["params"]["arguments"]["to"], "Quenneville");
    assert_masked(reply.output(), &["Quenneville"], &["sent to"]);
}

#[test]
fn a_token_in_sql_is_quoted_and_what_is_computed_from_it_is_masked() {
    let (scratch, mut shop) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(
        &scratch,
        json!({"shop": with(hashed(&shop), "dialect", "mysql".into())}),
    );
    let seen = read(
        &mut agent,
        "shop__echo",
        &mut shop,
        json!({"last_name": r"O'Dw\yer"}),
    );
    let token = seen["last_name"].as_str().unwrap();
    let sql = format!("SELECT id, reverse('{token}') AS status FROM t WHERE last_name = '{token}'");
    let rows = text(json!([{"id": 101, "status": r"rey\wD'O"}]));
    let (call, reply) = agent.exchange(
        "tools/call",
        json!({"name": "shop__echo", "arguments": {"sql": sql}}),
        &mut shop,
        rows,
    );
    assert_eq!(
        call.json["params"]["arguments"]["sql"],
        sql.replace(token, r"O''Dw\\yer")
    );
    assert_masked(reply.output(), &["wD'O"], &["101"]);
}

#[test]
fn a_token_that_is_unknown_ambiguous_or_out_of_place_is_refused() {
    let (scratch, mut shop) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"shop": hashed(&shop)}));
    let rows = json!([{"email": EMAIL, "last_name": r"Back\slash"}, {"email": EMAIL.to_uppercase(), "last_name": "O'Dwyer"}]);
    let seen = read(&mut agent, "shop__echo", &mut shop, rows);
    let token = |row: usize, column: &str| seen[row][column].as_str().unwrap().to_owned();
    for (arguments, reason) in [
        (
            json!({"to": "[PII:email:0123456789ab]"}),
            "not from a result",
        ),
        (
            json!({"to": "[PII:email]", "cc": token(1, "last_name")}),
            "placeholder",
        ),
        (json!({token(1, "last_name"): 1}), "placeholder"),
        (json!({"to": token(0, "email")}), "several spellings"),
        (
            json!({"sql": format!("SELECT '{}'", token(0, "last_name"))}),
            "`dialect`",
        ),
        (
            json!({"sql": format!("SELECT 1 -- {}", token(1, "last_name"))}),
            "single-quoted",
        ),
        (
            json!({"where": format!("name = '{}'", token(1, "last_name"))}),
            "stay data",
        ),
    ] {
        assert_masked(
            &refusal(&mut agent, "shop__echo", arguments),
            &["marisol", "Dwyer", "slash"],
            &[reason],
        );
    }
    assert!(!shop.mailbox.has_seen("tools/call"));
}

#[test]
fn a_server_can_opt_out_of_the_guard() {
    let (scratch, mut notes) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(
        &scratch,
        json!({"notes": with(notes.entry(), "allow_placeholders", true.into())}),
    );
    let arguments = json!({"text": "ask [PII:email] and [PII:name:0123456789ab]"});
    let (call, reply) = agent.exchange(
        "tools/call",
        json!({"name": "notes__echo", "arguments": arguments}),
        &mut notes,
        text(EMAIL),
    );
    assert_eq!(
        (&call.json["params"]["arguments"], reply.output()),
        (&arguments, "[PII:email]")
    );
}

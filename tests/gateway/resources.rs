//! Resources of several servers: kept apart, readable through gate, and with no person in a URI.

use serde_json::json;

use crate::rig::{Agent, Server, response, until};
use crate::support::{Scratch, assert_masked};

fn app() -> Server {
    let tool = json!({"name": "show", "inputSchema": {"type": "object"}, "_meta": {"ui": {"resourceUri": "ui://app/view"}}});
    Server::new()
        .offering("tools", [tool])
        .offering(
            "resources",
            [json!({"uri": "ui://app/view", "name": "view"})],
        )
        .offering(
            "resourceTemplates",
            [json!({"uriTemplate": "rows://{id}", "name": "row"})],
        )
}

#[track_caller]
fn read(agent: &mut Agent, uri: &str, server: &mut Server, real: &str) {
    let contents = json!({"contents": [{"uri": real, "text": "body"}]});
    let (request, reply) = agent.exchange("resources/read", json!({"uri": uri}), server, contents);
    assert_eq!(request.json["params"]["uri"], real);
    assert_eq!(
        reply.json["result"]["contents"][0],
        json!({"uri": uri, "text": "body"})
    );
}

#[test]
fn complaint_14_clashing_uris_templates_and_links_lead_to_their_own_server() {
    let (scratch, mut first, mut second) = (Scratch::new(), app(), app());
    // The first in the file keeps a URI, even if it is the last to start.
    first.behaviour().is_asleep = true;
    let mut agent = Agent::new(&scratch, json!({"a": first.entry(), "b": second.entry()}));
    until("the second has listed", || {
        scratch.path("home/.cache/gate").exists()
    });
    first.behaviour().is_asleep = false;
    let uris = agent.listed("resources", "uri");
    assert_eq!(uris, ["ui://app/view", "ui://gate--b/app/view"]);
    let tools = agent.request("tools/list", json!({})).json["result"]["tools"].clone();
    let templates = agent.listed("resources/templates", "uriTemplate");
    for (index, server) in [&mut first, &mut second].into_iter().enumerate() {
        assert_eq!(tools[index]["_meta"]["ui"]["resourceUri"], uris[index]);
        read(&mut agent, &uris[index], server, "ui://app/view");
        read(
            &mut agent,
            &templates[index].replace("{id}", "7"),
            server,
            "rows://7",
        );
    }
    for real in ["ui://app/other", "exports://today"] {
        let link = json!({"content": [{"type": "resource_link", "uri": real, "name": "link"}]});
        let reply = agent.result_of("b__show", &mut second, link);
        read(
            &mut agent,
            reply.json["result"]["content"][0]["uri"].as_str().unwrap(),
            &mut second,
            real,
        );
    }
}

#[test]
fn a_uri_that_no_server_has_listed_is_asked_of_each() {
    let (scratch, mut first, mut second) = (Scratch::new(), Server::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"a": first.entry(), "b": second.entry()}));
    let id = agent.send("resources/read", json!({"uri": "memo://plan"}));
    let request = first.receive("resources/read");
    first.write(response(
        &request,
        "error",
        br#"{"code":-32002,"message":"no"}"#,
    ));
    let request = second.receive("resources/read");
    second.reply(
        &request,
        json!({"contents": [{"uri": "memo://plan", "text": "found"}]}),
    );
    assert_eq!(
        agent.reply(&id).json["result"]["contents"][0]["text"],
        "found"
    );
}

#[test]
fn a_personal_value_in_a_uri_is_hidden_and_the_resource_stays_readable() {
    let real = [
        "crm://people/marisol.q%40example.com/card",
        "mailto:s.odwyer@example.org",
        "users://marisol.q@example.com/profile",
    ];
    let entries = real
        .map(|uri| json!({"uri": uri, "name": "marisol.q@example.com", "mimeType": "text/vcard"}));
    let (scratch, mut server) = (Scratch::new(), Server::new().offering("resources", entries));
    let mut agent = Agent::new(&scratch, json!({"crm": server.entry()}));
    assert_masked(
        &agent.request("resources/list", json!({})).text(),
        &["marisol", "odwyer"],
        &["text/vcard"],
    );
    for (uri, real) in agent.listed("resources", "uri").iter().zip(real) {
        read(&mut agent, uri, &mut server, real);
    }
}

//! The two-way parts of the protocol, between agents and servers of either era.

use serde_json::{Value, json};

use crate::rig::{Agent, EMAIL, Era, OnDiscover, PAIRINGS, Server, capabilities, response, text};
use crate::support::{Scratch, assert_masked};

fn pairings(test: impl Fn(Era, Era, &mut Agent, &mut Server)) {
    for (agent_era, server_era) in PAIRINGS {
        let (scratch, mut server) = (Scratch::new(), Server::of(server_era));
        let mut agent = Agent::of(agent_era, &scratch, json!({"a": server.entry()}));
        test(agent_era, server_era, &mut agent, &mut server);
    }
}

#[test]
fn complaint_19_each_side_gets_its_own_eras_shapes() {
    pairings(|agent_era, server_era, agent, server| {
        let mut result = json!({"contents": []});
        if server_era == Era::New {
            result = json!({"resultType": "complete", "contents": [], "ttlMs": 0, "cacheScope": "private"});
        }
        let (request, reply) =
            agent.exchange("resources/read", json!({"uri": "a://b"}), server, result);
        let members = reply.json["result"].as_object().unwrap();
        assert_eq!(
            members.len(),
            if agent_era == Era::New { 4 } else { 1 },
            "{}",
            reply.text()
        );
        let told = &request.json["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"];
        match server_era {
            Era::New => assert_eq!(*told, capabilities()),
            Era::Old => assert!(
                told.is_null() && server.behaviour().handshake["capabilities"] == capabilities()
            ),
        }

        let id = agent.send("resources/read", json!({"uri": "a://gone"}));
        let code = |era| if era == Era::New { -32602 } else { -32002 };
        let request = server.receive("resources/read");
        let error = json!({"code": code(server_era), "message": "gone"}).to_string();
        server.write(response(&request, "error", error.as_bytes()));
        assert_eq!(agent.reply(&id).json["error"]["code"], code(agent_era));
    });
}

#[test]
fn a_server_that_cannot_take_discover_is_asked_only_once() {
    for on_discover in [OnDiscover::Ignore, OnDiscover::Exit] {
        let (scratch, mut server) = (Scratch::new(), Server::new());
        server.behaviour().on_discover = on_discover;
        for starts in [2, 3] {
            let mut agent = Agent::of(Era::New, &scratch, json!({"a": server.entry()}));
            assert_eq!(agent.tool_names(), ["a__echo"]);
            assert_eq!(
                agent
                    .result_of("a__echo", &mut server, text("fine"))
                    .output(),
                "fine"
            );
            assert_eq!(server.behaviour().starts, starts);
        }
    }
}

#[test]
fn complaint_07_a_servers_questions_reach_the_agent_in_every_pairing() {
    let schema = json!({"type": "object", "properties": {"name": {"type": "string", "default": "John Doe"}}});
    let message =
        json!({"role": "user", "content": {"type": "text", "text": format!("Greet {EMAIL}")}});
    let questions = [
        (
            "elicitation/create",
            json!({"message": EMAIL, "requestedSchema": schema}),
            json!({"action": "accept"}),
            "John Doe",
        ),
        (
            "sampling/createMessage",
            json!({"messages": [message], "maxTokens": 9}),
            json!({"model": "m", "content": {"type": "text", "text": "Hello [PII:email]"}}),
            "Greet",
        ),
        ("roots/list", json!({}), json!({"roots": []}), "roots/list"),
    ];
    pairings(|agent_era, server_era, agent, server| {
        let mut id = agent.call("a__echo", json!({"n": 1}));
        let mut call = server.receive("tools/call");
        for (method, params, answer, kept) in &questions {
            if server_era == Era::Old {
                server.ask("q", method, params.clone());
            } else {
                let requests = json!({"q": {"method": method, "params": params}});
                server.reply(&call, json!({"resultType": "input_required", "inputRequests": requests, "requestState": "4111111111111111"}));
            }
            if agent_era == Era::Old {
                let question = agent.receive(method);
                assert_masked(&question.text(), &["marisol"], &[kept]);
                agent.write(response(&question, "result", answer.to_string().as_bytes()));
            } else {
                let round = agent.reply(&id);
                assert_masked(&round.text(), &["marisol"], &[kept, "input_required"]);
                let result = &round.json["result"];
                let name = result["inputRequests"]
                    .as_object()
                    .unwrap()
                    .keys()
                    .next()
                    .unwrap();
                let retry = json!({"name": "a__echo", "arguments": {"n": 1}, "inputResponses": {name: answer}, "requestState": result["requestState"]});
                id = agent.send("tools/call", retry);
            }
            if server_era == Era::Old {
                assert_eq!(server.answer_to("q").json["result"], *answer);
            } else {
                call = server.receive("tools/call");
                let params = &call.json["params"];
                assert_eq!(
                    (&params["inputResponses"]["q"], &params["arguments"]["n"]),
                    (answer, &json!(1))
                );
                assert_eq!(params["requestState"], "4111111111111111");
            }
        }
        server.reply(&call, text("done"));
        assert_eq!(agent.reply(&id).output(), "done");
        assert!(!server.mailbox.has_seen("tools/call"));
    });
}

#[test]
fn a_parked_calls_result_is_screened_by_the_sql_that_was_sent() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let mut agent = Agent::of(Era::New, &scratch, json!({"a": server.entry()}));
    let sql = "SELECT id, last_name AS x FROM customers";
    let id = agent.call("a__echo", json!({"sql": sql}));
    let call = server.receive("tools/call");
    server.ask("q", "elicitation/create", json!({"message": "Sure?"}));
    let state = agent.reply(&id).json["result"]["requestState"].clone();
    let responses = json!({"input-1": {"action": "accept"}});
    let retry = json!({"name": "a__echo", "requestState": state, "inputResponses": responses});
    let id = agent.send("tools/call", retry);
    server.answer_to("q");
    server.reply(&call, text(json!([{"id": 101, "x": "Vexlund"}])));
    assert_masked(agent.reply(&id).output(), &["Vexlund"], &["101"]);
}

#[test]
fn a_question_outside_any_call_waits_for_a_stateless_agents_next_one() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let mut agent = Agent::of(Era::New, &scratch, json!({"a": server.entry()}));
    server.receive("notifications/initialized");
    server.ask("r", "roots/list", json!({}));
    server.ask("p", "ping", json!({}));
    server.answer_to("p");

    let round = agent.request("tools/call", json!({"name": "a__echo"})).json["result"].clone();
    let retry = |state: &Value, responses: Value| json!({"name": "a__echo", "requestState": state, "inputResponses": responses});
    let again = agent
        .request("tools/call", retry(&round["requestState"], json!({})))
        .json["result"]
        .clone();
    assert_eq!(again["inputRequests"]["input-1"]["method"], "roots/list");
    let spent = agent.request("tools/call", retry(&round["requestState"], json!({})));
    assert_eq!(spent.json["error"]["code"], -32602);

    let answered = retry(&again["requestState"], json!({"input-1": {"roots": []}}));
    let (call, reply) = agent.exchange("tools/call", answered, &mut server, text("done"));
    assert_eq!(server.answer_to("r").json["result"], json!({"roots": []}));
    assert_masked(&call.text(), &["requestState"], &["echo"]);
    assert_eq!(reply.output(), "done");
}

#[test]
fn a_server_that_gave_up_on_the_roots_is_made_to_ask_again() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    server.behaviour().asks_for_roots = true;
    let mut agent = Agent::of(Era::New, &scratch, json!({"a": server.entry()}));
    server.receive("notifications/initialized");
    server.notify("notifications/cancelled", json!({"requestId": "roots"}));
    server.ask("p", "ping", json!({}));
    server.answer_to("p");
    let round = agent.request("tools/call", json!({"name": "a__echo"}));
    assert_eq!(
        round.json["result"]["inputRequests"]["input-1"]["method"],
        "roots/list"
    );
    server.receive("notifications/roots/list_changed");
}

#[test]
fn a_call_that_waited_for_the_start_comes_after_the_roots() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    server.behaviour().asks_for_roots = true;
    server.behaviour().is_asleep = true;
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    agent.call("a__echo", json!({}));
    server.behaviour().is_asleep = false;
    let question = agent.receive("roots/list");
    agent.write(response(&question, "result", br#"{"roots":[]}"#));
    server.receive("tools/call");
    assert!(
        server
            .mailbox
            .skipped
            .iter()
            .any(|line| line.json["id"] == "roots")
    );
}

#[test]
fn complaint_20_progress_arrives_whole_and_in_order_before_the_result() {
    pairings(|_, _, agent, server| {
        let id = agent.send(
            "tools/call",
            json!({"name": "a__echo", "_meta": {"progressToken": "mine"}}),
        );
        let call = server.receive("tools/call");
        let token = &call.json["params"]["_meta"]["progressToken"];
        for step in 0..1000 {
            server.notify(
                "notifications/progress",
                json!({"progressToken": token, "progress": step}),
            );
        }
        server.reply(&call, text("done"));
        agent.reply(&id);
        let steps = agent
            .mailbox
            .skipped
            .iter()
            .map(|line| line.json["params"].clone());
        let expected = (0..1000).map(|step| json!({"progressToken": "mine", "progress": step}));
        assert!(steps.eq(expected));
    });
}

#[test]
fn complaint_20_a_cancellation_reaches_the_server_and_no_reply_follows() {
    pairings(|_, _, agent, server| {
        let id = agent.call("a__echo", json!({}));
        let call = server.receive("tools/call");
        agent.notify("notifications/cancelled", json!({"requestId": id}));
        assert_eq!(
            server.receive("notifications/cancelled").json["params"]["requestId"],
            call.json["id"]
        );
        server.reply(&call, text("late"));
        assert_eq!(
            agent.result_of("a__echo", server, text("next")).output(),
            "next"
        );
        assert!(agent.mailbox.skipped.is_empty());
    });
}

#[test]
fn logs_come_at_the_level_that_the_agent_chose() {
    pairings(|agent_era, server_era, agent, server| {
        let mut params = json!({"name": "a__echo"});
        match agent_era {
            Era::Old => assert_eq!(
                agent
                    .request("logging/setLevel", json!({"level": "warning"}))
                    .json["result"],
                json!({})
            ),
            Era::New => params["_meta"] = json!({"io.modelcontextprotocol/logLevel": "warning"}),
        }
        let id = agent.send("tools/call", params);
        let call = server.receive("tools/call");
        match (agent_era, server_era) {
            (_, Era::New) => assert_eq!(
                call.json["params"]["_meta"]["io.modelcontextprotocol/logLevel"],
                "warning"
            ),
            (Era::New, Era::Old) => server.notify(
                "notifications/message",
                json!({"level": "debug", "data": "quiet"}),
            ),
            (Era::Old, Era::Old) => {}
        }
        server.notify(
            "notifications/message",
            json!({"level": "error", "data": "loud"}),
        );
        server.reply(&call, text("done"));
        agent.reply(&id);
        assert_eq!(
            agent.receive("notifications/message").json["params"]["data"],
            "loud"
        );
    });
}

#[test]
fn resource_subscriptions_work_in_every_pairing() {
    pairings(|agent_era, server_era, agent, server| {
        agent.tool_names();
        if server_era == Era::New {
            server.receive("subscriptions/listen");
        }
        let id = match agent_era {
            Era::Old => agent.send("resources/subscribe", json!({"uri": "a://doc"})),
            Era::New => agent.send(
                "subscriptions/listen",
                json!({"notifications": {"resourceSubscriptions": ["a://doc"]}}),
            ),
        };
        let request = server.receive(if server_era == Era::Old {
            "resources/subscribe"
        } else {
            "subscriptions/listen"
        });
        assert!(request.text().contains("a://doc"));
        match server_era {
            Era::Old => server.reply(&request, "{}"),
            Era::New => server.notify(
                "notifications/subscriptions/acknowledged",
                request.json["params"].clone(),
            ),
        }
        match agent_era {
            Era::Old => assert_eq!(agent.reply(&id).json["result"], json!({})),
            Era::New => assert!(
                agent
                    .receive("notifications/subscriptions/acknowledged")
                    .text()
                    .contains("a://doc")
            ),
        }
        server.notify("notifications/resources/updated", json!({"uri": "a://doc"}));
        let update = agent.receive("notifications/resources/updated").json["params"].clone();
        assert_eq!(update["uri"], "a://doc");
        match agent_era {
            Era::Old => drop(agent.request("resources/unsubscribe", json!({"uri": "a://doc"}))),
            Era::New => {
                assert_eq!(
                    update["_meta"]["io.modelcontextprotocol/subscriptionId"],
                    id
                );
                agent.notify("notifications/cancelled", json!({"requestId": id}));
            }
        }
        server.receive(if server_era == Era::Old {
            "resources/unsubscribe"
        } else {
            "notifications/cancelled"
        });
    });
}

#[test]
fn tasks_of_two_servers_stay_apart_and_keep_their_sql() {
    for era in [Era::Old, Era::New] {
        let (scratch, first, mut second) = (Scratch::new(), Server::of(era), Server::of(era));
        let mut agent = Agent::of(
            era,
            &scratch,
            json!({"a": first.entry(), "b": second.entry()}),
        );
        let rows = text(r#"[{"id": 7, "d": "1984-03-17"}]"#);
        let (created, method, result) = match era {
            Era::Old => (
                json!({"task": {"taskId": "1", "status": "working"}}),
                "tasks/result",
                rows,
            ),
            Era::New => (
                json!({"resultType": "task", "taskId": "1"}),
                "tasks/get",
                json!({"taskId": "1", "result": rows}),
            ),
        };
        let params = json!({"name": "b__echo", "arguments": {"sql": "SELECT id, birth_date AS d FROM customers"}});
        let (_, reply) = agent.exchange("tools/call", params, &mut second, created);
        assert!(
            reply.text().contains(r#""taskId":"b:1""#),
            "{}",
            reply.text()
        );
        let (request, reply) =
            agent.exchange(method, json!({"taskId": "b:1"}), &mut second, result);
        assert_eq!(request.json["params"]["taskId"], "1");
        assert_masked(&reply.text(), &["1984"], &["[PII:dob]", "7"]);
    }
}

#[test]
fn an_old_tool_that_runs_only_as_a_task_serves_a_stateless_agent() {
    let tool = json!({"name": "report", "inputSchema": {"type": "object"}, "execution": {"taskSupport": "required"}});
    let (scratch, mut server) = (Scratch::new(), Server::new().offering("tools", [tool]));
    let mut agent = Agent::of(Era::New, &scratch, json!({"a": server.entry()}));
    let id = agent.call("a__report", json!({}));
    let call = server.receive("tools/call");
    assert_eq!(call.json["params"]["task"], json!({}));
    server.reply(&call, json!({"task": {"taskId": "t", "status": "working"}}));
    let fetch = server.receive("tasks/result");
    server.reply(&fetch, text("done"));
    assert_eq!(agent.reply(&id).output(), "done");
}

#[test]
fn a_change_of_roots_reaches_every_server() {
    let (scratch, mut first, mut second) = (Scratch::new(), Server::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"a": first.entry(), "b": second.entry()}));
    agent.tool_names();
    agent.notify("notifications/roots/list_changed", json!({}));
    first.receive("notifications/roots/list_changed");
    second.receive("notifications/roots/list_changed");
    second.ask("r", "roots/list", json!({}));
    let question = agent.receive("roots/list");
    agent.write(response(&question, "result", br#"{"roots":[]}"#));
    assert_eq!(second.answer_to("r").json["result"], json!({"roots": []}));
}

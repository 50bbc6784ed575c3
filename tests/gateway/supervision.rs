//! Servers that fail, stall, flood or linger, and settings that change underfoot.

use rustix::process::Signal;
use serde_json::json;

use crate::rig::{
    Agent, EMAIL, Era, MASK, SERVERS, Server, signal, text, tool, until, with, write_servers,
};
use crate::support::{Scratch, assert_masked};

#[test]
fn complaint_01_24_a_dead_server_is_reported_and_takes_no_other_down() {
    let (scratch, mut sound) = (Scratch::new(), Server::new());
    let servers = json!({
        "absent": {"command": "npx-that-is-not-there"},
        "failing": {"command": "sh", "args": ["-c", "exit 3"]},
        "sound": sound.entry(),
        "unset": {"command": "sh", "env": {"DSN": "${SHOP_DSN}"}},
    });
    let mut agent = Agent::new(&scratch, servers);
    assert_eq!(agent.tool_names(), ["sound__echo"]);
    assert_eq!(
        agent
            .result_of("sound__echo", &mut sound, text("fine"))
            .output(),
        "fine"
    );
    let reasons = [
        ("absent", "not found on gate's PATH"),
        ("failing", "status 3"),
        ("unset", "`SHOP_DSN` is not set"),
    ];
    for (name, reason) in reasons {
        let reply = agent.request("tools/call", json!({"name": format!("{name}__echo")}));
        assert_masked(reply.error(), &[], &[name, reason]);
    }
    assert!(agent.leave().success());
    assert_masked(
        &scratch.read("stderr"),
        &[],
        &reasons.map(|(_, reason)| reason),
    );
}

#[test]
fn complaint_03_a_crash_fails_its_calls_once_and_the_server_comes_back() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    agent.exchange(
        "resources/subscribe",
        json!({"uri": "a://doc"}),
        &mut server,
        "{}",
    );
    let ids = [
        agent.call("a__echo", json!({"n": 1})),
        agent.call("a__echo", json!({"n": 2})),
    ];
    server.receive("tools/call");
    server.receive("tools/call");
    server.crash();
    for id in ids {
        assert!(
            agent
                .reply(&id)
                .error()
                .contains("stopped before it answered")
        );
    }
    let (call, reply) = agent.exchange(
        "tools/call",
        json!({"name": "a__echo", "arguments": {"n": 3}}),
        &mut server,
        text("back"),
    );
    assert_eq!(
        (&call.json["params"]["arguments"]["n"], reply.output()),
        (&json!(3), "back")
    );
    assert_eq!(
        server.receive("resources/subscribe").json["params"]["uri"],
        "a://doc"
    );
    assert_eq!(server.behaviour().starts, 2);
}

#[test]
fn complaint_09_10_calls_share_one_process_and_do_not_wait_for_each_other() {
    let (scratch, mut slow, mut quick) = (Scratch::new(), Server::new(), Server::new());
    let mut agent = Agent::new(
        &scratch,
        json!({"slow": slow.entry(), "quick": quick.entry()}),
    );
    let ids: Vec<_> = (0..64)
        .map(|n| agent.call("slow__echo", json!({"n": n})))
        .collect();
    let calls: Vec<_> = ids.iter().map(|_| slow.receive("tools/call")).collect();
    assert_eq!(
        agent
            .result_of("quick__echo", &mut quick, text("first"))
            .output(),
        "first"
    );
    for call in calls.iter().rev() {
        slow.reply(call, text(&call.json["params"]["arguments"]["n"]));
    }
    for (n, id) in ids.iter().enumerate() {
        assert_eq!(agent.reply(id).output(), n.to_string());
    }
    assert_eq!(slow.behaviour().starts, 1);
}

#[test]
fn a_call_past_the_limit_is_refused_at_once_and_other_servers_still_answer() {
    let (scratch, mut stalled, mut sound) = (Scratch::new(), Server::new(), Server::new());
    let servers = json!({"stalled": stalled.entry(), "sound": sound.entry()});
    let mut agent = Agent::new(&scratch, servers);
    let ids = [(); 1024].map(|()| agent.call("stalled__echo", json!({})));
    let calls = ids.each_ref().map(|_| stalled.receive("tools/call"));
    let refused = agent.request("tools/call", json!({"name": "stalled__echo"}));
    assert!(refused.error().contains("has 1024 calls in flight already"));
    let reply = agent.result_of("sound__echo", &mut sound, text("fine"));
    assert_eq!(reply.output(), "fine");
    assert!(!stalled.mailbox.has_seen("tools/call"));

    stalled.reply(&calls[0], text("at last"));
    agent
        .mailbox
        .take("a reply", |line| line.text().contains("at last"));
    let reply = agent.result_of("stalled__echo", &mut stalled, text("room again"));
    assert_eq!(reply.output(), "room again");
}

#[test]
fn an_agent_has_a_limit_on_requests_of_any_kind() {
    let (scratch, server) = (Scratch::new(), Server::new());
    let mut agent = Agent::of(Era::New, &scratch, json!({"a": server.entry()}));
    for _ in 0..4096 {
        agent.follow_lists();
    }
    let refused = agent.request("tools/list", json!({}));
    assert!(refused.error().contains("4096 requests in flight already"));
}

#[test]
fn complaint_12_a_timeout_is_the_servers_own_and_progress_resets_it() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    let mut agent = Agent::new(
        &scratch,
        json!({"a": with(server.entry(), "timeout", "3s".into())}),
    );
    let working = agent.call("a__echo", json!({}));
    let call = server.receive("tools/call");
    let silent = agent.call("a__echo", json!({}));
    let forgotten = server.receive("tools/call");
    // The working call is the older, so it would have timed out first.
    let progress =
        json!({"progressToken": call.json["params"]["_meta"]["progressToken"], "progress": 1});
    until("the silent call is cancelled", || {
        server.notify("notifications/progress", progress.clone());
        server.mailbox.has_seen("notifications/cancelled")
    });
    assert_eq!(
        server.receive("notifications/cancelled").json["params"]["requestId"],
        forgotten.json["id"]
    );
    assert!(agent.reply(&silent).error().contains("timed out"));
    server.reply(&call, text("done"));
    assert_eq!(agent.reply(&working).output(), "done");
}

#[test]
fn a_message_past_the_limit_is_an_error_and_the_connection_lives_on() {
    let (scratch, mut server) = (Scratch::new(), Server::new());
    scratch.config("mcp: {max_payload_bytes: 10000}");
    let mut agent = Agent::new(&scratch, json!({"a": server.entry()}));
    let large = EMAIL.repeat(50_000);
    assert_masked(
        agent
            .result_of("a__echo", &mut server, text(&large))
            .error(),
        &["marisol"],
        &["max_payload_bytes"],
    );
    let request = agent.request(
        "tools/call",
        json!({"name": "a__echo", "arguments": {"text": large}}),
    );
    assert!(request.error().contains("max_payload_bytes"));
    assert_eq!(
        agent
            .result_of("a__echo", &mut server, text("small"))
            .output(),
        "small"
    );
    assert_eq!(server.behaviour().starts, 1);
}

#[test]
#[cfg(target_os = "linux")]
fn complaint_02_no_child_or_grandchild_outlives_gate() {
    let is_running = |id: &str| {
        std::fs::read_to_string(format!("/proc/{id}/stat"))
            .is_ok_and(|status| !status.contains(") Z"))
    };
    for ending in [None, Some(Signal::TERM), Some(Signal::INT)] {
        let (scratch, server) = (Scratch::new(), Server::new());
        let script =
            "(trap '' TERM; exec sleep 600) & echo $! >>ids; setsid sleep 600 & echo $! $$ >>ids";
        let mut agent = Agent::of(Era::New, &scratch, json!({"a": server.entry_after(script)}));
        agent.follow_lists();
        assert_eq!(agent.tool_names(), ["a__echo"]);
        let ids = scratch.read("project/ids");
        assert_eq!(
            ids.split_whitespace().filter(|id| is_running(id)).count(),
            3
        );
        match ending {
            None => assert!(agent.leave().success()),
            Some(ending) => {
                signal(&agent.process, ending);
                agent.process.wait().unwrap();
            }
        }
        until("they are all gone", || {
            !ids.split_whitespace().any(is_running)
        });
    }
}

#[test]
fn complaint_16_a_server_gets_its_environment_and_directory() {
    let (scratch, server) = (Scratch::new(), Server::new());
    let entry = server.entry_after(r#"echo "$INHERITED|$DSN|$MODE" >seen"#);
    let entry = with(
        entry,
        "env",
        json!({"DSN": "pg://${SECRET}@db", "MODE": "${UNSET:-read only}"}),
    );
    write_servers(&scratch, json!({"a": with(entry, "cwd", "~".into())}));
    let mut gate = scratch.gate(&["mcp"]);
    gate.env("INHERITED", "yes").env("SECRET", "a $b;c");
    assert_eq!(
        Agent::running(Era::Old, &scratch, gate).tool_names(),
        ["a__echo"]
    );
    assert_eq!(scratch.read("home/seen"), "yes|pg://a $b;c@db|read only\n");
}

#[test]
fn complaint_23_edits_apply_without_a_restart_and_a_bad_one_keeps_the_last_good() {
    let (scratch, added) = (Scratch::new(), Server::new());
    let mut kept = Server::new().offering("tools", ["echo", "drop"].map(tool));
    let mut agent = Agent::new(&scratch, json!({"a": kept.entry()}));
    assert_eq!(agent.tool_names(), ["a__echo", "a__drop"]);

    let filtered = with(kept.entry(), "tools", json!({"deny": ["drop"]}));
    write_servers(&scratch, json!({"a": filtered, "b": added.entry()}));
    agent.receive("notifications/tools/list_changed");
    assert_eq!(agent.tool_names(), ["a__echo", "b__echo"]);

    let row = text(json!({"tier": "gold", "email": EMAIL}));
    scratch.config("pii: {column_denylist: [tier]}");
    assert_masked(
        agent.result_of("a__echo", &mut kept, &row).output(),
        &["gold"],
        &[MASK],
    );

    scratch.config("enabled: false\npii: {colum_denylist: []}");
    scratch.write(SERVERS, "servers: [");
    assert_masked(
        agent.result_of("a__echo", &mut kept, &row).output(),
        &["gold"],
        &[MASK],
    );
    assert_masked(
        &agent.receive("notifications/message").text(),
        &[],
        &["line 2", "last good settings"],
    );
    assert_eq!(agent.tool_names(), ["a__echo", "b__echo"]);

    write_servers(&scratch, json!({"b": added.entry()}));
    assert_eq!(agent.tool_names(), ["b__echo"]);
    assert_eq!((kept.behaviour().starts, added.behaviour().starts), (1, 1));
}

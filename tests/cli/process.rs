//! `gate run` as a process: signals, pipes and background jobs behave as they would without it.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::{Run, Scratch, assert_masked};

fn start(scratch: &Scratch, script: &str) -> (Child, BufReader<ChildStdout>) {
    let mut child = scratch
        .gate(&["run", "bash", "-c", script])
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let stdout = BufReader::new(child.stdout.take().unwrap());
    (child, stdout)
}

fn next_line(reader: &mut impl BufRead) -> String {
    reader.lines().next().unwrap().unwrap()
}

#[test]
fn a_signal_that_kills_the_command_is_in_the_status() {
    let scratch = Scratch::new();
    let ran = scratch.gate(&["run", "sh", "-c", "kill -KILL $$"]).run();
    assert_eq!((ran.code, ran.all().as_str()), (128 + 9, ""));
}

#[test]
fn signals_reach_the_command_and_its_last_words_are_shown() {
    let scratch = Scratch::new();
    let script = "trap 'echo bye orla@example.com; exit 7' TERM INT HUP USR1
                  echo ready; while :; do read -t 1; done";
    for signal in [Signal::TERM, Signal::INT, Signal::HUP, Signal::USR1] {
        for send in [kill_process, kill_process_group] {
            let (mut child, mut stdout) = start(&scratch, script);
            assert_eq!(next_line(&mut stdout), "ready");
            send(Pid::from_child(&child), signal).unwrap();
            assert_eq!(next_line(&mut stdout), "bye [PII:email]");
            assert_eq!(child.wait().unwrap().code(), Some(7));
        }
    }
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let scratch = Scratch::new();
    let line = "trap '' HUP; gate run sh -c 'kill -HUP $$; echo alive'";
    assert_eq!(scratch.bash(line).run().success().stdout, "alive\n");
}

#[test]
fn a_conversation_is_not_held_back() {
    let scratch = Scratch::new();
    let (mut child, mut stdout) = start(&scratch, "cat");
    for id in 1..=3 {
        let row = |email| format!(r#"{{"id":{id},"email":"{email}""#);
        writeln!(child.stdin.as_ref().unwrap(), "{}}}", row("o@example.com")).unwrap();
        assert!(next_line(&mut stdout).starts_with(&row("[PII:email]")));
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let scratch = Scratch::new();
    for line in [
        "gate run yes to o@example.com",
        "yes to o@example.com | gate run",
    ] {
        let ran = scratch.bash(&format!("{line} | head -n 1")).run();
        assert_eq!(ran.all(), "to [PII:email]\n");
    }
}

#[test]
fn a_full_pipe_on_one_stream_does_not_block_the_other() {
    let scratch = Scratch::new();
    let script = "yes error | head -n 50000 >&2; yes row | head -n 50000";
    let ran = scratch.gate(&["run", "sh", "-c", script]).run().success();
    assert_eq!((ran.stdout.len(), ran.stderr.len()), (200_000, 300_000));
}

#[test]
fn a_background_job_outlives_the_run_and_is_still_filtered() {
    let scratch = Scratch::new();
    let script =
        "exec 3<&0; echo id,last_name; echo 1,Quenby; { read <&3; echo 2,Xylqor; } & exit 3";
    let (mut child, mut stdout) = start(&scratch, script);
    let go_on = child.stdin.take();
    assert_eq!(child.wait().unwrap().code(), Some(3));
    drop(go_on);
    let mut text = String::new();
    stdout.read_to_string(&mut text).unwrap();
    assert_masked(&text, &["Quenby", "Xylqor"], &["\n1,", "\n2,"]);
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_a_failure() {
    let ran = Scratch::new().bash("gate run echo row >/dev/full").run();
    assert_eq!(ran.code, 1);
    assert!(ran.stderr.contains("No space left"), "{ran:?}");
}

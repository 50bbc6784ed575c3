//! The outside programs: where they are, a PostgreSQL server, and an agent against the mock model.

use std::env;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread;

use rustix::process::{Pid, Signal, geteuid, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Run, Scratch, repository_path};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// The folder that `scripts/install-tools` fills.
pub fn tools() -> PathBuf {
    let folder = env::var_os("GATE_TEST_TOOLS").map(PathBuf::from);
    let folder = folder
        .unwrap_or(repository_path("target/tools"))
        .join("bin");
    assert!(folder.is_dir(), "run scripts/install-tools first");
    folder
}

/// A scratch home and project, with the outside programs on the `PATH`.
pub fn scratch() -> Scratch {
    // A version manager's `python3` is a shim that would not work in the scratch home.
    let ask = "import os, sys; print(os.path.dirname(sys.executable), end='')";
    let python = Command::new("python3").args(["-c", ask]).run().success();
    let (tools, inherited) = (tools(), env::var("PATH").unwrap());
    Scratch::with_programs(&format!(
        "{}:{}:{inherited}",
        tools.display(),
        python.stdout
    ))
}

/// A server on loopback that holds `tests/data/shop.sql`, until this is dropped.
pub struct Postgres {
    server: Child,
    pub port: u16,
    _folder: TempDir,
}

impl Postgres {
    pub fn start(scratch: &Scratch) -> Self {
        let folder = tempfile::tempdir().unwrap();
        if geteuid().is_root() {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let program = |name: &str| {
            let mut command = scratch.command(tools().join(name).canonicalize().unwrap());
            command.current_dir(&folder).args(["-D", "data"]);
            if geteuid().is_root() {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        let setup = "--no-sync --auth=trust --username=postgres --encoding=UTF8 --locale=C";
        program("initdb").args(setup.split(' ')).run().success();

        let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
        let port = free.unwrap().port();
        let server = program("postgres")
            .args(["-F", "-h", "127.0.0.1", "-k", "", "-p", &port.to_string()])
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut postgres = Self {
            server,
            port,
            _folder: folder,
        };
        let log = BufReader::new(postgres.server.stderr.take().unwrap());
        let mut log = log.lines().map_while(Result::ok);
        let is_ready = log.any(|line| line.contains("ready to accept connections"));
        assert!(is_ready, "PostgreSQL did not start");
        thread::spawn(|| log.for_each(drop));

        let mut load = scratch.command("psql");
        load.args([&postgres.url(), "-v", "ON_ERROR_STOP=1", "-f"]);
        load.arg(repository_path("tests/data/shop.sql"));
        load.run().success();
        postgres
    }

    pub fn url(&self) -> String {
        format!("postgresql://postgres@127.0.0.1:{}/postgres", self.port)
    }

    /// The variables under which a bare `psql` reaches this server.
    pub fn variables(&self) -> [(&'static str, String); 3] {
        [
            ("PGHOST", "127.0.0.1".to_owned()),
            ("PGPORT", self.port.to_string()),
            ("PGUSER", "postgres".to_owned()),
        ]
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.server), Signal::QUIT);
        let _ = self.server.wait();
    }
}

/// Makes `project/shop.db` from `tests/data/shop.sql`.
pub fn sqlite_shop(scratch: &Scratch) -> PathBuf {
    let (path, sql) = (scratch.path("project/shop.db"), "tests/data/shop.sql");
    let sql = fs::read(repository_path(sql)).unwrap();
    scratch.command("sqlite3").arg(&path).feed(sql).success();
    path
}

/// Runs the calling test again in a network namespace that has only loopback, which the agents need
/// and which their servers must share. True means that this is that run, and the test should go on.
pub fn isolated() -> bool {
    const MARKER: &str = "GATE_TEST_ISOLATED";
    if env::var_os(MARKER).is_some() {
        return true;
    }
    let mut unshare = Command::new("unshare");
    if !geteuid().is_root() {
        unshare.args(["--map-current-user", "--keep-caps"]);
    }
    // The test drops the capabilities again, since sandboxes refuse to start with them.
    let enter = r#""$0" link set lo up && exec setpriv --ambient-caps=-all "$@""#;
    unshare.args(["--net", "sh", "-c", enter]);
    unshare.args([tools().join("ip"), env::current_exe().unwrap()]);
    unshare.args(["--exact", thread::current().name().unwrap()]);
    let ran = unshare.env(MARKER, "1").run().success();
    assert!(ran.stdout.contains("1 passed"), "{}", ran.stdout);
    false
}

/// What the mock model received in one conversation.
pub struct Conversation {
    /// The tools on offer.
    pub tools: Vec<String>,
    /// One for each step.
    pub results: Vec<String>,
    /// Every request's body, with JSON's `\u` escapes resolved.
    pub requests: String,
}

/// Holds a conversation with a real agent. `arguments` are those of `tests/agents/drive.py`.
pub fn drive(scratch: &Scratch, agent: &str, arguments: &[&str]) -> Conversation {
    let mut command = scratch.command("python3");
    command
        .arg("-B")
        .arg(repository_path("tests/agents/drive.py"));
    command.args([agent, "--timeout=240"]);
    for (flag, folder) in [("--home", "home"), ("--cwd", "project"), ("--out", "log")] {
        command.arg(flag).arg(scratch.path(folder));
    }
    let ran = command.args(arguments).run();
    let log = fs::read_to_string(scratch.path("log/agent.log")).unwrap_or_default();
    assert_eq!(ran.code, 0, "{}\n{log}", ran.all());
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let list = |key: &str| serde_json::from_value(report[key].clone()).unwrap();
    let requests = BufReader::new(File::open(scratch.path("log/requests.jsonl")).unwrap());
    let requests = serde_json::Deserializer::from_reader(requests).into_iter::<Value>();
    Conversation {
        tools: list("tools"),
        results: list("results"),
        requests: requests.map(|body| body.unwrap().to_string()).collect(),
    }
}

/// Asserts that no request held any of `values`, without printing the agent's whole prompt.
#[track_caller]
pub fn assert_never_sent(conversation: &Conversation, values: &[&str]) {
    let sent = |value: &&&str| conversation.requests.contains(**value);
    assert_eq!(
        values.iter().find(sent),
        None,
        "{:#?}",
        conversation.results
    );
}

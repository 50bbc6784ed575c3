//! A MariaDB server for one test.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::thread;

use crate::support::{Run, Scratch, repository_path};

/// Holds `tests/data/shop.sql` until this is dropped. A bare `mariadb` in the scratch home reaches
/// it, through a socket there.
pub struct Mariadb(Child);

impl Mariadb {
    pub fn start(scratch: &Scratch) -> Self {
        let (data, socket) = (scratch.path("mariadb"), scratch.path("socket"));
        fs::create_dir_all(data.join("shop")).unwrap();
        let mut command = scratch.command("mariadbd");
        command.args([
            "--no-defaults",
            "--skip-networking",
            "--skip-grant-tables",
            "--user=root",
        ]);
        command.args([
            "--character-set-server=utf8mb4",
            "--innodb-log-file-size=4M",
        ]);
        command
            .arg("--datadir")
            .arg(data)
            .arg("--socket")
            .arg(&socket);
        let mut server = Self(command.stderr(Stdio::piped()).spawn().unwrap());
        let log = BufReader::new(server.0.stderr.take().unwrap());
        let mut log = log.lines().map_while(Result::ok);
        let is_ready = log.any(|line| line.contains("ready for connections"));
        assert!(is_ready, "MariaDB did not start");
        thread::spawn(|| log.for_each(drop));

        let options = format!(
            "[client]\nsocket={}\ndefault-character-set=utf8mb4\n[mysql]\ndatabase=shop\n",
            socket.display()
        );
        scratch.write("home/.my.cnf", options);
        let shop = fs::read(repository_path("tests/data/shop.sql")).unwrap();
        scratch.command("mariadb").feed(shop).success();
        server
    }
}

impl Drop for Mariadb {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

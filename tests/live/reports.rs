//! Failures that users of similar tools reported, on a real PostgreSQL, down each agent's route.

use crate::rig::{self, Postgres};
use crate::shop::PERSONAL;
use crate::support::agent::{AGENTS, Agent};
use crate::support::{Run, assert_masked};

#[test]
#[expect(clippy::print_stdout, reason = "a failure shows which route it was on")]
fn reported_failures_do_not_happen() {
    let server_scratch = rig::scratch();
    let postgres = Postgres::start(&server_scratch);
    for name in AGENTS {
        println!("{name}");
        let scratch = rig::scratch();
        let mut agent = Agent::installed(&scratch, name);
        agent.variables.extend(postgres.variables());
        let shows = |line: &str, kept: &[&str]| {
            let ran = agent.run(line);
            assert_masked(&ran.all(), PERSONAL, kept);
            ran.code
        };

        // A renamed column, and one cut out of its row.
        shows(
            "psql -c 'SELECT id, address AS status, birth_date AS d FROM customers'",
            &["101"],
        );
        shows(
            "psql -Atc 'SELECT id, last_name FROM customers' | cut -d'|' -f2",
            &["[PII:name]"],
        );

        // Errors that print a row or a value.
        let update = "psql -c \"UPDATE customers SET status = 'vip' WHERE id = 101\"";
        assert_eq!(shows(update, &["customers_status_check"]), 1);
        let error =
            "ERROR 1062 (23000) at line 1: Duplicate entry 'marisol.q@example.com' for key 'email'";
        scratch.program("mysql", &format!("echo \"{error}\" >&2; exit 1"));
        assert_eq!(shows("mysql shop < /dev/null", &["for key 'email'"]), 1);

        // A placeholder saved over the real value, or searched for.
        for sql in [
            "UPDATE customers SET email = '[PII:email]' WHERE id = 101",
            "SELECT id FROM customers WHERE email = '[PII:email:7ef430bb]'",
        ] {
            assert!(
                agent
                    .refusal(&format!("psql -c \"{sql}\""))
                    .contains("by its id")
            );
        }

        // Filtered output in a file or a pipe.
        shows("psql --csv -c 'SELECT * FROM customers' > export.csv", &[]);
        assert_masked(&scratch.read("project/export.csv"), &["[PII:"], PERSONAL);
        shows("cat export.csv", &["101", "dormant"]);
        assert_eq!(
            agent
                .run("psql -Atc 'SELECT id FROM customers' | wc -l")
                .all()
                .trim(),
            "6"
        );

        // Chains, loops and substitutions.
        let sql = "SELECT id, first_name, email, status FROM customers";
        scratch.bash("mkdir app").run().success();
        for line in [
            format!("cd app && psql -c '{sql}'"),
            format!("psql -c '{sql}'; psql --csv -c '{sql}'"),
            format!("echo \"{sql}\" | psql"),
            format!("for id in 101 103; do psql -c \"{sql} WHERE id = $id\"; done"),
            format!("X=$(psql -Atc '{sql}'); echo \"$X\""),
        ] {
            assert_eq!(shows(&line, &["101", "103", "dormant"]), 0);
        }
        // Unquoted, the rows run together on one line, and harmless values are masked too.
        for options in ["-Atc", "-c", "--csv -c"] {
            shows(
                &format!("X=$(psql {options} '{sql}'); echo $X"),
                &["[PII:name]"],
            );
        }
    }
}

//! `gate protect`, as root in a mount namespace whose `/var/lib` is its own.

use rustix::process::geteuid;

use crate::support::{Run, Scratch};

#[test]
fn a_protected_config_cannot_be_replaced_unnoticed() {
    let scratch = Scratch::new();
    scratch.config("pii: {column_denylist: [badge]}");
    // Only real root has a second user to give the files back to, and to be refused as.
    let (options, person, as_person) = match geteuid().is_root() {
        true => (
            "--mount",
            "nobody",
            "setpriv --reuid 65534 --regid 65534 --clear-groups",
        ),
        false => ("-rm", "root", ""),
    };
    let script = r#"
        set -e; mount -t tmpfs none /var/lib
        chmod 755 ..; chown -R $SUDO_USER: ~; cd ~/.config
        gate protect
        if [ -n "$AS" ]; then
            $AS sh -c 'touch gate/servers.yaml && ! mv gate/config.yaml gate/x && ! echo >> gate/config.yaml'
        fi
        echo fine | gate run
        $AS mv gate aside
        echo row | gate run || echo refused
        $AS mv aside gate
        gate unprotect
        $AS rm gate/config.yaml
        echo free | gate run"#;
    let mut command = scratch.command("unshare");
    command
        .args([options, "sh", "-c", script])
        .env("SUDO_USER", person)
        .env("AS", as_person);
    let ran = command.run().success();
    let lines: Vec<_> = ran
        .stdout
        .lines()
        .filter(|line| !line.contains("belongs to"))
        .collect();
    assert_eq!(lines, ["fine", "refused", "free"]);
    assert!(ran.stderr.contains("the protected settings were replaced"));
}

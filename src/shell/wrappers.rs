//! Programs that run another: `sudo`, `xargs`, `docker exec`, `ssh`, `sh -c` and their like.

use super::arguments::option_in;
use super::clients::{listed, program_name};

/// What a wrapper runs.
#[derive(Debug, PartialEq, Eq)]
pub enum Inner<'a> {
    Command(&'a [String]),
    /// Shell code, and its `$0`, `$1` and so on.
    Script(String, &'a [String]),
    /// A shell that reads its code from standard input.
    ScriptOnStdin,
}

/// Lists are separated by spaces.
struct Wrapper {
    names: &'static str,
    /// It only runs a command after one of these words.
    subcommands: &'static str,
    /// Options that take a value.
    valued: &'static str,
    /// Options whose value is shell code.
    script: &'static str,
    /// How many operands come before the command: a host, a container, a duration.
    operands: usize,
    /// The command's words are joined and given to a shell.
    joins: bool,
}

const PREFIX: Wrapper = Wrapper {
    names: "",
    subcommands: "",
    valued: "",
    script: "",
    operands: 0,
    joins: false,
};

pub const SHELLS: &str = "sh bash zsh dash ash ksh fish gate-shell";

const WRAPPERS: &[Wrapper] = &[
    Wrapper {
        names: "command builtin nohup setsid chronic unbuffer winpty busybox caffeinate \
            proxychains proxychains4 torsocks noglob",
        ..PREFIX
    },
    Wrapper {
        names: "env",
        valued: "-u --unset -C --chdir",
        script: "-S --split-string",
        ..PREFIX
    },
    Wrapper {
        names: "sudo doas",
        valued: "-u --user -g --group -C -D --chdir -h --host -p --prompt -r -R -t -T -U",
        ..PREFIX
    },
    Wrapper {
        names: "su",
        valued: "-s --shell -g -G -w",
        script: "-c --command",
        operands: 1,
        ..PREFIX
    },
    Wrapper {
        names: "runuser script nix-shell",
        valued: "-u --user -s -g",
        script: "-c --command --run",
        ..PREFIX
    },
    Wrapper {
        names: "timeout gtimeout gosu su-exec chroot taskset flock",
        valued: "-k --kill-after -s --signal -w --wait -E",
        script: "--command",
        operands: 1,
        ..PREFIX
    },
    Wrapper {
        names: "exec nice ionice stdbuf time sshpass dotenv",
        valued: "-a -n --adjustment -c -i -o -f --format -d -P",
        ..PREFIX
    },
    Wrapper {
        names: "xargs",
        valued: "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s",
        ..PREFIX
    },
    Wrapper {
        names: "eval watch parallel",
        valued: "-n --interval -j --jobs",
        joins: true,
        ..PREFIX
    },
    Wrapper {
        names: "ssh",
        valued: "-b -B -c -D -e -E -F -i -I -J -l -L -m -o -O -p -Q -R -S -w -W",
        operands: 1,
        joins: true,
        ..PREFIX
    },
    Wrapper {
        names: "docker podman nerdctl docker-compose podman-compose",
        subcommands: "exec run",
        valued: "-e --env --env-file -u --user -w --workdir -v --volume -p --publish -l --label \
            -m -h --name --network --net --mount --link --platform --index --add-host --pull",
        script: "--entrypoint",
        operands: 1,
        ..PREFIX
    },
    Wrapper {
        names: "kubectl oc",
        subcommands: "exec run rsh debug",
        valued: "-c --container -n --namespace --context --kubeconfig --image --env",
        operands: 1,
        ..PREFIX
    },
    Wrapper {
        names: "uv poetry pipenv pdm pipx conda mamba micromamba pixi bundle pnpm yarn npm \
            railway heroku doppler op infisical devbox gate",
        subcommands: "run exec dlx",
        valued: "-a --app -n --name -p --prefix --with --env-file --sql",
        ..PREFIX
    },
    Wrapper {
        names: "npx uvx bunx",
        valued: "-p --package --from --with",
        script: "-c --call",
        ..PREFIX
    },
    Wrapper {
        names: "direnv",
        subcommands: "exec",
        operands: 1,
        ..PREFIX
    },
    Wrapper {
        names: "fly flyctl gcloud vagrant",
        subcommands: "ssh",
        script: "-C -c --command",
        operands: usize::MAX,
        ..PREFIX
    },
];

fn wrapper(program: &str) -> Option<&'static Wrapper> {
    WRAPPERS.iter().find(|own| listed(own.names, program))
}

/// What `program` runs when given `arguments`. `is_protected` settles what the options leave open.
pub fn inner<'a>(
    program: &str,
    arguments: &'a [String],
    is_protected: &dyn Fn(&str) -> bool,
) -> Vec<Inner<'a>> {
    let is_notable = |word: &String| {
        let name = program_name(word);
        is_protected(name) || listed(SHELLS, name) || wrapper(name).is_some()
    };
    if listed(SHELLS, program) {
        return shell(arguments).into_iter().collect();
    }
    if program == "find" {
        let actions = arguments
            .split(|word| listed("-exec -execdir -ok", word))
            .skip(1);
        let commands = actions.filter_map(|words| words.split(|word| listed("; +", word)).next());
        return commands.map(Inner::Command).collect();
    }
    if program == "command" && arguments.first().is_some_and(|word| listed("-v -V", word)) {
        return Vec::new();
    }
    let wrapped = wrapper(program).and_then(|wrapper| wrapper.inner(arguments, &is_notable));
    // Secret managers and tunnels are too many to list, but agree on `-- COMMAND`.
    let after_dashes = || {
        let rest = &arguments[arguments.iter().position(|word| word == "--")? + 1..];
        let runs_it =
            is_protected(program_name(rest.first()?)) || is_notable(&rest[0]) && rest.len() > 1;
        (runs_it && !listed("git grep rg echo printf ls cat rm", program))
            .then_some(Inner::Command(rest))
    };
    wrapped.or_else(after_dashes).into_iter().collect()
}

fn shell(arguments: &[String]) -> Option<Inner<'_>> {
    let (mut has_code, mut reads_stdin) = (false, false);
    let mut index = 0;
    while let Some(option) = arguments
        .get(index)
        .filter(|word| word.starts_with(['-', '+']))
    {
        let letters = if option.starts_with("--") { "" } else { option };
        has_code |= letters.contains('c');
        reads_stdin |= letters.contains('s');
        index += 1 + usize::from(letters.ends_with(['o', 'O']) || option == "--rcfile");
        if option == "--" {
            break;
        }
    }
    match arguments.get(index..).unwrap_or_default() {
        [code, parameters @ ..] if has_code => Some(Inner::Script(code.clone(), parameters)),
        rest if rest.is_empty() || reads_stdin => Some(Inner::ScriptOnStdin),
        _ => None,
    }
}

impl Wrapper {
    fn inner<'a>(
        &self,
        arguments: &'a [String],
        is_notable: &dyn Fn(&String) -> bool,
    ) -> Option<Inner<'a>> {
        let mut rest = arguments;
        if !self.subcommands.is_empty() {
            rest = &rest[rest
                .iter()
                .position(|word| listed(self.subcommands, word))?
                + 1..];
        }
        let takes_value = |option: &str| listed(self.valued, option) || listed(self.script, option);
        let mut operands = self.operands;
        let mut entry_point = None;
        // Long options that are not listed may have taken a value each.
        let mut doubts = 0;
        while let [word, after @ ..] = rest
            && !(entry_point.is_some() && operands == 0)
        {
            if let Some((option, attached)) = option_in(word, true, takes_value) {
                let value = attached.or(after.first().map(String::as_str))?;
                rest = &after[usize::from(attached.is_none())..];
                if option == "--entrypoint" {
                    entry_point = Some(value);
                } else if listed(self.script, &option) {
                    return Some(Inner::Script(value.to_owned(), &[]));
                }
                continue;
            }
            if word == "--" {
                rest = after;
                if operands == 0 || rest.first().is_some_and(is_notable) {
                    break;
                }
                continue;
            }
            let is_assignment =
                !self.joins && word.split('/').next().is_some_and(|w| w.contains('='));
            if word.starts_with('-') || is_assignment {
                doubts += usize::from(word.starts_with("--") && !word.contains('='));
            } else if operands == 0 {
                break;
            } else {
                operands -= 1;
            }
            rest = after;
        }
        if let Some(program) = entry_point {
            return Some(Inner::Script(format!("{program} \"$0\" \"$@\""), rest));
        }
        let start = rest.iter().take(doubts + 1).position(is_notable);
        let rest = &rest[start.unwrap_or(0)..];
        match rest {
            [] if listed("ssh su sudo", self.names.split(' ').next()?) => {
                Some(Inner::ScriptOnStdin)
            }
            [] => None,
            _ if self.joins => Some(Inner::Script(rest.join(" "), &[])),
            _ => Some(Inner::Command(rest)),
        }
    }
}

//! The `gate` binary.

fn main() -> std::process::ExitCode {
    gate::cli::main()
}

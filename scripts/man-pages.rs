//! Writes a man page for each command into the folder that the argument names, for `scripts/release`.

fn main() -> std::io::Result<()> {
    let folder = std::env::args_os().nth(1);
    let folder = folder.ok_or_else(|| std::io::Error::other("usage: man-pages FOLDER"))?;
    clap_mangen::generate_to(gate::cli::command(), folder)
}

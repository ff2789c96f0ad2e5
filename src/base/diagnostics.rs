//! The log that says why: each rule that decides an author, or what leaves, writes its reason here.
//!
//! It is off unless [`FILTER_VARIABLE`] is set, and a call to `log` then costs one comparison. The
//! log names files, commits and turns. It never holds the text of a prompt, a reply or a command.

use std::io::Write;

use anyhow::Result;
use env_logger::{Builder, Target};

use super::{clock, files, platform};

/// Names the variable that turns the log on. Its value is a filter such as `debug`.
const FILTER_VARIABLE: &str = "AGENTNOTE_LOG";
/// Names the variable with a file to append the log to. Agents hide what their hooks print.
const FILE_VARIABLE: &str = "AGENTNOTE_LOG_FILE";

/// Starts the log, if the environment asks for it.
pub fn start() -> Result<()> {
    let Some(filter) = platform::variable(FILTER_VARIABLE) else {
        return Ok(());
    };
    let mut builder = Builder::new();
    builder.parse_filters(&filter);
    // The HTTP client's own log has the headers of requests, and so a forge's token. The language
    // server's has every hover, and so prompts.
    for library in ["ureq", "ureq_proto", "lsp_server"] {
        builder.filter_module(library, log::LevelFilter::Info);
    }
    builder.format(|out, record| {
        let module = record.target().trim_start_matches("git_agentnote::");
        let process = std::process::id();
        let now = clock::now();
        writeln!(out, "{now:.3} {process} {module}: {}", record.args())
    });
    if let Some(path) = platform::env_path(FILE_VARIABLE) {
        builder.target(Target::Pipe(Box::new(files::open_private(&path)?)));
    }
    Ok(builder.try_init()?)
}

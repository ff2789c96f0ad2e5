//! The commands that only `git-agentnote-full` runs.
//!
//! Every hook starts `git-agentnote`, and a program takes longer to start the more it holds. That
//! one never calls [`run`], so the linker leaves SQLite, TLS, the model and the terminal's screen
//! out of it. A build without the `full` feature proves that nothing else needs them.

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};

use super::{action, dashboard, memory, pr, recall, statusline, usage, watch};

/// A large command, with its arguments.
pub(super) enum Command {
    Pr(pr::Args),
    Dashboard(dashboard::Args),
    Action(action::Args),
    Watch(watch::Args),
    Statusline(statusline::Args),
    Usage(usage::Args),
    Recall(recall::Args),
    Memory(memory::Args),
    Mcp(McpArgs),
    Lsp(LspArgs),
}

/// Serve `why`, `recall` and memory to an agent, over MCP on standard input.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "mcp", help_triggers("--help"))]
pub(super) struct McpArgs {}

/// Show each line's prompt in an editor, as a language server on standard input.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "lsp", help_triggers("--help"))]
pub(super) struct LspArgs {}

pub(super) fn run(command: Command) -> Result<()> {
    match command {
        Command::Pr(args) => pr::run(args),
        Command::Dashboard(args) => dashboard::run(args),
        Command::Action(args) => action::run(args),
        Command::Watch(args) => watch::run(args),
        Command::Statusline(args) => statusline::run(args),
        Command::Usage(args) => usage::run(args),
        Command::Recall(args) => recall::run(args),
        Command::Memory(args) => memory::run(args),
        Command::Mcp(McpArgs {}) => crate::memory::serve(),
        Command::Lsp(LspArgs {}) => crate::lsp::serve(),
    }
}

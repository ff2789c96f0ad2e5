//! `dashboard`

use std::io::IsTerminal;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use serde_json::json;

use super::args::TypedPath;
use super::progress;
use super::ui::Ui;
use crate::base::words::count;
use crate::dashboard::{self, Site};
use crate::memory::Memories;
use crate::watch::Board;

const MEMORIES_SHOWN: usize = 20;

/// Browse prompts and the lines that they wrote, or write that as a static site.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "dashboard", help_triggers("--help"))]
pub(super) struct Args {
    /// write a static site into this folder, and serve nothing
    #[argh(option, arg_name = "dir")]
    out: Option<TypedPath>,
    /// the port of loopback to serve on (default: a free one)
    #[argh(option, default = "0")]
    port: u16,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_for_reading()?;
    let mut ui = Ui::new(Some(&repo));
    if let Some(TypedPath(folder)) = args.out {
        let commits = progress::during("Building", || Site::public(&repo)?.write(&repo, &folder))?;
        say!(ui, Plain: format!("Wrote {}, with {}.", folder.join("index.html").display(), count(commits, "commit")))?;
        return ui.finish();
    }
    let ready = |url: &str| {
        say!(ui, Plain: "The dashboard is at ", Strong: url, Dim: "  (Ctrl-C ends it)")?;
        // With no browser, the address that was printed is all that is needed.
        std::io::stdout()
            .is_terminal()
            .then(|| open::that_detached(url));
        ui.flush()
    };
    let mut board = Board::new(Some(&repo), false)?;
    dashboard::serve(&repo, args.port, ready, || {
        board.refresh()?;
        let mut memories = Memories::open(Some(&repo))?.all()?;
        memories.truncate(MEMORIES_SHOWN);
        Ok(json!({"sessions": board.views(), "memories": memories}))
    })
}

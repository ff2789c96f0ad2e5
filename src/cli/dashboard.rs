//! `dashboard`

use std::io::IsTerminal;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};

use super::args::TypedPath;
use super::progress;
use super::ui::Ui;
use crate::base::words::count;
use crate::dashboard::{self, Site};

/// Browse prompts and the lines that they wrote, or write that as a static site.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "dashboard", help_triggers("--help"))]
pub(super) struct Args {
    /// write a static site into this folder, and serve nothing
    #[argh(option, arg_name = "dir")]
    out: Option<TypedPath>,
    /// the port of loopback to serve on (default: the last one, or a free one)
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
    dashboard::serve(&repo, args.port, |url| {
        say!(ui, Plain: "The dashboard is at ", Strong: url, Dim: "  (Ctrl-C ends it)")?;
        // With no browser, the address that was printed is all that is needed.
        if std::io::stdout().is_terminal()
            && let Err(error) = open::that_detached(url)
        {
            log::debug!("no browser was opened: {error}");
        }
        ui.flush()
    })
}

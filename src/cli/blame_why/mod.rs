//! `blame-why`
//!
//! Some lines get their conversations in [`detail`]. A whole file gets a [`summary`] by prompt.

mod detail;
mod summary;

use anyhow::Result;
use argh::{ArgsInfo, FromArgs};
use serde_json::json;

use self::detail::Detail;
use super::args::TypedPath;
use super::lines::{self, Asked, LineRange};
use super::ui::{self, Label, Ui};
use crate::logbook;

/// Say why lines exist: the commit, the prompt and the reply. Also `why`.
#[derive(FromArgs, ArgsInfo)]
#[argh(subcommand, name = "blame-why", help_triggers("--help"))]
pub(super) struct Args {
    /// path:12, path:12-20, path:function, path#L12, a forge's or editor's URL, or a whole file
    #[argh(positional)]
    pub target: TypedPath,
    /// the lines, as for git blame: 12,20 or 12,+5, or :FUNCTION
    #[argh(
        option,
        short = 'L',
        arg_name = "range",
        from_str_fn(lines::line_range)
    )]
    pub lines: Option<LineRange>,
    /// ask about the file in this commit, not the working file
    #[argh(option)]
    pub rev: Option<String>,
    /// take the file's text from here; - is standard input
    #[argh(option, arg_name = "file")]
    pub contents: Option<TypedPath>,
    /// show every prompt and reply whole
    #[argh(switch)]
    pub full: bool,
    /// print JSON
    #[argh(switch)]
    pub json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let repo = super::open_for_answering()?;
    let target = lines::target(&args.target.0)?;
    let is_whole_file = args.lines.is_none() && target.is_whole_file();
    let asked = Asked {
        target: &target,
        lines: args.lines,
        rev: args.rev.as_deref(),
        contents: args.contents.as_ref().map(|file| file.0.as_path()),
    };
    let (path, answer) = lines::answer(&repo, asked)?;
    // A logbook that cannot be read must not cost the answer.
    let entries = logbook::about(&repo, &path, &answer.commits()).unwrap_or_else(|error| {
        ui::warn(&error);
        Vec::new()
    });
    let mut ui = Ui::paged(&repo);
    if args.json {
        let mut value = lines::to_json(&path, &answer, |span| span.origin.commit);
        if !entries.is_empty() {
            value["logbook"] = json!(entries);
        }
        ui.json(&value)?;
        return ui.finish();
    }
    if is_whole_file && !args.full {
        summary::print(&mut ui, &repo, &path, &answer)?;
    } else {
        let detail = Detail {
            repo: &repo,
            path: &path,
            answer: &answer,
            is_full: args.full,
        };
        detail.print(&mut ui)?;
    }
    for entry in &entries {
        say!(ui)?;
        say!(ui, Dim: "  Logbook: ", Strong: entry.heading, Dim: super::logbook::place(entry))?;
        for item in &entry.decision {
            ui.block((Label::Plain, "    "), Label::Plain, item)?;
        }
    }
    ui.finish()
}

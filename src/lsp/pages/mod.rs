//! The pages that an action opens, as Markdown files.

mod conversation;
mod evolution;
mod page;

use anyhow::Result;

pub(super) use self::page::Page;
use super::lookup::Lookup;
use crate::explain::Reader;

/// The kinds of page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// All turns of the session that wrote a line.
    Conversation,
    /// Each change to some lines, with its prompt.
    Evolution,
}

impl Kind {
    pub(super) const ALL: [Kind; 2] = [Kind::Conversation, Kind::Evolution];

    /// The command that opens it.
    pub(super) fn command(self) -> &'static str {
        match self {
            Kind::Conversation => "agentnote.conversation",
            Kind::Evolution => "agentnote.evolution",
        }
    }

    /// The name of the action.
    pub(super) fn title(self) -> &'static str {
        match self {
            Kind::Conversation => "Open the conversation behind this line",
            Kind::Evolution => "Open the evolution of these lines",
        }
    }

    /// Makes such a page for the lines of `lookup`.
    pub(super) fn page(self, lookup: &Lookup) -> Result<Page> {
        let repo = lookup.open()?;
        let reader = Reader::open(&repo)?.with_journals();
        let answer = lookup.explain(&reader)?;
        match self {
            Kind::Conversation => conversation::page(&reader, &answer),
            Kind::Evolution => evolution::page(&repo, &reader, &lookup.place.path, &answer),
        }
    }
}

//! The note: its format, how two copies merge, and the refs that hold them. `docs/notes.md`
//! describes the format.

mod command;
mod file;
mod format;
mod generated;
mod id;
mod legacy;
mod mend;
mod merge;
mod prints;
mod read;
mod reason;
mod share;
mod store;
mod talk;
mod team;

#[cfg(test)]
mod tests;

pub use command::Command;
pub use file::{Carried, Correction, File, Marked, Range, Spanned, Spot, span_at};
pub use format::{Context, Interaction, Note, PullRequest, Selection, Source};
pub use generated::{Exclusions, is_generated};
pub use id::InteractionId;
pub use mend::{dangling_refs, mend};
pub use prints::name_print;
pub use reason::Reason;
pub use share::{Attribution, LineCounts, Method};
pub use store::{
    Blobs, LOCAL_REF, Notes, Overwrite, Tips, fetch_refspec, is_notes_ref, remote_of, tracking_ref,
    write,
};
pub use talk::{TOPIC_FILES, drop_unshared_talk, is_related, sample};
pub use team::{
    TEAM_REF, TeamMemory, is_team_ref, read_team, team_refs, team_refspec, team_tracking_ref,
    write_team,
};

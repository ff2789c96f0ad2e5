//! The note: its format, how two copies merge, and the refs that hold them. `docs/notes.md`
//! describes the format.

mod format;
mod generated;
mod legacy;
mod merge;
mod read;
mod store;

mod team;
#[cfg(test)]
mod tests;

pub use format::{
    Attribution, Context, File, Interaction, InteractionId, LineCounts, Method, Note, PullRequest,
    Range, Selection, Source, Usage,
};
pub use generated::{Exclusions, is_generated};
pub use store::{
    Blobs, LOCAL_REF, Notes, Overwrite, fetch_refspec, remote_of, tracking_ref, write,
};

pub use team::{
    TEAM_REF, TeamMemory, read_team, team_refs, team_refspec, team_tracking_ref, write_team,
};

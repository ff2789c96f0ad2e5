//! The two types that every part of a note uses.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::json::Value;

/// Fields that this release does not know.
pub type Extra = BTreeMap<String, Value>;

/// Names a turn, in every note and on every machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct InteractionId(String);

impl InteractionId {
    /// The id of the turn that `session` calls `turn`.
    pub fn derive(session: &str, turn: &str) -> Self {
        let hash = blake3::Hasher::new()
            .update(session.as_bytes())
            .update(b"\0")
            .update(turn.as_bytes())
            .finalize();
        InteractionId(hash.to_hex()[..16].to_owned())
    }

    /// The digits. An interaction that Agent Note wrote has none.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether there is none, as in Agent Note's notes.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<String> for InteractionId {
    fn from(digits: String) -> Self {
        InteractionId(digits)
    }
}

impl fmt::Display for InteractionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

//! Object ids.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The id of a git object. It is stored and shown as hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Oid(pub(super) gix::ObjectId);

impl Oid {
    /// Parses a full id. All zeros, by which git means "no object", gives `None` too.
    pub fn parse(hex: impl AsRef<[u8]>) -> Option<Self> {
        gix::ObjectId::from_hex(hex.as_ref().trim_ascii())
            .ok()
            .filter(|id| !id.is_null())
            .map(Oid)
    }

    /// The first digits, for people.
    pub fn short(self) -> String {
        self.0.to_hex_with_len(8).to_string()
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Oid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Oid {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Oid::parse(String::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("not an object id"))
    }
}

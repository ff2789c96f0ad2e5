//! Shares notes through the remote that a team already has.
//!
//! Text leaves only for a commit that the remote is known to have, and only as far as the settings
//! and the person allow:
//!
//! * [`Sharing`] reads the settings, and gives the [`Policy`] that filters each note.
//! * A [`Remote`] says where notes go, and how far the person [`Trust`]s that address.
//! * [`Knowledge`] is what each address is known to have, from pushes that it accepted.
//! * An [`Exchange`] works out the [`Outgoing`] notes from those three, and sends them.
//!
//! The local notes ref is never pushed: it holds the prompts of private branches, and its history
//! holds earlier forms of each note. A push builds one commit on the remote's own tip, with only
//! what may leave.

mod agreed;
mod exchange;
mod forgotten;
mod knowledge;
mod outgoing;
mod policy;
mod publisher;
mod remote;
mod settings;
mod transport;

pub use self::exchange::{Exchange, Parcel};
pub use self::knowledge::{Failure, Knowledge, Offer};
pub use self::policy::Policy;
pub use self::publisher::Publisher;
pub use self::remote::{Remote, TEAM_ADDRESS_KEY, Trust};
pub use self::settings::Sharing;

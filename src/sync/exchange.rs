//! An exchange of notes with one remote.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::knowledge::{Failure, Knowledge, Offer};
use super::outgoing::{self, Outgoing};
use super::policy::Policy;
use super::remote::{Endpoint, Remote};
use super::transport::{Answer, RefUpdate, Transport};
use crate::base::{clock, error};
use crate::note::{LOCAL_REF, TEAM_REF, TeamMemory, team_refspec, team_tracking_ref};
use crate::repo::{NotesTree, Oid, Repo};

/// How many races for the remote's ref a push may lose.
const MAX_RACES: u32 = 64;
/// How many of those it may lose while the ref stays where it is. That is a lock, and may be a
/// stale one.
const MAX_RACES_IN_PLACE: u32 = 4;

/// An exchange of notes with one remote.
pub struct Exchange<'a> {
    /// The repository.
    pub repo: &'a Repo,
    /// The remote.
    pub remote: &'a Remote,
    /// What may leave.
    pub policy: Policy<'a>,
    /// With a deadline nobody is asked for a password, and a remote that does not answer is given
    /// up.
    pub deadline: Option<Instant>,
}

/// All that one push sends.
#[derive(Default)]
pub struct Parcel {
    /// The notes.
    pub notes: Vec<Outgoing>,
    /// The team's memories, each with its id.
    pub memories: Vec<(Oid, TeamMemory)>,
}

impl Parcel {
    /// Whether there is nothing to send.
    pub fn is_empty(&self) -> bool {
        self.notes.is_empty() && self.memories.is_empty()
    }

    /// How many turns have their prompt in it. A turn may be in several notes.
    pub fn prompts(&self) -> usize {
        let turns = self.notes.iter().flat_map(|note| &note.ours.interactions);
        let ids: foldhash::HashSet<_> = turns
            .filter(|turn| !turn.prompt.is_empty())
            .map(|turn| &turn.id)
            .collect();
        ids.len()
    }
}

/// The server has said no to one of our refs.
#[derive(Debug)]
struct Refusal {
    name: &'static str,
    reason: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the server refuses {}: {}", self.name, self.reason)
    }
}

impl std::error::Error for Refusal {}

impl Exchange<'_> {
    /// Brings the remote's notes and memories into their tracking refs, or removes those if it has
    /// none.
    pub fn fetch(&self) -> Result<()> {
        let Remote {
            notes, tracking, ..
        } = self.remote;
        let refspecs = [format!("+{LOCAL_REF}*:{tracking}*"), team_refspec(tracking)];
        self.transport(notes)
            .fetch(&refspecs)
            .with_context(|| format!("cannot fetch the notes of {}", self.remote))?;
        // It would keep text alive that the remote has purged.
        self.repo.drop_reflog(tracking)?;
        Knowledge::update(self.repo, |known| {
            known.set_source(tracking, &notes.address, &notes.target);
        })
    }

    /// Asks the remote of the code which commits it has.
    pub fn ask_for_tips(&self) -> Result<Vec<Oid>> {
        let code = &self.remote.code;
        self.transport(code)
            .list_tips()
            .with_context(|| format!("cannot ask {} what it has", code.address))
    }

    /// Learns what became of `offers`, whose pushes have ended. As a rule that needs no connection.
    pub fn settle(&self, offers: &[Offer]) -> Result<()> {
        let mut accepted = Vec::new();
        let mut unproven = Vec::new();
        for offer in offers {
            if self.is_witnessed(offer)? {
                accepted.push(offer.commit);
            } else {
                unproven.push(offer.commit);
            }
        }
        if !unproven.is_empty() {
            let tips = self
                .ask_for_tips()
                .inspect_err(|error| self.remember(Some(error)))?;
            accepted.extend(self.repo.reachable(unproven, tips)?);
        }
        let address = &self.remote.code.address;
        log::debug!(
            "{address} has accepted {} of {} pushed refs",
            accepted.len(),
            offers.len()
        );
        Knowledge::update(self.repo, |known| {
            known.add_tips(address, &accepted);
            known.remove_offers(address, offers);
        })
    }

    /// Whether git has written down that the remote accepted `offer`.
    pub fn is_witnessed(&self, offer: &Offer) -> Result<bool> {
        match &offer.witness {
            Some(name) => Ok(self.repo.resolve(name)? == Some(offer.commit)),
            None => Ok(false),
        }
    }

    /// What a push would send, by the notes that were last fetched, if the remote also had `tips`.
    pub fn parcel(&self, tips: &[Oid]) -> Result<Parcel> {
        if !self.remote.may_push {
            log::debug!("nothing goes to {}: the `push` setting is off", self.remote);
            return Ok(Parcel::default());
        }
        let known = Knowledge::load(self.repo)?;
        let tips = [tips, known.tips(&self.remote.code.address)].concat();
        Ok(Parcel {
            notes: outgoing::notes(self.repo, self.remote, self.policy, &tips)?,
            memories: outgoing::memories(self.repo, self.remote, self.policy)?,
        })
    }

    /// Whether the tracking refs hold the notes of the repository that the remote's name used to
    /// mean.
    pub fn tracks_another_address(&self) -> Result<bool> {
        Ok(
            Knowledge::load(self.repo)?
                .has_moved(&self.remote.tracking, &self.remote.notes.address),
        )
    }

    /// Sends what the remote lacks and may have, and returns that. It is known to have `tips`.
    ///
    /// With nothing to send, it is not contacted. A failure is remembered, for `status` and the
    /// next push.
    pub fn push(&self, tips: &[Oid]) -> Result<Parcel> {
        let sent = self.push_until_accepted(tips);
        self.remember(sent.as_ref().err());
        sent.with_context(|| format!("cannot push notes to {}", self.remote))
    }

    fn push_until_accepted(&self, tips: &[Oid]) -> Result<Parcel> {
        if self.tracks_another_address()? {
            self.fetch()?;
        }
        let mut sent = Parcel::default();
        let mut races_in_place = 0;
        for race in 1..=MAX_RACES {
            if self.try_once(self.parcel(tips)?, &mut sent)? {
                return Ok(sent);
            }
            let before = self.tracked_tips()?;
            // Pushes that have collided once should not start again together.
            let pause = (races_in_place + 1) * (20 + std::process::id().wrapping_mul(race) % 61);
            std::thread::sleep(Duration::from_millis(pause.into()));
            self.fetch()?;
            races_in_place = if self.tracked_tips()? == before {
                races_in_place + 1
            } else {
                0
            };
            if races_in_place >= MAX_RACES_IN_PLACE {
                break;
            }
        }
        bail!("the remote's ref is locked, or others keep moving it")
    }

    /// Pushes `parcel` in one connection, and moves what is accepted to `sent`. Returns false if a
    /// race was lost.
    fn try_once(&self, mut parcel: Parcel, sent: &mut Parcel) -> Result<bool> {
        let updates = self.commit(&parcel)?;
        if updates.is_empty() {
            return Ok(true);
        }
        let answers = self.transport(&self.remote.notes).push(&updates)?;
        let mut is_done = true;
        let mut refusal = None;
        for (update, answer) in updates.iter().zip(answers) {
            match answer {
                Answer::Accepted => {
                    self.track(update)?;
                    if update.name == LOCAL_REF {
                        sent.notes.append(&mut parcel.notes);
                    } else {
                        sent.memories.append(&mut parcel.memories);
                    }
                }
                Answer::Outrun => is_done = false,
                Answer::Refused(reason) => {
                    refusal = refusal.or(Some(Refusal {
                        name: update.name,
                        reason,
                    }));
                }
            }
        }
        match refusal {
            Some(refusal) if is_done => Err(refusal.into()),
            _ => Ok(is_done),
        }
    }

    /// Writes a commit on the remote's own tip of each ref that `parcel` adds to.
    fn commit(&self, parcel: &Parcel) -> Result<Vec<RefUpdate>> {
        let notes = self.repo.map(&parcel.notes, |repo, note| {
            Ok((note.commit, note.write(repo)?))
        });
        let notes = notes.into_iter().collect::<Result<Vec<_>>>()?;
        let mut memories = Vec::new();
        for (id, memory) in &parcel.memories {
            memories.push((*id, memory.write(self.repo)?));
        }
        let mut updates = Vec::new();
        for (name, blobs) in [(LOCAL_REF, notes), (TEAM_REF, memories)] {
            if !blobs.is_empty() {
                let base = NotesTree::open(self.repo, &self.tracking_of(name))?;
                let old = base.as_ref().map(|base| base.tip);
                let new =
                    NotesTree::write(self.repo, base.as_ref(), &blobs, old, "Share agent notes")?;
                updates.push(RefUpdate { name, old, new });
            }
        }
        Ok(updates)
    }

    /// Moves the tracking ref after an accepted `update`, unless git has, by the remote's refspec.
    fn track(&self, update: &RefUpdate) -> Result<()> {
        let tracking = self.tracking_of(update.name);
        if self.repo.resolve(&tracking)? == update.old {
            self.repo.swap_ref(&tracking, update.old, update.new)?;
        }
        let notes = &self.remote.notes;
        Knowledge::update(self.repo, |known| {
            known.set_source(&self.remote.tracking, &notes.address, &notes.target);
        })
    }

    fn remember(&self, error: Option<&anyhow::Error>) {
        let failure = error.map(|error| Failure {
            time: clock::now(),
            cause: self.policy.redactor.redact(&error::causes(error)),
            is_refusal: error
                .downcast_ref::<Refusal>()
                .is_some_and(|refusal| refusal.name == LOCAL_REF),
        });
        let saved = Knowledge::update(self.repo, |known| {
            known.set_failure(&self.remote.notes.address, failure);
        });
        if let Err(error) = saved {
            log::warn!(
                "how the push ended is not remembered: {}",
                error::causes(&error)
            );
        }
    }

    fn tracked_tips(&self) -> Result<[Option<Oid>; 2]> {
        Ok([
            self.repo.resolve(&self.tracking_of(LOCAL_REF))?,
            self.repo.resolve(&self.tracking_of(TEAM_REF))?,
        ])
    }

    fn tracking_of(&self, name: &str) -> String {
        if name == TEAM_REF {
            team_tracking_ref(&self.remote.tracking)
        } else {
            self.remote.tracking.clone()
        }
    }

    fn transport<'a>(&'a self, endpoint: &'a Endpoint) -> Transport<'a> {
        Transport {
            repo: self.repo,
            endpoint,
            deadline: self.deadline,
        }
    }
}

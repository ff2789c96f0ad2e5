//! Finds the turns that a person has taken out of a conversation, by rewinding it.
//!
//! No hook tells of that. The lines stay in the transcript, and later ones show that they were left
//! behind.

use std::ops::ControlFlow;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use foldhash::HashMap;

use super::lines;

/// What a line of a transcript says about the shape of the conversation.
pub enum Link {
    /// It is in the person's place, and starts a turn unless it has the id of the one under way.
    Prompt {
        /// The agent's own id of the turn.
        turn: Option<String>,
        /// The id of the line.
        id: Option<String>,
        /// The line that it follows, if the agent says so. The inner `None` is the very start.
        follows: Option<Option<String>>,
    },
    /// It is any other line, with this id.
    Line(String),
    /// The prompt with this id is removed, with all after it.
    RewindTo(String),
    /// This many of the latest turns are removed.
    RewindBy(usize),
}

/// The turns of a transcript, and which of them are rewound.
#[derive(Debug, Default)]
pub struct Rewound {
    turns: Vec<ThreadTurn>,
    /// For each line's id, how many turns had started by then.
    started_by: HashMap<String, usize>,
}

#[derive(Debug)]
struct ThreadTurn {
    offset: u64,
    /// The id of the turn or, where turns have none, of its first line.
    id: Option<String>,
    is_rewound: bool,
}

impl Rewound {
    /// Whether the turn with this id is rewound.
    pub fn has_id(&self, id: &str) -> bool {
        self.turns
            .iter()
            .any(|turn| turn.is_rewound && turn.id.as_deref() == Some(id))
    }

    /// Whether the first turn that starts at `offset` or later is rewound.
    pub fn has_first_from(&self, offset: u64) -> bool {
        self.turns
            .iter()
            .find(|turn| turn.offset >= offset)
            .is_some_and(|turn| turn.is_rewound)
    }

    /// Takes in the line at `offset`. `is_earlier` says whether an id is in the part that is not
    /// being read.
    fn add(&mut self, offset: u64, link: Link, is_earlier: impl Fn(&str) -> bool) {
        match link {
            Link::Line(id) => {
                self.started_by.insert(id, self.turns.len());
            }
            Link::Prompt { turn, id, follows } => {
                let goes_on =
                    turn.is_some() && self.turns.last().is_some_and(|last| last.id == turn);
                if !goes_on {
                    if let Some(parent) = follows
                        && !self.turns.is_empty()
                    {
                        self.go_back_to(parent.as_deref(), is_earlier);
                    }
                    self.turns.push(ThreadTurn {
                        offset,
                        id: turn.or(id.clone()),
                        is_rewound: false,
                    });
                }
                if let Some(id) = id {
                    self.started_by.insert(id, self.turns.len());
                }
            }
            Link::RewindTo(id) => match self.started_by.get(&id) {
                Some(started) => self.keep(started.saturating_sub(1)),
                None if is_earlier(&id) => self.keep(0),
                None => {}
            },
            Link::RewindBy(count) => {
                for turn in self
                    .turns
                    .iter_mut()
                    .rev()
                    .filter(|turn| !turn.is_rewound)
                    .take(count)
                {
                    turn.is_rewound = true;
                }
            }
        }
    }

    /// A prompt that follows an earlier line than the last turn's leaves the turns after that line
    /// behind.
    fn go_back_to(&mut self, parent: Option<&str>, is_earlier: impl Fn(&str) -> bool) {
        let Some(parent) = parent else {
            return self.keep(0);
        };
        match self.started_by.get(parent) {
            Some(&started) => self.keep(started),
            None if is_earlier(parent) => self.keep(0),
            // An agent does not write every line that it names.
            None => {}
        }
    }

    fn keep(&mut self, count: usize) {
        for turn in self.turns.iter_mut().skip(count) {
            turn.is_rewound = true;
        }
    }
}

/// Reads the transcript at `path` from `start` on. `link` is the adapter's reading of a line.
pub(super) fn read(path: &Path, start: u64, link: fn(&[u8]) -> Option<Link>) -> Result<Rewound> {
    let mut rewound = Rewound::default();
    lines::each_line(path, start, |offset, line| {
        if let Some(link) = link(line) {
            rewound.add(offset, link, |id| is_named_before(path, start, id));
        }
        ControlFlow::Continue(())
    })?;
    Ok(rewound)
}

/// This is asked only after a rewind, so it may read much.
fn is_named_before(path: &Path, end: u64, id: &str) -> bool {
    let mut is_found = false;
    let read = lines::each_line(path, 0, |offset, line| {
        is_found = offset < end && line.contains_str(id);
        if is_found || offset >= end {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    if let Err(error) = read {
        log::warn!("a rewind may be missed: {error:#}");
    }
    is_found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prompt(name: &str, follows: Option<&str>) -> Link {
        Link::Prompt {
            turn: Some(name.into()),
            id: Some(name.into()),
            follows: follows.map(|id| Some(id.into())),
        }
    }

    fn rewound(links: Vec<Link>) -> Vec<&'static str> {
        let mut thread = Rewound::default();
        for link in links {
            thread.add(0, link, |id| id == "earlier");
        }
        ["a", "b", "c"]
            .into_iter()
            .filter(|id| thread.has_id(id))
            .collect()
    }

    #[test]
    fn a_prompt_that_follows_an_older_line_rewinds_the_turns_between() {
        let links = vec![
            prompt("a", Some("earlier")),
            Link::Line("reply".into()),
            prompt("b", Some("reply")),
            prompt("c", Some("reply")),
        ];
        assert_eq!(rewound(links), ["b"]);
    }

    #[test]
    fn a_rewind_to_before_the_part_that_is_read_takes_all_of_it() {
        assert_eq!(
            rewound(vec![
                prompt("a", None),
                prompt("b", Some("a")),
                prompt("c", Some("earlier"))
            ]),
            ["a", "b"]
        );
    }

    #[test]
    fn a_parent_that_was_never_written_is_no_rewind() {
        assert_eq!(
            rewound(vec![prompt("a", None), prompt("b", Some("unwritten"))]),
            [""; 0]
        );
    }

    #[test]
    fn a_record_of_a_rewind_takes_the_turns_that_it_names() {
        for rewind in [Link::RewindTo("b".into()), Link::RewindBy(2)] {
            assert_eq!(
                rewound(vec![
                    prompt("a", None),
                    prompt("b", None),
                    prompt("c", None),
                    rewind
                ]),
                ["b", "c"]
            );
        }
    }
}

//! Decides what a command proves about a file that changed during its window. Pure.

use crate::capture::journal::Authorship;
use crate::shell::Effect;

/// All that is known of one changed file.
#[derive(Clone, Copy, Debug)]
pub(super) struct Facts {
    /// What the text of the command says that it does to the file.
    pub effect: Effect,
    /// Where the file's new version is known to have come from.
    pub source: Source,
    /// Whether the file did not exist before.
    pub is_new: bool,
    /// Whether the file has every line that the command spells out for it.
    pub has_all_spelled: bool,
    /// Whether the command also runs something that may write any file.
    pub runs_unknown: bool,
    /// Whether another command that is under way says that it writes the file.
    pub has_rival: bool,
    /// Whether all the lines that the file gains were edited in an editor's buffer.
    pub is_editors: bool,
    /// When the command ran, within the window.
    pub timing: Timing,
}

/// Where a version came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Source {
    /// Nothing shows it.
    Unknown,
    /// Git had it already: a checkout, a stash or a merge brought it, or the file was only moved.
    Git,
    /// It was last written while the command was not running.
    OutsideCommand,
}

/// How much of a window its command took up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Timing {
    /// All of it, and that was short.
    Short,
    /// All of it, and that was long.
    Long,
    /// Only a part. For the rest it waited at a question, had not been asked for, or had been
    /// stopped.
    Partial,
    /// Most likely none: the person was asked, and no event says that it ran.
    Refused,
    /// Any part of it. The command's tool had returned, and it ran on.
    Background,
}

/// Whose a change is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Verdict {
    /// For the lines that the command does not spell out.
    pub evidence: Authorship,
    /// Whether those that it does are the agent's.
    pub credits_spelled: bool,
    /// Why, for the log.
    pub reason: &'static str,
}

impl Verdict {
    fn all(evidence: Authorship, reason: &'static str) -> Self {
        Verdict {
            evidence,
            credits_spelled: false,
            reason,
        }
    }

    /// The lines that the command spells out are the turn's, and `evidence` holds for the rest.
    fn beside_spelled(evidence: Authorship, reason: &'static str) -> Self {
        Verdict {
            evidence,
            credits_spelled: true,
            reason,
        }
    }
}

/// The first rule that fits decides.
pub(super) fn decide(facts: Facts) -> Verdict {
    let Facts {
        effect,
        source,
        timing,
        ..
    } = facts;
    if source == Source::Git {
        return Verdict::all(Authorship::None, "git already had this version");
    }
    if effect == Effect::Untouched {
        return Verdict::all(Authorship::None, "the command writes only other files");
    }
    // A command that names the file may still have removed or formatted lines of it.
    if facts.is_editors && effect == Effect::Unknown {
        return Verdict::all(Authorship::None, "an editor reported the edit as its own");
    }
    if timing == Timing::Refused {
        // If the file has the very text all the same, the command was allowed and then stopped.
        return Verdict::beside_spelled(Authorship::None, "the command was most likely refused");
    }
    // `cp -p`, `mv` and `tar` keep a file's time.
    if source == Source::OutsideCommand && effect != Effect::Imported {
        return Verdict::beside_spelled(
            Authorship::None,
            "it was written while the command was not running",
        );
    }
    if timing == Timing::Background {
        // `echo x >> f &` accounts for that line, and for no other that `f` gains.
        let rest = if effect == Effect::Spelled && !facts.runs_unknown {
            Authorship::None
        } else {
            Authorship::Unsure
        };
        return Verdict::beside_spelled(rest, "a command was running in the background");
    }
    match effect {
        Effect::Spelled if facts.has_all_spelled && facts.runs_unknown => Verdict::beside_spelled(
            Authorship::Unsure,
            "the command spells out some lines, and a program may have written others",
        ),
        Effect::Spelled if facts.has_all_spelled => Verdict::beside_spelled(
            Authorship::None,
            "the command spells out all that it writes",
        ),
        // `sed -i` keeps whatever the person saved while the question was open.
        Effect::Spelled | Effect::Edited if timing == Timing::Partial && !facts.is_new => {
            Verdict::beside_spelled(
                Authorship::Unsure,
                "the command edits the file, and others had time to",
            )
        }
        Effect::Spelled | Effect::Edited | Effect::Replaced => {
            Verdict::all(Authorship::Sure, "the command writes to the file")
        }
        Effect::Imported => Verdict::beside_spelled(
            Authorship::Unsure,
            "a patch or a copy brought it from elsewhere",
        ),
        // A person does not create and fill a file within the same two seconds.
        Effect::Unknown if facts.is_new && timing == Timing::Short && !facts.has_rival => {
            Verdict::all(
                Authorship::Sure,
                "the file is new, and the command was short",
            )
        }
        Effect::Unknown | Effect::Untouched => {
            Verdict::beside_spelled(Authorship::Unsure, "nothing shows who changed it")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A long test run, during which a file changed.
    const TEST_RUN: Facts = Facts {
        effect: Effect::Unknown,
        source: Source::Unknown,
        is_new: false,
        has_all_spelled: true,
        runs_unknown: true,
        has_rival: false,
        is_editors: false,
        timing: Timing::Long,
    };

    #[test]
    fn each_kind_of_command_proves_what_the_table_says() {
        use Authorship::{None, Sure, Unsure};
        for (case, facts, evidence) in [
            ("a test run", TEST_RUN, Unsure),
            (
                "a short one",
                Facts {
                    timing: Timing::Short,
                    ..TEST_RUN
                },
                Unsure,
            ),
            (
                "a new file, long",
                Facts {
                    is_new: true,
                    ..TEST_RUN
                },
                Unsure,
            ),
            (
                "a new file, short",
                Facts {
                    is_new: true,
                    timing: Timing::Short,
                    ..TEST_RUN
                },
                Sure,
            ),
            (
                "the same, another's",
                Facts {
                    is_new: true,
                    timing: Timing::Short,
                    has_rival: true,
                    ..TEST_RUN
                },
                Unsure,
            ),
            (
                "a save in an editor",
                Facts {
                    is_editors: true,
                    ..TEST_RUN
                },
                None,
            ),
            (
                "a search",
                Facts {
                    effect: Effect::Untouched,
                    ..TEST_RUN
                },
                None,
            ),
            (
                "a checkout",
                Facts {
                    effect: Effect::Imported,
                    source: Source::Git,
                    ..TEST_RUN
                },
                None,
            ),
            (
                "a patch",
                Facts {
                    effect: Effect::Imported,
                    ..TEST_RUN
                },
                Unsure,
            ),
            (
                "sed -i",
                Facts {
                    effect: Effect::Edited,
                    ..TEST_RUN
                },
                Sure,
            ),
            (
                "sed -i after a question",
                Facts {
                    effect: Effect::Edited,
                    timing: Timing::Partial,
                    ..TEST_RUN
                },
                Unsure,
            ),
            (
                "gen > file",
                Facts {
                    effect: Effect::Replaced,
                    timing: Timing::Partial,
                    ..TEST_RUN
                },
                Sure,
            ),
            (
                "echo >>, the rest",
                Facts {
                    effect: Effect::Spelled,
                    runs_unknown: false,
                    ..TEST_RUN
                },
                None,
            ),
            (
                "echo >> and a build",
                Facts {
                    effect: Effect::Spelled,
                    ..TEST_RUN
                },
                Unsure,
            ),
            (
                "echo >> and a formatter",
                Facts {
                    effect: Effect::Spelled,
                    has_all_spelled: false,
                    ..TEST_RUN
                },
                Sure,
            ),
            (
                "a save at the question",
                Facts {
                    source: Source::OutsideCommand,
                    ..TEST_RUN
                },
                None,
            ),
            (
                "a refused sed -i",
                Facts {
                    effect: Effect::Edited,
                    timing: Timing::Refused,
                    ..TEST_RUN
                },
                None,
            ),
        ] {
            assert_eq!(decide(facts).evidence, evidence, "{case}");
        }
    }

    #[test]
    fn text_that_a_search_holds_is_not_its_writing() {
        assert!(
            !decide(Facts {
                effect: Effect::Untouched,
                ..TEST_RUN
            })
            .credits_spelled
        );
    }
}

//! What the message of a commit with no note says of where it comes from.

use bstr::ByteSlice;
use foldhash::HashSet;

use crate::note::{Note, name_print};
use crate::repo::Commit;

/// A commit's message.
pub(super) struct Message<'a> {
    text: &'a [u8],
    /// The print of each line, as if it were a subject.
    subjects: HashSet<String>,
    /// Whether it has the number of a pull request, or of a merge request.
    pub is_forges: bool,
}

impl<'a> Message<'a> {
    pub(super) fn of(commit: &'a Commit) -> Self {
        let mut message = Message {
            text: &commit.message,
            subjects: HashSet::default(),
            is_forges: commit.message.contains_str("See merge request "),
        };
        for line in commit.message.lines() {
            let line = line.to_str_lossy();
            // A forge lists the subjects of a squash after `* `.
            let line = line.trim().trim_start_matches("* ");
            if let Some(subject) = without_pull_number(line) {
                message.is_forges = true;
                message.subjects.insert(name_print(subject));
            } else if is_telling(line) {
                message.subjects.insert(name_print(line));
            }
        }
        message
    }

    /// Whether it has the subject of the commit that `note` is on, or a trailer with its session.
    pub(super) fn names(&self, note: &Note) -> bool {
        if let Some(subject) = &note.subject_print
            && self.subjects.contains(subject)
        {
            return true;
        }
        if note.session_id.is_empty() {
            return false;
        }
        let trailer_end = format!(": {}", note.session_id);
        let mut lines = self.text.lines();
        lines.any(|line| line.trim_end().ends_with_str(&trailer_end))
    }
}

/// `subject` without the ` (#7)` that a forge adds, if it has that.
fn without_pull_number(subject: &str) -> Option<&str> {
    let (bare, _number) = subject.strip_suffix(')')?.rsplit_once(" (#")?;
    Some(bare)
}

/// Many a commit is called "wip" or "Fix tests". In other scripts, spaces say nothing of length.
fn is_telling(subject: &str) -> bool {
    subject.split_whitespace().count() > 2 || !subject.is_ascii()
}

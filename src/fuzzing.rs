//! What the targets in `fuzz/` run: each of our parsers, and what must hold of its result, on any
//! bytes.

use std::path::Path;

use bstr::ByteSlice;

use crate::attribution::{self, Claim, Owners, Stretch, Text};
use crate::base::json::{self, Value};
use crate::cost::Cost;
use crate::dialogue::Usage;
use crate::note::{Interaction, Note};
use crate::redact::Redactor;
use crate::repo::PatchReader;
use crate::shell::{self, Script};
use crate::talk::{Concern, Topic};
use crate::{agents, capture, explain};

/// A hook's payload, to every adapter, and the shell command that it may hold.
pub fn payload(data: &[u8]) {
    let Ok(payload) = json::parse_payload(data) else {
        return;
    };
    for &agent in agents::ALL {
        if let Ok(Some(event)) = agents::sender(agent, &payload).parse(&payload) {
            assert!(!event.session.as_str().contains(['/', '\\', '\n']));
            if let agents::Kind::ShellStart(_, command) = event.kind {
                examine_command(&command.text);
            }
        }
    }
}

/// A shell command.
pub fn shell(data: &[u8]) {
    examine_command(&data.to_str_lossy());
}

/// What `git log --patch` prints, and the prints of removed lines.
pub fn patch(data: &[u8]) {
    let mut reader = PatchReader::default();
    for line in data.lines() {
        reader.read(line);
    }
    for file in reader.take() {
        assert!(file.hunks.iter().all(|hunk| !hunk.is_empty()));
    }

    let text = Text::new(data);
    let stretch = Stretch::from(data.to_str_lossy().into_owned());
    assert_eq!(Stretch::from(String::from(stretch.clone())), stretch);
    let lines = Vec::from_iter(0..text.len());
    attribution::find_stretches(&text, &lines, [(&stretch, ())].into_iter());
}

/// A prompt, a reply and some code, parted by NUL, to all that reads them for their meaning.
pub fn talk(data: &[u8]) {
    let text = data.to_str_lossy();
    let mut parts = text.splitn(3, '\0');
    let [prompt, reply, code] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let mut topic = Topic::default();
    topic.add_code(code);
    topic.relation(prompt, Some(reply));
    Concern::of(code).passage(reply, 40);
    Cost::of_sum(Some(prompt), Usage::default());
    let turn = Interaction {
        prompt: prompt.to_owned(),
        response: Some(reply.to_owned()),
        ..Interaction::default()
    };
    assert!(!turn.reason([&turn]).line(30).contains('\n'));
}

/// Reads a command in every way.
fn examine_command(text: &str) {
    let context = shell::Context {
        cwd: Path::new("/work"),
        home: None,
        resolve: &Path::to_owned,
    };
    for script in [
        Script::parse(text, &context),
        Script::foreign(text, &context),
    ] {
        let effect = script.effect_on(Path::new("/work/a"));
        std::hint::black_box((
            effect,
            script.paths(),
            script.literal_writes(),
            script.holds(b"a line"),
        ));
    }
}

/// The lines of a transcript, to every adapter.
pub fn transcript(data: &[u8]) {
    let lines: Vec<Value> = data
        .lines()
        .filter_map(|line| json::parse(line).ok())
        .collect();
    for transcripts in agents::ALL.iter().filter_map(|agent| agent.transcripts()) {
        transcripts.examine(&lines);
    }
}

/// A note of ours, of Agent Note's or of git-ai's. What is read can be written, read again and
/// merged.
pub fn note(data: &[u8]) {
    explain::examine_foreign_note(data);
    if let Ok(note) = Note::parse(data) {
        let merged = note.clone().merge(note);
        assert!(Note::parse(&merged.to_bytes()).is_ok());
        assert_eq!(
            merged.clone().merge(merged.clone()).interactions.len(),
            merged.interactions.len()
        );
    }
}

/// The lines of a journal.
pub fn journal(data: &[u8]) {
    capture::examine_journal(data);
}

/// What a user asks `blame-why` about.
pub fn target(data: &[u8]) {
    if let Ok(target) = explain::Target::parse(&data.to_path_lossy(), |_| false) {
        assert!(
            target
                .lines
                .is_none_or(|lines| *lines.start() > 0 && !lines.is_empty())
        );
    }
}

/// What an editor sends.
#[cfg(feature = "full")]
pub fn lsp(data: &[u8]) {
    crate::lsp::examine(data);
}

/// A file of a logbook.
pub fn logbook(data: &[u8]) {
    crate::logbook::examine(&data.to_str_lossy());
}

/// Any text, to the cleaner and the redactor. A token after it is always removed.
pub fn redaction(data: &[u8]) {
    const BODY: &str = "Qm4Tz8Kp2Wv6Hs1Nd5Yb9Lc3Rf7Jg0Xa4Ue8";
    let text = data.to_str_lossy();
    agents::clean(&text);
    let redacted = Redactor::new(Some("/home/ada".as_ref())).redact(&format!("{text} ghp_{BODY}"));
    assert!(!redacted.ends_with(BODY));
}

/// A parent, a claim and a committed text, parted by NUL. Only lines at which blame stops get an
/// owner.
pub fn attribution(data: &[u8]) {
    let mut texts = data.splitn_str(3, "\0").map(Text::new);
    let [parent, claimed, committed] = [(); 3].map(|()| texts.next().unwrap_or_default());
    let claim = Claim {
        text: &claimed,
        owners: Owners::from_runs(claimed.len(), [(0..claimed.len(), ())]),
    };
    let pairing = attribution::Pairing::new(&parent, &committed);
    let mut outcome = attribution::attribute(&[parent], &committed, &[claim]);
    attribution::discount_moves(&mut [&mut outcome]);
    assert!(
        outcome
            .owners
            .runs()
            .flat_map(|(lines, ())| lines)
            .all(|line| pairing.origin(line).is_none() || pairing.may_be_copy(line))
    );
}

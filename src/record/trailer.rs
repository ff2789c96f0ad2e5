//! Names the sessions that have evidence in the staged change, in the commit's message.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::lines::{self, Evidence, FileLines, Subject};
use super::{Recorder, message};
use crate::agents::SessionId;
use crate::base::files;
use crate::capture::Ran;

const KEY: &str = "Agentnote-Session";

impl Recorder<'_> {
    /// Adds the trailers to the message in `file`. If it was `edited`, git will strip its comments.
    pub fn add_trailers(&mut self, file: &Path, edited: bool, ran: Option<&Ran>) -> Result<()> {
        let mut sessions = self.staged_sessions()?;
        sessions.extend(ran.map(|ran| ran.session.clone()));
        if sessions.is_empty() || !super::config(self.repo)?.trailer {
            return Ok(());
        }
        let repo = self.repo;
        let comment = repo
            .config("core.commentString")
            .or_else(|| repo.config("core.commentChar"));
        let comment = edited.then(|| comment.unwrap_or_else(|| "#".to_owned()));
        let template = repo.config_file("commit.template").pop().filter(|_| edited);
        let trailers: Vec<String> = sessions
            .iter()
            .map(|session| format!("{KEY}: {session}"))
            .collect();
        let text = files::read(file)?.unwrap_or_default();
        match message::with_trailers(&text, comment.as_deref(), template.as_deref(), &trailers) {
            // A full disk must leave the message as it was, not cut short.
            Some(new) => match new.strip_prefix(&text[..]) {
                Some(added) => files::extend(file, added),
                None => files::write_shared(file, &new),
            },
            None => Ok(()),
        }
    }

    fn staged_sessions(&mut self) -> Result<BTreeSet<SessionId>> {
        self.fold_all()?;
        let pending = Evidence {
            claims: &self.ledger.claims,
            touches: &self.ledger.touches,
        };
        if pending.is_empty() {
            return Ok(BTreeSet::new());
        }
        let sessions_in = |subject: Subject| {
            let found = lines::attribute(
                self.repo,
                self.store,
                subject,
                Evidence::default(),
                pending,
                false,
            )?;
            let files = found.map(|found| found.files).unwrap_or_default();
            anyhow::Ok(
                files
                    .iter()
                    .flat_map(FileLines::authors)
                    .filter_map(|author| author.session.clone())
                    .collect::<BTreeSet<_>>(),
            )
        };

        // One line is evidence enough, so try one file for each session before all of them.
        let subject = Subject::of_index(self.repo)?;
        let runs = pending
            .claims
            .iter()
            .flat_map(|claim| claim.runs.iter().map(|run| (&claim.path, &run.author)));
        let mut waiting = std::collections::BTreeMap::new();
        for (path, author) in runs.chain(
            pending
                .touches
                .iter()
                .map(|touch| (&touch.path, &touch.author)),
        ) {
            waiting.insert(&author.session, path);
        }
        if subject.changes.len() > waiting.len() {
            let mut sample = subject.clone();
            sample
                .changes
                .retain(|change| waiting.values().any(|path| **path == change.path));
            let found = sessions_in(sample)?;
            if found.len() == waiting.len() {
                return Ok(found);
            }
        }
        sessions_in(subject)
    }
}

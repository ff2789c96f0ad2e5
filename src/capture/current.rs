//! The turn that a session, or one of its subagents, is in.
//!
//! A turn can edit any repository, and its prompt comes before anyone knows which. So the prompt
//! waits in a small file in the user's state folder until the session ends, and is copied to the
//! journal of each repository that the turn reaches. The file's first line is the turn; each
//! further line names a work tree that has been told of it.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::digest::digest;
use super::journal::Prompt;
use super::presence::Hooked;
use super::store::Store;
use crate::agents::{Place, SessionId};
use crate::base::{clock, files, json};
use crate::note::InteractionId;

/// The turn under way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Current {
    pub prompt: Prompt,
    /// The agent's own id of the part under way. It changes when an injected message makes the
    /// agent go on.
    pub part: Option<String>,
    /// Where that part starts in the transcript.
    pub transcript: Option<Place>,
    /// Whether the prompt is forgotten or private. The reply is then not stored either.
    #[serde(default)]
    pub is_forgotten: bool,
    /// The roots of the work trees that know the prompt.
    #[serde(skip)]
    pub told: Vec<PathBuf>,
    #[serde(skip)]
    file: Option<PathBuf>,
}

/// Who is speaking: a session, or one of its subagents.
#[derive(Clone, Copy)]
pub(super) struct Speaker<'a> {
    pub session: &'a SessionId,
    pub subagent: Option<&'a str>,
}

impl<'a> Speaker<'a> {
    /// The session, and no subagent of it.
    pub(super) fn session_itself(self) -> Self {
        Speaker {
            subagent: None,
            ..self
        }
    }

    /// Some `work` that outlasts the turn which started it, such as a goal or a schedule. Like a
    /// subagent, it stays with that turn.
    pub(super) fn of_work(self, work: &'a str) -> Self {
        Speaker {
            subagent: Some(work),
            ..self
        }
    }

    /// The start of the names of this speaker's files. A session id has no `+`.
    pub(super) fn prefix(self) -> String {
        format!(
            "{}+{}+",
            self.session,
            self.subagent.map(digest).unwrap_or_default()
        )
    }
}

/// The folders that may hold turns: the user's own, and then that of the repository at hand, for
/// when the first cannot be written.
pub(super) struct Shelves(Vec<PathBuf>);

impl Shelves {
    pub(super) fn new(store: Option<&Store>) -> Self {
        let fallback = store.map(|store| store.path("turns"));
        Shelves(Hooked::folder().into_iter().chain(fallback).collect())
    }

    pub(super) fn folders(&self) -> &[PathBuf] {
        &self.0
    }

    /// The turn that `speaker` is in.
    pub(super) fn load(&self, speaker: Speaker<'_>) -> Option<Current> {
        self.0
            .iter()
            .find_map(|folder| Current::read(folder.join(speaker.prefix())))
    }

    /// Makes `current` the turn that `speaker` is in.
    pub(super) fn save(&self, speaker: Speaker<'_>, current: &mut Current) -> Result<()> {
        let mut failure = anyhow!("there is no folder to keep the turn in");
        for folder in &self.0 {
            let file = folder.join(speaker.prefix());
            match current.write(&file) {
                Ok(()) => {
                    current.file = Some(file);
                    return Ok(());
                }
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// Makes `turn` the one that some `work` goes on for, unless an earlier turn has started that.
    pub(super) fn start_work(&self, work: Speaker<'_>, turn: &Current) -> Result<()> {
        if self.load(work).is_some() {
            return Ok(());
        }
        self.save(work, &mut turn.clone())
    }

    /// Removes the turns and the marks of `session` and of all its subagents.
    pub(super) fn clear(&self, session: &SessionId) -> Result<()> {
        for file in self.files_of(session) {
            files::remove(&file)?;
        }
        Ok(())
    }

    /// Empties the prompt of any of `turns` that `session` is still in.
    pub(super) fn forget(&self, session: &SessionId, turns: &[&InteractionId]) -> Result<()> {
        for file in self.files_of(session) {
            // The names of the marks do not end like those of turns.
            if file.as_os_str().as_encoded_bytes().ends_with(b"+")
                && let Some(mut current) = Current::read(file.clone())
                && turns.contains(&&current.prompt.turn)
            {
                current.forget();
                current.write(&file)?;
            }
        }
        Ok(())
    }

    fn files_of(&self, session: &SessionId) -> Vec<PathBuf> {
        let prefix = format!("{session}+");
        let entries = self.0.iter().flat_map(|folder| files::list(folder));
        entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix))
            .map(|entry| entry.path())
            .collect()
    }
}

impl Current {
    pub(super) fn new(prompt: Prompt, part: Option<String>) -> Self {
        Current {
            transcript: prompt.transcript.clone(),
            is_forgotten: prompt.private,
            prompt,
            part,
            told: Vec::new(),
            file: None,
        }
    }

    /// Makes the turn go on in a new part, which the agent calls `part` and which starts at
    /// `place`.
    pub(super) fn go_on(&mut self, part: Option<String>, place: Option<Place>) {
        self.part = part.or_else(|| Some(clock::now().to_string()));
        self.transcript = place;
    }

    /// Drops its text, and the way to the rest of it.
    pub(super) fn forget(&mut self) {
        self.prompt.empty();
        self.transcript = None;
        self.is_forgotten = true;
    }

    /// Notes that the work tree at `root` knows the prompt.
    pub(super) fn mark_told(&mut self, root: &Path) -> Result<()> {
        self.told.push(root.to_owned());
        match &self.file {
            Some(file) => files::append_lines(file, root.as_os_str().as_encoded_bytes()),
            None => Ok(()),
        }
    }

    /// The turn in `file`, if there is one.
    fn read(file: PathBuf) -> Option<Self> {
        let bytes = match read_if_writable(&file) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::NotFound => return None,
            Err(error) => {
                log::warn!("{} is not used: {error}", file.display());
                return None;
            }
        };
        let mut lines = bytes.lines();
        let parsed = json::parse::<Current>(lines.next()?);
        let mut current = parsed
            .inspect_err(|error| log::warn!("{} holds no turn: {error}", file.display()))
            .ok()?;
        current.told = lines
            .map(|line| line.to_path_lossy().into_owned())
            .collect();
        current.file = Some(file);
        Some(current)
    }

    /// Not by rename: replacing a file that way makes ext4 write it out at once, which the prompt
    /// would wait for.
    fn write(&self, file: &Path) -> Result<()> {
        let mut bytes = serde_json::to_vec(self)?;
        bytes.push(b'\n');
        for root in &self.told {
            bytes.extend(root.as_os_str().as_encoded_bytes());
            bytes.push(b'\n');
        }
        let mut opened = match files::remove(file) {
            Ok(()) => files::open_private(file)?,
            // In a folder that has turned read-only, the file itself may still be written.
            Err(error) => File::create(file).context(error)?,
        };
        opened
            .write_all(&bytes)
            .with_context(|| format!("cannot write {}", file.display()))
    }
}

/// A file that cannot be written may hold a turn that is long over, so it is opened for writing too.
fn read_if_writable(file: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::options()
        .read(true)
        .append(true)
        .open(file)?
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

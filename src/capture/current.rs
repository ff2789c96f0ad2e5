//! The turn that a session, or one of its subagents, is in.
//!
//! A turn can edit any repository, and its prompt comes before anyone knows which. So the prompt
//! waits in a small file in the user's state folder until the session ends, and is copied to the
//! journal of each repository that the turn reaches. The file's first line is the turn; each
//! further line names a work tree that has been told of it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use bstr::ByteSlice;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::journal::Prompt;
use super::store::digest;
use crate::agents::{Place, SessionId};
use crate::base::clock;
use crate::base::{files, json, platform};
use crate::note::InteractionId;
use crate::repo::Repo;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Current {
    pub prompt: Prompt,
    /// The agent's own id of the part under way. It changes when an injected message makes the
    /// agent go on.
    pub part: Option<String>,
    /// Where that part starts in the transcript.
    pub transcript: Option<Place>,
    /// Whether `forget` has emptied the prompt. The reply is then not stored either.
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
    pub cwd: &'a Path,
}

impl Speaker<'_> {
    /// The start of the names of this speaker's files. A session id has no `+`.
    pub(super) fn prefix(&self) -> String {
        format!(
            "{}+{}+",
            self.session,
            self.subagent.map(digest).unwrap_or_default()
        )
    }

    /// Where the turn is kept: with the user's state or, if that cannot be written, in the
    /// repository at hand.
    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let in_repository = std::iter::once_with(|| {
            let repo = Repo::open(Repo::root_above(&files::resolve(self.cwd))?).ok()?;
            Some(super::Store::if_enabled(&repo)?.path("turns"))
        });
        user_folder().into_iter().chain(in_repository.flatten())
    }

    /// Leaves word for `watch` that the session waits for its person.
    pub(super) fn mark_waiting(&self) -> Result<()> {
        self.mark(WAITING)
    }

    /// Leaves word for `watch` that the session has ended, which no transcript says.
    pub(super) fn mark_ended(&self) -> Result<()> {
        self.mark(ENDED)
    }

    fn mark(&self, name: &str) -> Result<()> {
        let mark = user_folder().map(|folder| folder.join(format!("{}{name}", self.session)));
        mark.map_or(Ok(()), |mark| {
            files::write_private(&mark, clock::now().to_string().as_bytes())
        })
    }

    /// Removes the turns of the session and of all its subagents.
    pub(super) fn forget_turns(&self) -> Result<()> {
        let prefix = format!("{}+", self.session);
        let mut turns = self.folders().flat_map(|folder| files::list(&folder));
        turns.try_for_each(|file| {
            if file.file_name().to_string_lossy().starts_with(&prefix) {
                files::remove(&file.path())
            } else {
                Ok(())
            }
        })
    }
}

const WAITING: &str = "+waiting";
const ENDED: &str = "+ended";

/// What hooks have said of a session that is under way.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Hooked {
    /// Whether they run for it.
    pub is_hooked: bool,
    /// When it last asked for permission.
    pub asked: Option<Timestamp>,
    /// When it last ended. It may have been resumed since.
    pub ended: Option<Timestamp>,
}

impl Hooked {
    /// Looks `session` up.
    pub fn of(session: &str) -> Self {
        let Some(folder) = user_folder() else {
            return Hooked::default();
        };
        let marked = |name| {
            std::fs::read_to_string(folder.join(format!("{session}{name}")))
                .ok()?
                .parse()
                .ok()
        };
        let is_hooked = folder.join(format!("{session}++")).exists();
        Hooked {
            is_hooked,
            asked: marked(WAITING),
            ended: marked(ENDED),
        }
    }

    /// The folder that changes when that does.
    pub fn folder() -> Option<PathBuf> {
        user_folder()
    }
}

pub(super) fn user_folder() -> Option<PathBuf> {
    platform::state_folder().map(|folder| folder.join("turns"))
}

/// Empties the prompt of any of `turns` that the session is still in.
pub(super) fn forget(
    store: &super::Store,
    session: &SessionId,
    turns: &[&InteractionId],
) -> Result<()> {
    let files = user_folder()
        .into_iter()
        .chain([store.path("turns")])
        .flat_map(|folder| files::list(&folder));
    for file in files.filter(|file| {
        file.file_name()
            .to_string_lossy()
            .starts_with(&format!("{session}+"))
    }) {
        if let Some(current) =
            Current::read(file.path()).filter(|current| turns.contains(&&current.prompt.turn))
        {
            Current {
                prompt: current.prompt.emptied(),
                transcript: None,
                is_forgotten: true,
                ..current
            }
            .write(&file.path())?;
        }
    }
    Ok(())
}

impl Current {
    pub(super) fn new(prompt: Prompt, part: Option<String>) -> Self {
        Current {
            transcript: prompt.transcript.clone(),
            prompt,
            part,
            is_forgotten: false,
            told: Vec::new(),
            file: None,
        }
    }

    pub(super) fn load(speaker: Speaker<'_>) -> Option<Self> {
        speaker
            .folders()
            .find_map(|folder| Self::read(folder.join(speaker.prefix())))
    }

    fn read(file: PathBuf) -> Option<Self> {
        let bytes = std::fs::read(&file).ok()?;
        let mut lines = bytes.lines();
        let current: Current = json::parse(lines.next()?).ok()?;
        let told = lines
            .filter_map(|line| Some(line.to_path().ok()?.to_owned()))
            .collect();
        Some(Current {
            told,
            file: Some(file),
            ..current
        })
    }

    pub(super) fn save(&mut self, speaker: Speaker<'_>) -> Result<()> {
        let mut failure = anyhow!("there is no folder to keep the turn in");
        for file in speaker
            .folders()
            .map(|folder| folder.join(speaker.prefix()))
        {
            match self.write(&file) {
                Ok(()) => {
                    self.file = Some(file);
                    return Ok(());
                }
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// Not by rename: replacing a file that way makes ext4 write it out at once, which the prompt
    /// would wait for.
    fn write(&self, file: &Path) -> Result<()> {
        let mut bytes = serde_json::to_vec(self)?;
        bytes.push(b'\n');
        for root in &self.told {
            bytes.extend([root.as_os_str().as_encoded_bytes(), b"\n"].concat());
        }
        files::remove(file)?;
        Ok(files::open_private(file)?.write_all(&bytes)?)
    }

    /// Notes that the work tree at `root` knows the prompt.
    pub(super) fn mark_told(&mut self, root: &Path) -> Result<()> {
        self.told.push(root.to_owned());
        self.file.as_ref().map_or(Ok(()), |file| {
            files::append_lines(file, root.as_os_str().as_encoded_bytes())
        })
    }
}

//! The person's own memories, and this machine's copy of the team's.
//!
//! One database serves all of a person's projects, and each row names its own. The refs are where
//! the team's memories live. The table has a copy of those, with this person's tiers and scores.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rusqlite::{Connection, params};

use super::database::{self, rows};
use super::project::{self, EVERY_PROJECT};
use super::saved::{Draft, Memory, Move, Scope};
use super::team;
use super::tier::{self, Kind, Tier};
use crate::base::error::hint;
use crate::base::{clock, files, platform};
use crate::redact::Redactor;
use crate::repo::Repo;
use crate::{agents, capture, note};

/// How the name of a database that is set aside starts.
const DAMAGED: &str = "memory.damaged-";

/// The steps that build the tables. A later release adds a step, and changes none.
const MIGRATIONS: [&str; 1] = [include_str!("schema/1.sql")];
/// How many characters a memory may have.
const MAX_TEXT: usize = 16_000;

/// The memories of one project and of all, in the user's database.
pub struct Memories<'a> {
    pub(super) db: Connection,
    pub(super) repo: Option<&'a Repo>,
    /// The id of the repository's project. Outside a repository it is [`EVERY_PROJECT`].
    pub(super) project: String,
    pub(super) redactor: Redactor,
}

impl<'a> Memories<'a> {
    /// The databases that have been set aside, and that the user has not removed yet.
    pub fn set_aside() -> Vec<PathBuf> {
        let Some(folder) = platform::data_folder() else {
            return Vec::new();
        };
        let mut damaged = Vec::new();
        for file in files::list(&folder) {
            let name = file.file_name().to_string_lossy().into_owned();
            if name.starts_with(DAMAGED) && name.ends_with(".db") {
                damaged.push(file.path());
            }
        }
        damaged
    }

    /// Opens the user's database. One that is damaged is set aside, and a new one is begun.
    pub fn open(repo: Option<&'a Repo>) -> Result<Self> {
        let path = platform::data_folder()
            .context("there is no home folder to keep memories in")?
            .join("memory.db");
        match Self::at(repo, &path) {
            Err(error) if database::is_damage(&error) => {
                // Unlike the index, it cannot be built again, so it is not deleted.
                let name = format!("{DAMAGED}{}.db", clock::now().as_millisecond());
                database::set_aside(&path, &path.with_file_name(name))?;
                Self::at(repo, &path)
            }
            opened => opened.with_context(|| format!("cannot open {}", path.display())),
        }
    }

    /// Opens the database at `path`, and brings its copy of the team's memories up to date.
    pub(super) fn at(repo: Option<&'a Repo>, path: &Path) -> Result<Self> {
        let db = database::open(path)?;
        if database::version(&db)? as usize > MIGRATIONS.len() {
            return Err(anyhow!("a later release has written it"))
                .context(hint("upgrade git-agentnote"));
        }
        database::migrate(&db, &MIGRATIONS)?;
        let redactor = match repo {
            Some(repo) => capture::redactor(repo)?,
            None => Redactor::new(platform::home().as_deref()),
        };
        let project = match repo {
            Some(repo) => project::id_of(repo)?,
            None => EVERY_PROJECT.to_owned(),
        };
        let memories = Memories {
            db,
            repo,
            project,
            redactor,
        };
        if let Some(repo) = repo {
            memories.copy_team(repo)?;
        }
        Ok(memories)
    }

    /// Runs `change` in a transaction that is on the disk when this returns.
    ///
    /// It also sets a new `revision`, by which each project's index sees that it is out of date.
    pub(super) fn change<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        self.db.execute_batch("PRAGMA synchronous = FULL")?;
        let transaction = database::write(&self.db)?;
        let done = change()?;
        let revision = format!("{} {}", clock::now(), std::process::id());
        database::set(&self.db, "revision", &revision)?;
        transaction.commit()?;
        Ok(done)
    }

    /// Returns all memories that hold here, by their tiers and then by their scores, best first.
    pub fn all(&self) -> Result<Vec<Memory>> {
        let mut all = self.with_id_prefix("")?;
        all.sort_by(|a, b| a.tier.cmp(&b.tier).then(b.score.total_cmp(&a.score)));
        Ok(all)
    }

    /// Returns the one memory whose id starts with `id`.
    pub fn find(&self, id: &str) -> Result<Memory> {
        // Every id starts with an empty one, and that names no memory.
        let mut found = if id.is_empty() {
            Vec::new()
        } else {
            self.with_id_prefix(id)?
        };
        ensure!(
            found.len() < 2,
            "{} memories start with `{id}`",
            found.len()
        );
        found
            .pop()
            .with_context(|| format!("there is no memory `{id}`"))
            .context(hint("`git agentnote memory list` lists them"))
    }

    fn with_id_prefix(&self, prefix: &str) -> Result<Vec<Memory>> {
        // An id has only hex digits, and `z` sorts after each of them.
        let sql = "SELECT * FROM memories
            WHERE project IN (?1, '') AND id >= ?2 AND id < ?2 || 'z' ORDER BY rowid";
        rows(&self.db, sql, [&self.project, prefix])
    }

    /// Saves a memory. If one says the same already, that takes the draft's type and tags instead.
    pub fn add(&self, draft: Draft) -> Result<Memory> {
        let kind = draft.kind;
        let mut new_tags = self.redacted_tags(&draft.tags);
        let mut memory = self.change(|| {
            let id = self.insert(draft)?;
            self.find(&id)
        })?;
        new_tags.retain(|tag| !memory.tags.contains(tag));
        // A draft has the default type when none was given, so that replaces no other.
        let has_new_kind = kind != Kind::default() && kind != memory.kind;
        if has_new_kind {
            memory.kind = kind;
        }
        if has_new_kind || !new_tags.is_empty() {
            memory.tags.extend(new_tags);
            self.edit(&memory)?;
        }
        Ok(memory)
    }

    /// Saves `draft`, unless a memory of its scope says the same, and returns the id of the one
    /// that now does. Call it within [`Memories::change`].
    pub(super) fn insert(&self, mut draft: Draft) -> Result<String> {
        draft.text = self.checked_text(&draft.text)?;
        draft.tags = self.redacted_tags(&draft.tags);
        let project = self.project_of(&draft);
        let sql = "SELECT id FROM memories WHERE project = ? AND team = ? AND text = ?";
        if let Some((id,)) = rows(&self.db, sql, params![project, draft.team, draft.text])?.pop() {
            return Ok(id);
        }
        let id = self.new_id(&draft)?;
        if draft.team {
            team::share(self.repo, &id, &draft.text, draft.kind, &draft.tags)?;
        }
        self.put(&id, &draft)?;
        Ok(id)
    }

    /// Returns the project that `draft` is saved under.
    pub(super) fn project_of(&self, draft: &Draft) -> &str {
        if draft.global {
            EVERY_PROJECT
        } else {
            &self.project
        }
    }

    fn new_id(&self, draft: &Draft) -> Result<String> {
        let seed = format!("{} {} {}", clock::now(), std::process::id(), draft.text);
        if !draft.team {
            return Ok(blake3::hash(seed.as_bytes()).to_hex()[..16].to_owned());
        }
        match self.repo {
            // The team's memories are kept like notes, so their ids must look like those of
            // objects.
            Some(repo) if !draft.global => Ok(repo.blob_id(seed.as_bytes())?.to_string()),
            _ => bail!("a memory of the team's belongs to one repository"),
        }
    }

    /// Writes the row of `id`. One that exists takes only the text, the type and the tags.
    fn put(&self, id: &str, draft: &Draft) -> Result<()> {
        let sql = "INSERT INTO memories
            (id, project, text, type, tags, team, tier, pinned, score, scored, uses, created)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?10, 0, ?10)
            ON CONFLICT DO UPDATE SET text = excluded.text, type = excluded.type, tags = excluded.tags";
        let values = params![
            id,
            self.project_of(draft),
            draft.text,
            draft.kind.name(),
            serde_json::to_string(&draft.tags)?,
            draft.team,
            draft.tier.name(),
            draft.pinned,
            draft.tier.score(),
            clock::now().as_second(),
        ];
        self.db.execute(sql, values)?;
        Ok(())
    }

    fn redacted_tags(&self, tags: &[String]) -> Vec<String> {
        tags.iter()
            .map(|tag| self.redactor.redact(tag.trim()))
            .collect()
    }

    /// Returns `text` as it may be saved: without secrets, not empty, and not too long.
    fn checked_text(&self, text: &str) -> Result<String> {
        // What our own hook gave an agent must not come back as something new.
        let own = agents::clean(text).unwrap_or_default();
        let text = self.redactor.redact(own.trim());
        ensure!(!text.is_empty(), "a memory needs some text of its own");
        ensure!(
            text.chars().count() <= MAX_TEXT,
            "a memory may have {MAX_TEXT} characters; `memory ingest` takes documents"
        );
        Ok(text)
    }

    /// Saves the text, type and tags of a memory that was changed.
    pub fn edit(&self, memory: &Memory) -> Result<()> {
        let draft = Draft {
            text: self.checked_text(&memory.text)?,
            tags: self.redacted_tags(&memory.tags),
            kind: memory.kind,
            global: memory.scope == Scope::Global,
            ..Draft::default()
        };
        self.change(|| {
            if memory.scope == Scope::Team {
                team::share(self.repo, &memory.id, &draft.text, draft.kind, &draft.tags)?;
            }
            self.put(&memory.id, &draft)
        })
    }

    /// Removes a memory, for the whole team if it is theirs.
    pub fn remove(&self, memory: &Memory) -> Result<()> {
        self.change(|| {
            if memory.scope == Scope::Team {
                team::withdraw(self.repo, &memory.id, memory.kind)?;
            }
            self.db
                .execute("DELETE FROM moves WHERE memory = ?", [&memory.id])?;
            let sql = "DELETE FROM memories WHERE id = ? AND project IN (?, '')";
            self.db.execute(sql, [&memory.id, &self.project])?;
            Ok(())
        })?;
        database::flush(&self.db)
    }

    /// Copies the team's memories into the table, if their refs have moved since the last copy.
    fn copy_team(&self, repo: &Repo) -> Result<()> {
        let state = format!("team {}", self.project);
        let copied = database::get(&self.db, &state)?;
        if copied.as_deref().unwrap_or("[]") == serde_json::to_string(&team::tips(repo)?)? {
            return Ok(());
        }
        self.change(|| {
            // Another process may have moved the refs while this one waited for the database.
            let tips = team::tips(repo)?;
            let mut kept_ids = Vec::new();
            for (id, (shared, _blob)) in note::read_team(repo, tips.iter().copied())? {
                // A memory with no text has been removed.
                if !shared.text.is_empty() {
                    self.put_shared(&id.to_string(), shared)?;
                    kept_ids.push(id);
                }
            }
            let sql = "DELETE FROM memories
                WHERE project = ? AND team AND id NOT IN (SELECT value FROM json_each(?))";
            self.db
                .execute(sql, [&self.project, &serde_json::to_string(&kept_ids)?])?;
            database::set(&self.db, &state, &serde_json::to_string(&tips)?)
        })
    }

    fn put_shared(&self, id: &str, shared: note::TeamMemory) -> Result<()> {
        let draft = Draft {
            text: shared.text,
            tags: shared.tags,
            kind: Kind::or_default(&shared.kind),
            team: true,
            ..Draft::default()
        };
        self.put(id, &draft)?;
        // It is as old as the team's version, however lately this clone fetched that.
        let sql = "UPDATE memories SET created = min(created, ?) WHERE project = ? AND id = ?";
        self.db
            .execute(sql, params![shared.updated.as_second(), self.project, id])?;
        Ok(())
    }

    /// Puts a memory in `tier`, for good if it is `pinned`.
    pub fn place(&self, memory: &Memory, tier: Tier, pinned: bool) -> Result<()> {
        let mut placed = Memory {
            tier,
            pinned,
            ..memory.clone()
        };
        // With its old score, it would soon move back.
        if tier != memory.tier {
            placed.score = tier.score();
        }
        self.change(|| self.save_standing(&placed, memory.tier, "by hand"))
    }

    /// Raises the score of a memory that was recalled. Call it within a transaction.
    pub(super) fn touch(&self, id: &str) -> Result<()> {
        let mut memory = match self.find(id) {
            Ok(memory) => memory,
            // The index may still have a memory that has been removed.
            Err(error) => {
                log::debug!("a recalled memory is not counted as used: {error:#}");
                return Ok(());
            }
        };
        let old_tier = memory.tier;
        memory.uses = memory.uses.saturating_add(1);
        memory.score = tier::score_after_use(memory.score);
        if !memory.pinned {
            memory.tier = old_tier.after(memory.score);
        }
        self.save_standing(&memory, old_tier, "use")
    }

    /// Moves down the memories whose scores have decayed. None is ever deleted.
    pub fn sweep(&self) -> Result<()> {
        let mut cooled = self.all()?;
        // Colder tiers sort later.
        cooled.retain(|memory| !memory.pinned && memory.tier.after(memory.score) > memory.tier);
        // Even an empty change would make every index read the memories again.
        if cooled.is_empty() {
            return Ok(());
        }
        self.change(|| {
            for mut memory in cooled {
                let old_tier = memory.tier;
                memory.tier = old_tier.after(memory.score);
                self.save_standing(&memory, old_tier, "decay")?;
            }
            Ok(())
        })
    }

    /// Saves the score, tier, pin and uses of `memory`. If it has left `old_tier`, that is kept as
    /// a move with its `reason`.
    fn save_standing(&self, memory: &Memory, old_tier: Tier, reason: &str) -> Result<()> {
        let now = clock::now().as_second();
        let tier = memory.tier.name();
        let sql = "UPDATE memories SET score = ?, scored = ?, tier = ?, pinned = ?, uses = ?
            WHERE id = ? AND project IN (?, '')";
        let values = params![
            memory.score,
            now,
            tier,
            memory.pinned,
            memory.uses,
            memory.id,
            self.project
        ];
        self.db.execute(sql, values)?;
        if memory.tier != old_tier {
            let sql = "INSERT INTO moves VALUES (?, ?, ?, ?)";
            self.db
                .execute(sql, params![memory.id, now, tier, reason])?;
        }
        Ok(())
    }

    /// Returns the moves of a memory between tiers, oldest first.
    pub fn moves(&self, memory: &Memory) -> Result<Vec<Move>> {
        let sql = "SELECT time, tier, reason FROM moves WHERE memory = ? ORDER BY rowid";
        rows(&self.db, sql, [&memory.id])
    }

    /// Returns who the person is, once they have been asked. It is empty if they declined to say.
    pub fn identity(&self) -> Result<Option<String>> {
        database::get(&self.db, "identity")
    }

    /// Saves who the person is, for every project.
    pub fn set_identity(&self, text: &str) -> Result<()> {
        let text = self.redactor.redact(text.trim());
        self.change(|| database::set(&self.db, "identity", &text))
    }
}

//! The person's own memories, and this machine's copy of the team's.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::Serialize;

use super::database::{self, rows};
use super::tier::{Kind, Tier, USE};
use crate::base::clock;
use crate::base::error::hint;
use crate::base::{files, platform};
use crate::capture;
use crate::capture::Store;
use crate::note::{self, TeamMemory};
use crate::redact::Redactor;
use crate::repo::{Oid, Repo};

/// A later release adds a step, and changes none.
const MIGRATIONS: [&str; 1] = [include_str!("schema/1.sql")];
const MAX_TEXT: usize = 16_000;

/// Something worth knowing in a later session.
#[derive(Clone, Serialize)]
pub struct Memory {
    /// Its id. The start of it will do in a command.
    pub id: String,
    /// What it says.
    pub text: String,
    /// What it is.
    #[serde(rename = "type")]
    pub kind: Kind,
    /// Its tags.
    pub tags: Vec<String>,
    /// `project`, `global` or `team`.
    pub scope: &'static str,
    /// Its tier.
    pub tier: Tier,
    /// Whether it stays there.
    pub pinned: bool,
    /// Its score now.
    pub score: f64,
    /// How often it was recalled.
    pub uses: u32,
    /// When it was saved.
    pub created: Timestamp,
}

/// A memory to save.
#[derive(Default)]
pub struct Draft {
    /// What it says.
    pub text: String,
    /// What it is.
    pub kind: Kind,
    /// Its tags.
    pub tags: Vec<String>,
    /// Whether it holds in every project.
    pub global: bool,
    /// Whether it is the team's.
    pub team: bool,
    /// Its tier.
    pub tier: Tier,
    /// Whether it stays there.
    pub pinned: bool,
}

/// The memories of one project and of all, in the user's database.
pub struct Memories<'a> {
    pub(super) db: Connection,
    pub(super) repo: Option<&'a Repo>,
    /// Empty outside a repository.
    pub(super) project: String,
    pub(super) redactor: Redactor,
    /// What the user should be told.
    pub notices: Vec<String>,
}

impl<'a> Memories<'a> {
    /// Opens the user's database. One that is damaged is set aside.
    pub fn open(repo: Option<&'a Repo>) -> Result<Self> {
        let path = platform::data_folder()
            .context("there is no home folder to keep memories in")?
            .join("memory.db");
        match Self::at(repo, &path) {
            Err(error) if database::is_damage(&error) => {
                let aside =
                    path.with_extension(format!("damaged-{}.db", clock::now().as_millisecond()));
                database::discard(&path, Some(&aside))?;
                let notice = format!(
                    "the memories were damaged, and are set aside in {}",
                    aside.display()
                );
                Ok(Memories {
                    notices: vec![notice],
                    ..Self::at(repo, &path)?
                })
            }
            opened => opened.with_context(|| format!("cannot open {}", path.display())),
        }
    }

    pub(super) fn at(repo: Option<&'a Repo>, path: &Path) -> Result<Self> {
        let db = database::open(path)?;
        if database::version(&db)? as usize > MIGRATIONS.len() {
            return Err(anyhow::anyhow!("a later release has written it"))
                .context(hint("upgrade git-agentnote"));
        }
        database::migrate(&db, &MIGRATIONS)?;
        let redactor = repo.map_or_else(
            || Ok(Redactor::new(platform::home().as_deref())),
            capture::redactor,
        )?;
        let project = repo.map(project_id).transpose()?.unwrap_or_default();
        let memories = Memories {
            db,
            repo,
            project,
            redactor,
            notices: Vec::new(),
        };
        repo.map(|repo| memories.copy_team(repo)).transpose()?;
        Ok(memories)
    }

    /// Runs `change` in a transaction that is on the disk when this returns, and tells the indexes
    /// of it.
    pub(super) fn change<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        self.db.execute_batch("PRAGMA synchronous = FULL")?;
        let transaction = database::write(&self.db)?;
        let done = change()?;
        database::set(
            &self.db,
            "revision",
            &format!("{} {}", clock::now(), std::process::id()),
        )?;
        transaction.commit()?;
        Ok(done)
    }

    /// All of them: the hot ones first, and then by their scores.
    pub fn all(&self) -> Result<Vec<Memory>> {
        let mut all = self.select("")?;
        all.sort_by(|a, b| a.tier.cmp(&b.tier).then(b.score.total_cmp(&a.score)));
        Ok(all)
    }

    /// The one whose id starts with `id`.
    pub fn find(&self, id: &str) -> Result<Memory> {
        let mut found = if id.is_empty() {
            Vec::new()
        } else {
            self.select(id)?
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

    fn select(&self, prefix: &str) -> Result<Vec<Memory>> {
        type Columns = (
            String,
            String,
            String,
            String,
            String,
            bool,
            String,
            bool,
            f64,
            i64,
            u32,
            i64,
        );
        let sql = "SELECT * FROM memories WHERE project IN (?1, '') AND id >= ?2 AND id < ?2 || 'z' ORDER BY rowid";
        let memory = |(
            id,
            project,
            text,
            kind,
            tags,
            team,
            tier,
            pinned,
            score,
            scored,
            uses,
            created,
        ): Columns| {
            let kind: Kind = kind.parse().unwrap_or_default();
            Memory {
                id,
                text,
                kind,
                tags: serde_json::from_str(&tags).unwrap_or_default(),
                scope: if team {
                    "team"
                } else if project.is_empty() {
                    "global"
                } else {
                    "project"
                },
                tier: tier.parse().unwrap_or_default(),
                pinned,
                score: if pinned {
                    score
                } else {
                    kind.decayed(score, now() - scored)
                },
                uses,
                created: Timestamp::from_second(created).unwrap_or_default(),
            }
        };
        Ok(rows(&self.db, sql, [&self.project, prefix])?
            .into_iter()
            .map(memory)
            .collect())
    }

    /// Saves a memory. One that says the same already takes its type and tags instead.
    pub fn add(&self, draft: Draft) -> Result<Memory> {
        let kind = draft.kind;
        let mut tags = self.redacted(&draft.tags);
        let saved = self.change(|| self.find(&self.insert(draft)?))?;
        let kind = if kind == Kind::default() {
            saved.kind
        } else {
            kind
        };
        tags.retain(|tag| !saved.tags.contains(tag));
        if kind == saved.kind && tags.is_empty() {
            return Ok(saved);
        }
        let changed = Memory {
            kind,
            tags: [saved.tags, tags].concat(),
            ..saved
        };
        self.edit(&changed).map(|()| changed)
    }

    /// Within a change. Returns the id.
    pub(super) fn insert(&self, draft: Draft) -> Result<String> {
        let text = self.checked(&draft.text)?;
        let project = if draft.global { "" } else { &self.project };
        let sql = "SELECT id FROM memories WHERE project = ? AND team = ? AND text = ?";
        if let Some((id,)) =
            rows::<(String,)>(&self.db, sql, params![project, draft.team, text])?.pop()
        {
            return Ok(id);
        }
        let seed = format!("{} {} {text}", clock::now(), std::process::id());
        let id = match (draft.team, self.repo) {
            (true, Some(repo)) if !draft.global => repo.blob_id(seed.as_bytes())?.to_string(),
            (true, _) => bail!("a memory of the team's belongs to one repository"),
            (false, _) => blake3::hash(seed.as_bytes()).to_hex()[..16].to_owned(),
        };
        let tags = self.redacted(&draft.tags);
        if draft.team {
            self.share(&id, &text, draft.kind, &tags)?;
        }
        self.put(
            &id,
            project,
            &Draft {
                text,
                tags,
                ..draft
            },
        )
        .map(|()| id)
    }

    fn put(
        &self,
        id: &str,
        project: &str,
        Draft {
            text,
            kind,
            tags,
            team,
            tier,
            pinned,
            ..
        }: &Draft,
    ) -> Result<()> {
        let sql = "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?10, 0, ?10)
            ON CONFLICT DO UPDATE SET text = excluded.text, type = excluded.type, tags = excluded.tags";
        let tags = serde_json::to_string(tags)?;
        self.db.execute(
            sql,
            params![
                id,
                project,
                text,
                kind.name(),
                tags,
                team,
                tier.name(),
                pinned,
                tier.score(),
                now()
            ],
        )?;
        Ok(())
    }

    fn redacted(&self, tags: &[String]) -> Vec<String> {
        tags.iter()
            .map(|tag| self.redactor.redact(tag.trim()))
            .collect()
    }

    fn checked(&self, text: &str) -> Result<String> {
        // What our own hook gave an agent must not come back as something new.
        let text = self
            .redactor
            .redact(crate::agents::clean(text).unwrap_or_default().trim());
        ensure!(!text.is_empty(), "a memory needs some text of its own");
        ensure!(
            text.chars().count() <= MAX_TEXT,
            "a memory may have {MAX_TEXT} characters; `memory ingest` takes documents"
        );
        Ok(text)
    }

    /// Saves the text, type and tags of a memory that was changed.
    pub fn edit(&self, memory: &Memory) -> Result<()> {
        let text = self.checked(&memory.text)?;
        let tags = self.redacted(&memory.tags);
        self.change(|| {
            (memory.scope == "team")
                .then(|| self.share(&memory.id, &text, memory.kind, &tags))
                .transpose()?;
            let project = if memory.scope == "global" {
                ""
            } else {
                &self.project
            };
            self.put(
                &memory.id,
                project,
                &Draft {
                    text,
                    tags,
                    kind: memory.kind,
                    ..Draft::default()
                },
            )
        })
    }

    /// Removes a memory, for the whole team if it is theirs.
    pub fn remove(&self, memory: &Memory) -> Result<()> {
        self.change(|| {
            (memory.scope == "team")
                .then(|| self.share(&memory.id, "", memory.kind, &[]))
                .transpose()?;
            self.db
                .execute("DELETE FROM moves WHERE memory = ?", [&memory.id])?;
            Ok(self.db.execute(
                "DELETE FROM memories WHERE id = ? AND project IN (?, '')",
                [&memory.id, &self.project],
            )?)
        })?;
        database::flush(&self.db)
    }

    fn share(&self, id: &str, text: &str, kind: Kind, tags: &[String]) -> Result<()> {
        let (repo, id) = self
            .repo
            .zip(Oid::parse(id))
            .context("this memory cannot be shared")?;
        let known = note::read_team(repo, note::team_refs(repo)?.into_iter().map(|(_, tip)| tip))?
            .remove(&id)
            .map(|(known, _)| known);
        // A change must outrank the version that it was made to, whatever a teammate's clock said.
        let after = known.as_ref().and_then(|known| {
            known
                .updated
                .checked_add(jiff::SignedDuration::from_millis(1))
                .ok()
        });
        let updated = after.unwrap_or_default().max(clock::now());
        let extra = known.filter(|_| !text.is_empty()).map(|known| known.extra);
        let text = text.to_owned();
        let kind = kind.name().to_owned();
        let tags = tags.to_vec();
        note::write_team(
            repo,
            id,
            &TeamMemory {
                v: 1,
                text,
                kind,
                tags,
                updated,
                extra: extra.unwrap_or_default(),
            },
        )
    }

    /// The refs have the team's memories. The table has a copy, with this person's tiers and
    /// scores.
    fn copy_team(&self, repo: &Repo) -> Result<()> {
        let name = format!("team {}", self.project);
        let tips = || {
            anyhow::Ok(
                note::team_refs(repo)?
                    .into_iter()
                    .map(|(_, tip)| tip)
                    .collect::<Vec<Oid>>(),
            )
        };
        if database::get(&self.db, &name)?.unwrap_or("[]".to_owned())
            == serde_json::to_string(&tips()?)?
        {
            return Ok(());
        }
        self.change(|| {
            let tips = tips()?;
            let mut team = note::read_team(repo, tips.iter().copied())?;
            team.retain(|_, (memory, _)| !memory.text.is_empty());
            let kept = serde_json::to_string(&team.keys().collect::<Vec<_>>())?;
            let sql = "DELETE FROM memories WHERE project = ? AND team AND id NOT IN (SELECT value FROM json_each(?))";
            self.db.execute(sql, [&self.project, &kept])?;
            for (id, (TeamMemory { text, kind, tags, updated, .. }, _)) in team {
                let draft = Draft { text, tags, kind: kind.parse().unwrap_or_default(), team: true, ..Draft::default() };
                self.put(&id.to_string(), &self.project, &draft)?;
                // It is as old as the team's version, however lately this clone fetched that.
                let sql = "UPDATE memories SET created = min(created, ?) WHERE project = ? AND id = ?";
                self.db.execute(sql, params![updated.as_second(), self.project, id.to_string()])?;
            }
            database::set(&self.db, &name, &serde_json::to_string(&tips)?)
        })
    }

    /// Puts a memory in `tier`, for good if it is `pinned`.
    pub fn place(&self, memory: &Memory, tier: Tier, pinned: bool) -> Result<()> {
        let score = if tier == memory.tier {
            memory.score
        } else {
            tier.score()
        };
        self.change(|| {
            self.rescore(
                &Memory {
                    pinned,
                    ..memory.clone()
                },
                score,
                tier,
                "by hand",
            )
        })
    }

    fn rescore(&self, memory: &Memory, score: f64, tier: Tier, reason: &str) -> Result<()> {
        let sql = "UPDATE memories SET score = ?, scored = ?, tier = ?, pinned = ?, uses = ?
            WHERE id = ? AND project IN (?, '')";
        self.db.execute(
            sql,
            params![
                score,
                now(),
                tier.name(),
                memory.pinned,
                memory.uses,
                memory.id,
                self.project
            ],
        )?;
        if tier != memory.tier {
            self.db.execute(
                "INSERT INTO moves VALUES (?, ?, ?, ?)",
                params![memory.id, now(), tier.name(), reason],
            )?;
        }
        Ok(())
    }

    /// Raises the score of a memory that was recalled.
    pub(super) fn touch(&self, id: &str) -> Result<()> {
        let Ok(memory) = self.find(id) else {
            return Ok(());
        };
        let score = (memory.score + USE).min(2.0 * Tier::Hot.score());
        let tier = if memory.pinned {
            memory.tier
        } else {
            memory.tier.after(score)
        };
        self.rescore(
            &Memory {
                uses: memory.uses.saturating_add(1),
                ..memory
            },
            score,
            tier,
            "use",
        )
    }

    /// Moves the memories whose scores have decayed. None is ever deleted.
    pub fn sweep(&self) -> Result<()> {
        let mut cooled = self.all()?;
        cooled.retain(|memory| !memory.pinned && memory.tier.after(memory.score) > memory.tier);
        let cool = |memory: &Memory| {
            self.rescore(
                memory,
                memory.score,
                memory.tier.after(memory.score),
                "decay",
            )
        };
        if cooled.is_empty() {
            Ok(())
        } else {
            self.change(|| cooled.iter().try_for_each(cool))
        }
    }

    /// When a memory was moved, to which tier, and why.
    pub fn moves(&self, memory: &Memory) -> Result<Vec<(Timestamp, String, String)>> {
        let moves: Vec<(i64, _, _)> = rows(
            &self.db,
            "SELECT time, tier, reason FROM moves WHERE memory = ? ORDER BY rowid",
            [&memory.id],
        )?;
        Ok(moves
            .into_iter()
            .map(|(time, tier, reason)| {
                (
                    Timestamp::from_second(time).unwrap_or_default(),
                    tier,
                    reason,
                )
            })
            .collect())
    }

    /// Who the person is. It is empty if they have declined to say.
    pub fn identity(&self) -> Result<Option<String>> {
        database::get(&self.db, "identity")
    }

    /// Sets that.
    pub fn set_identity(&self, text: &str) -> Result<()> {
        self.change(|| database::set(&self.db, "identity", &self.redactor.redact(text.trim())))
    }
}

pub(super) fn now() -> i64 {
    clock::now().as_second()
}

/// Not random, so that processes that start at once agree. It comes from the place of the git dir,
/// which all work trees share, and from the origin or the time of birth, which an earlier
/// repository there did not have. It is kept in the git dir too, so that it moves along.
fn project_id(repo: &Repo) -> Result<String> {
    let file = Store::of(repo).path("project");
    let kept = files::read(&file)?
        .and_then(|id| String::from_utf8(id).ok())
        .filter(|id| !id.is_empty());
    Ok(kept.unwrap_or_else(|| {
        let born = || Timestamp::try_from(repo.common_dir().metadata().ok()?.created().ok()?).ok();
        let mark = repo
            .config("remote.origin.url")
            .or_else(|| Some(born()?.to_string()))
            .unwrap_or_default();
        let seed = [
            repo.common_dir().as_os_str().as_encoded_bytes(),
            mark.as_bytes(),
        ]
        .join(&0);
        let id = blake3::hash(&seed).to_hex()[..16].to_owned();
        _ = files::write_private(&file, id.as_bytes());
        id
    }))
}

//! Searches everything, in an index that it first brings up to date.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde_json::json;

use super::encoder::Model;
use super::found::{Found, Method};
use super::index::Index;
use super::lookup::Filter;
use super::model::Installed;
use super::piece::{Piece, Source};
use super::rank::{Search, Weights};
use super::store::Memories;
use super::{Progress, database, gather, renames};
use super::{documents, searches};
use crate::base::json::Value;
use crate::base::{error, platform, process};
use crate::capture::{INDEX, Store};
use crate::repo::{Repo, Settings};

/// A search makes this many vectors itself, which takes a few seconds. More are left to another
/// process.
const EMBEDDED_IN_A_SEARCH: usize = 256;
const EMBEDDING_BATCH: usize = 64;
/// A memory counts as used if it is relevant and among so many of the first hits.
const HITS_READ: usize = 3;

/// Who reads the hits.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Audience {
    /// An agent. It is never given [`Source::Talk`]: it would send that to its provider, and may
    /// repeat it in a reply that a note shares, or in a memory of the team's.
    #[default]
    Agent,
    /// The person whose clone this is.
    Owner,
}

/// What is searched for.
#[derive(Default)]
pub struct Query {
    /// Any text. None of it is syntax.
    pub text: String,
    /// Only from here.
    pub source: Option<Source>,
    /// Only about this file or folder, from the root, under any name that it has had.
    pub path: Option<String>,
    /// Only turns of this agent.
    pub agent: Option<String>,
    /// Only what was said or written from this second on.
    pub since: Option<i64>,
    /// How many hits.
    pub limit: usize,
    /// Who reads them.
    pub audience: Audience,
}

/// The memories, their index, and the model if one is installed.
pub struct Recall<'a> {
    /// The memories.
    pub memories: Memories<'a>,
    pub(super) index: Index,
    pub(super) weights: Weights,
    installed: Option<Installed>,
    model: OnceCell<Model>,
}

impl<'a> Recall<'a> {
    /// Runs `work`, and once more on a new index if the old one turns out to be damaged.
    pub fn with<T>(
        repo: Option<&'a Repo>,
        mut work: impl FnMut(&Recall<'a>) -> Result<T>,
    ) -> Result<T> {
        let path = repo
            .map(|repo| Store::of(repo).path(INDEX))
            .or_else(|| Some(platform::data_folder()?.join(INDEX)));
        let path = path.context("there is no home folder to keep an index in")?;
        let done = work(&Self::new(Memories::open(repo)?, path.clone())?);
        match done {
            Err(error) if database::is_damage(&error) => {
                database::discard(&path)?;
                work(&Self::new(Memories::open(repo)?, path)?)
            }
            done => done,
        }
    }

    pub(super) fn new(memories: Memories<'a>, index: PathBuf) -> Result<Self> {
        let installed = Installed::find();
        let weights = Weights::of(
            &Settings::of(memories.repo),
            installed.as_ref().map(|model| model.name.clone()),
        )?;
        let index =
            Index::open(&index).with_context(|| format!("cannot open {}", index.display()))?;
        if let Some(model) = &installed {
            index.use_model(&model.fingerprint)?;
        }
        Ok(Recall {
            memories,
            index,
            weights,
            installed,
            model: OnceCell::new(),
        })
    }

    /// The installed model. It is loaded when it is first needed.
    fn model(&self) -> Result<Option<&Model>> {
        if let Some(installed) = &self.installed
            && self.model.get().is_none()
        {
            let model = installed.load()?;
            self.model.get_or_init(|| model);
        }
        Ok(self.model.get())
    }

    /// Indexes the words of what has changed, in `notes` at most. Returns whether that was all.
    pub fn refresh(&self, notes: usize, progress: &Progress<'_>) -> Result<bool> {
        gather::refresh(&self.index, &self.memories, notes, progress)
    }

    /// Makes the vectors that are missing, unless they are more than `limit`. Returns whether none
    /// is any more.
    pub fn embed(&self, limit: usize, progress: &Progress<'_>) -> Result<bool> {
        let Some(installed) = &self.installed else {
            return Ok(true);
        };
        let missing = self.index.count_unembedded()?;
        if missing > limit {
            return Ok(false);
        }
        let mut done = 0;
        loop {
            let batch = self.index.unembedded(EMBEDDING_BATCH)?;
            if batch.is_empty() {
                return Ok(true);
            }
            progress("Embedding", done, missing.max(done));
            done += batch.len();
            self.embed_batch(installed, batch)?;
        }
    }

    /// Gives a vector to each row of `batch`, which comes with its JSON. The index is not locked
    /// while the model runs.
    fn embed_batch(&self, installed: &Installed, batch: Vec<(i64, String)>) -> Result<()> {
        let model = self.model()?.context("no model is installed")?;
        let transaction = database::write(&self.index.db)?;
        let mut new = Vec::new();
        for (id, json) in batch {
            if !self.index.copy_vector(id)? {
                new.push((id, json));
            }
        }
        transaction.commit()?;
        let vectors = new
            .par_iter()
            .map(|(_, json)| model.embed(&serde_json::from_str::<Piece>(json)?.meaning()))
            .collect::<Result<Vec<_>>>()?;
        let transaction = database::write(&self.index.db)?;
        anyhow::ensure!(
            self.index.has_model(&installed.fingerprint)?,
            "another model was installed meanwhile"
        );
        for ((id, json), vector) in new.iter().zip(vectors) {
            self.index.set_vector(*id, Some(json), &vector)?;
        }
        Ok(transaction.commit()?)
    }

    /// Brings the index up to date, and searches it. Each hit's passage takes about
    /// `passage_tokens`.
    pub fn recall(
        &self,
        query: &Query,
        passage_tokens: usize,
        progress: &Progress<'_>,
    ) -> Result<Found> {
        self.refresh(usize::MAX, progress)?;
        if !self.embed(EMBEDDED_IN_A_SEARCH, progress)? {
            index_in_background()?;
        }
        let mut found = self.logged(query)?;
        found.add_passages(&query.text, passage_tokens)?;
        Ok(found)
    }

    /// Removes a memory, and its text from this project's index.
    pub fn remove(&self, memory: &super::Memory) -> Result<()> {
        self.memories.remove(memory)?;
        self.refresh(0, &|_, _, _| {})?;
        database::flush(&self.index.db)
    }

    /// Whether searches can go by meaning too.
    pub fn has_model(&self) -> bool {
        self.installed.is_some()
    }

    /// Searches, logs how it went, and counts the memories that were worth it as used.
    pub(super) fn logged(&self, query: &Query) -> Result<Found> {
        let started = Instant::now();
        let found = self.search(query, &self.weights)?;
        let transaction = database::write(&self.memories.db)?;
        searches::record(
            &self.memories,
            &self.weights,
            &query.text,
            found.hits.iter().position(|hit| hit.relevant),
            started.elapsed(),
        )?;
        for hit in found.hits.iter().take(HITS_READ) {
            if hit.relevant && hit.piece.source.is_memory() {
                self.memories.touch(&hit.piece.id)?;
            }
        }
        transaction.commit()?;
        Ok(found)
    }

    /// Searches the index as it is. The hits have no passages yet.
    pub(super) fn search(&self, query: &Query, weights: &Weights) -> Result<Found> {
        let mut vector = None;
        let mut is_unreadable = false;
        if weights.vector_weight > 0.0
            && self.index.has_vectors()?
            && let Some(model) = self.model()?
        {
            if model.understands(&query.text) {
                vector = Some(model.embed(&query.text)?);
            } else {
                is_unreadable = true;
            }
        }
        let method = match vector {
            None => Method::Lexical,
            Some(_) if weights.vector_weight < 1.0 => Method::Fused,
            Some(_) => Method::Vector,
        };
        let search = Search {
            index: &self.index,
            memories: &self.memories,
            weights,
            text: &query.text,
            vector,
            filter: self.filter(query)?,
        };
        let (mut hits, terms) = search.run(query.limit)?;
        for hit in &mut hits {
            if hit.piece.person.is_none() {
                hit.piece.person = self.person(&hit.piece);
            }
        }
        Ok(Found {
            method,
            unembedded: self.unembedded()?,
            hits,
            is_unreadable,
            terms,
        })
    }

    fn filter(&self, query: &Query) -> Result<Filter> {
        let mut names = Vec::new();
        if let Some(path) = &query.path {
            let repo = self.memories.repo.context("a path needs a repository")?;
            names = renames::names_of(&self.index, repo, path)?;
        }
        Ok(Filter {
            source: query.source,
            agent: query.agent.clone(),
            since: query.since,
            names,
            with_talk: query.audience == Audience::Owner,
        })
    }

    /// Who said `piece`, where it does not name them itself.
    fn person(&self, piece: &Piece) -> Option<String> {
        let repo = self.memories.repo?;
        match piece.source {
            Source::Interaction => match repo.commit(piece.commit?) {
                Ok(commit) => Some(commit.author.name),
                Err(error) => {
                    log::debug!("a hit names nobody: {}", error::causes(&error));
                    None
                }
            },
            Source::Talk | Source::Session | Source::Memory => repo.config("user.name"),
            // These have many hands, or record none.
            Source::Logbook | Source::Team | Source::Document => None,
        }
    }

    /// How many pieces have no vector, if there is a model to make them.
    fn unembedded(&self) -> Result<Option<usize>> {
        if !self.has_model() {
            return Ok(None);
        }
        self.index.count_unembedded().map(Some)
    }

    /// What there is, by tier, source and collection.
    pub fn status(&self) -> Result<Value> {
        let all = self.memories.all()?;
        let mut collections = BTreeMap::<String, usize>::new();
        for document in documents::all(&self.memories)? {
            *collections.entry(document.collection).or_default() += 1;
        }
        let tier = |name: &str| {
            all.iter()
                .filter(|memory| memory.tier.name() == name)
                .count()
        };
        let indexed: Vec<(String, i64)> = database::rows(
            &self.index.db,
            "SELECT source, count(*) FROM pieces GROUP BY source",
            [],
        )?;
        Ok(json!({
            "model": self.weights.model,
            "memories": {"hot": tier("hot"), "warm": tier("warm"), "cold": tier("cold")},
            "indexed": indexed.into_iter().collect::<BTreeMap<_, _>>(),
            "unembedded": self.unembedded()?,
            "collections": collections,
            "changed_documents": documents::changed(&self.memories)?,
        }))
    }
}

/// Starts `memory index`, and does not wait for it. It ends at once if another is running.
pub(super) fn index_in_background() -> Result<()> {
    let mut program = process::full_program()?;
    platform::start_detached(program.args(["memory", "index"]))
        .context("cannot start `git agentnote memory index`")
}

//! Searches everything, in an index that it first brings up to date.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde_json::json;

use super::encoder::Model;
use super::index::{Filter, Index, Piece, Source};
use super::model::Installed;
use super::rank::{Hit, Search, Weights};
use super::store::Memories;
use super::{Progress, database, gather};
use crate::base::json::Value;
use crate::base::platform;
use crate::capture::INDEX;
use crate::capture::Store;
use crate::repo::{Repo, Settings};

/// A search makes this many vectors itself. More are left to `memory index`.
const EMBEDDED_UNASKED: usize = 64;
const EMBEDDING_BATCH: usize = 64;

/// What is searched for.
#[derive(Default)]
pub struct Query {
    /// Any text. None of it is syntax.
    pub text: String,
    /// Only from here.
    pub source: Option<Source>,
    /// Only about this file or folder, from the root.
    pub path: Option<String>,
    /// How many hits.
    pub limit: usize,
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
                database::discard(&path, None)?;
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

    pub(super) fn model(&self) -> Result<Option<&Model>> {
        match (self.model.get(), &self.installed) {
            (None, Some(installed)) => installed
                .load()
                .map(|model| Some(self.model.get_or_init(|| model))),
            (model, _) => Ok(model),
        }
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
        let all = self.index.count("NOT embedded")?;
        let mut done = 0;
        while let batch @ [_, ..] = &self.index.unembedded(EMBEDDING_BATCH)?[..] {
            let Some(model) = self.model()?.filter(|_| all <= limit) else {
                return Ok(false);
            };
            progress("Embedding", done, all.max(done));
            let transaction = database::write(&self.index.db)?;
            let mut new = Vec::new();
            for piece in batch {
                new.extend((!self.index.copy_vector(piece.0)?).then_some(piece));
            }
            transaction.commit()?;
            let embed = |(_, json): &&(i64, String)| {
                model.embed(&serde_json::from_str::<Piece>(json)?.meaning())
            };
            let vectors = new.par_iter().map(embed).collect::<Result<Vec<_>>>()?;
            let transaction = database::write(&self.index.db)?;
            anyhow::ensure!(
                self.index.has_model(&installed.fingerprint)?,
                "another model was installed meanwhile"
            );
            for ((id, json), vector) in new.iter().zip(vectors) {
                self.index.set_vector(*id, Some(json), &vector)?;
            }
            transaction.commit()?;
            done += batch.len();
        }
        Ok(true)
    }

    /// Searches an index that is up to date. Returns the hits, and what falls short of the best
    /// search there could be.
    pub fn recall(
        &self,
        query: &Query,
        progress: &Progress<'_>,
    ) -> Result<(Vec<Hit>, Option<&'static str>)> {
        self.refresh(usize::MAX, progress)?;
        let notice = match self.embed(EMBEDDED_UNASKED, progress)? {
            _ if self.installed.is_none() => Some(
                "this search went by words alone; `git agentnote memory model install` adds meaning",
            ),
            false => Some(
                "some texts have no vector yet, and are found by their words alone; run `git agentnote memory index`",
            ),
            true => None,
        };
        Ok((self.logged(query)?, notice))
    }

    /// Removes a memory, and its text from this project's index.
    pub fn remove(&self, memory: &super::Memory) -> Result<()> {
        self.memories.remove(memory)?;
        let _ = self.refresh(0, &|_, _, _| {})?;
        database::flush(&self.index.db)
    }

    /// Whether searches go by meaning too.
    pub fn has_model(&self) -> bool {
        self.installed.is_some()
    }

    /// Searches, logs how it went, and counts the memories that were worth it as used.
    pub(super) fn logged(&self, query: &Query) -> Result<Vec<Hit>> {
        let started = Instant::now();
        let hits = self.search(query, &self.weights)?;
        let transaction = database::write(&self.memories.db)?;
        self.memories.log(
            &self.weights,
            &query.text,
            hits.iter().position(|hit| hit.relevant),
            started.elapsed(),
        )?;
        let used = hits.iter().take(3).filter(|hit| {
            hit.relevant && matches!(hit.piece.source, Source::Memory | Source::Team)
        });
        for id in used.map(|hit| &hit.piece.id) {
            self.memories.touch(id)?;
        }
        transaction.commit()?;
        Ok(hits)
    }

    pub(super) fn search(&self, query: &Query, weights: &Weights) -> Result<Vec<Hit>> {
        let model = if weights.vector_weight > 0.0 {
            self.model()?
        } else {
            None
        };
        let vector = model
            .filter(|model| model.understands(&query.text))
            .map(|model| model.embed(&query.text))
            .transpose()?;
        let filter = Filter {
            source: query.source,
            path: query.path.clone(),
        };
        Search {
            index: &self.index,
            memories: &self.memories,
            weights,
            text: &query.text,
            vector,
            filter,
        }
        .run(query.limit)
    }

    /// What there is, by tier, source and collection.
    pub fn status(&self) -> Result<Value> {
        let all = self.memories.all()?;
        let mut collections = BTreeMap::<String, usize>::new();
        for document in self.memories.documents()? {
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
            "unembedded": self.installed.as_ref().map(|_| self.index.count("NOT embedded")).transpose()?,
            "collections": collections,
            "changed_documents": self.memories.changed_documents()?,
        }))
    }
}

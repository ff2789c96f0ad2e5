//! What a search returns, and how that is said.

use anyhow::Result;
use serde::Serialize;

use super::lookup::Term;
use super::passage::Passages;
use super::rank::Hit;
use crate::base::words::{count, one_line};

/// What a search went by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Words alone.
    Lexical,
    /// Meaning alone, since `vectorWeight` is 1.
    Vector,
    /// Words and meaning.
    Fused,
}

/// The hits of a search, and how they were found.
#[derive(Serialize)]
pub struct Found {
    /// What this search went by, whatever is installed.
    pub method: Method,
    /// How many texts could be found by their words alone, for want of a vector. With no model it
    /// is not counted.
    pub unembedded: Option<usize>,
    /// The best come first.
    pub hits: Vec<Hit>,
    /// Whether a model is installed, and cannot read the query's script.
    #[serde(skip)]
    pub(super) is_unreadable: bool,
    #[serde(skip)]
    pub(super) terms: Vec<Term>,
}

impl Found {
    /// Gives each hit the passage that matched `query`, in about `budget` tokens.
    pub(super) fn add_passages(&mut self, query: &str, budget: usize) -> Result<()> {
        let passages = Passages::new(query, &self.terms)?;
        for hit in &mut self.hits {
            hit.passage = passages.find(&hit.piece.text, budget)?;
        }
        Ok(())
    }

    /// How this fell short of the best search there could be.
    pub fn notice(&self) -> Option<String> {
        let Some(unembedded) = self.unembedded else {
            return Some(
                "this search went by words alone; `git agentnote memory model install` adds meaning"
                    .to_owned(),
            );
        };
        if self.is_unreadable {
            return Some(
                "this search went by words alone, since the model cannot read the query".to_owned(),
            );
        }
        if unembedded == 0 {
            return None;
        }
        Some(format!(
            "{} could be found by words alone; vectors are being made in the background",
            count(unembedded, "text")
        ))
    }
}

impl Hit {
    /// Where it is from and who said it, for a model.
    fn origin(&self) -> String {
        let piece = &self.piece;
        let mut origin = format!("{} {}", piece.source.name(), one_line(&piece.citation, 100));
        if let Some(person) = &piece.person {
            origin += &format!(", by {}", one_line(person, 40));
        }
        if let Some(remark) = &piece.remark {
            origin += &format!("; {remark}");
        }
        origin
    }

    /// Its origin and its passage, for a model.
    pub(super) fn cited(&self) -> String {
        format!("({}) {}", self.origin(), self.passage)
    }
}

//! Sets of terms, and the set of words too common to say what a text is about.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use foldhash::fast::RandomState;

use super::terms::{self, Term};

/// A map from terms. The standard hasher would take most of the time that a large diff costs.
pub type TermMap<V> = HashMap<Term, V, RandomState>;

/// A set of terms.
pub type TermSet = HashSet<Term, RandomState>;

/// Returns whether any conversation might use this word, whatever it is about.
///
/// `common.txt` has a paragraph for each language or family: its grammar, its everyday words, and
/// the words of all programming. It is split like any text, so one form of a word stands for all.
pub fn is_common(term: Term) -> bool {
    static COMMON: LazyLock<TermSet> = LazyLock::new(|| {
        let mut common = TermSet::default();
        terms::scan(include_str!("common.txt"), &mut |_, term| {
            common.insert(term);
        });
        common
    });
    COMMON.contains(&term)
}

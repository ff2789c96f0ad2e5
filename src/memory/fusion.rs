//! Makes one score of what words and meaning say about a piece. Pure.
//!
//! The usual way scales BM25 so that the best match has 1, or goes by ranks. Both take the best
//! match for a good one. But for "tool for installing dependencies" the best match may only have
//! "tool", and it then displaces the text that the model rightly found. So BM25 is measured against
//! what a text with *all* of the query's words would score. Words then decide where they match
//! well, as for an identifier, and hardly count where they do not.

/// What FTS5 gives a word that half of all texts have, or more.
const LEAST_WEIGHT: f64 = 1e-6;

/// What each method says about one piece.
#[derive(Clone, Copy)]
pub(super) struct Signals {
    /// Zero if it has none of the words.
    pub bm25: f64,
    /// Its cosine with the query, if both have a vector.
    pub closeness: Option<f64>,
}

/// The BM25 that a text of the mean length gets for having a word once, if `count` of all `pieces`
/// have that word. One that none has counts as the rarest: a text that lacks it lacks much.
pub(super) fn weight_of_word(count: usize, pieces: usize) -> f64 {
    let count = count.max(1);
    let others = pieces.saturating_sub(count);
    let weight = ((others as f64 + 0.5) / (count as f64 + 0.5)).ln();
    weight.max(LEAST_WEIGHT)
}

/// The score of each of `pieces`, from 0 to 1. `full_match` is the BM25 of a text with all of the
/// query's words. A piece with no vector has only its words to go by.
pub(super) fn scores(pieces: &[Signals], full_match: f64, vector_weight: f64) -> Vec<f64> {
    let mut word_scale = full_match.max(f64::MIN_POSITIVE);
    // Models differ in how high their cosines go, so those are measured against the best.
    let mut meaning_scale = f64::MIN_POSITIVE;
    for piece in pieces {
        word_scale = word_scale.max(piece.bm25);
        meaning_scale = meaning_scale.max(piece.closeness.unwrap_or(0.0));
    }
    let mut scores = Vec::new();
    for piece in pieces {
        let by_words = piece.bm25 / word_scale;
        scores.push(match piece.closeness {
            Some(closeness) => {
                let by_meaning = closeness.max(0.0) / meaning_scale;
                vector_weight * by_meaning + (1.0 - vector_weight) * by_words
            }
            None => by_words,
        });
    }
    scores
}

#[cfg(test)]
mod tests {
    use super::*;

    fn piece(bm25: f64, closeness: f64) -> Signals {
        Signals {
            bm25,
            closeness: Some(closeness),
        }
    }

    #[test]
    fn one_word_of_three_does_not_displace_a_closer_meaning() {
        let scores = scores(&[piece(0.0, 0.5), piece(4.0, 0.4)], 12.0, 0.7);
        assert!(scores[0] > scores[1]);
    }

    #[test]
    fn all_of_the_words_do_displace_it() {
        let scores = scores(&[piece(0.0, 0.5), piece(12.0, 0.4)], 12.0, 0.7);
        assert!(scores[0] < scores[1]);
    }

    #[test]
    fn a_piece_with_no_vector_can_come_first_by_its_words() {
        let new = Signals {
            bm25: 12.0,
            closeness: None,
        };
        assert_eq!(scores(&[piece(0.0, 0.5), new], 12.0, 0.7), [0.7, 1.0]);
    }

    #[test]
    fn scores_stay_between_zero_and_one() {
        assert_eq!(scores(&[piece(0.0, -0.2)], 0.0, 0.7), [0.0]);
        assert_eq!(scores(&[piece(30.0, 0.2)], 12.0, 0.5), [1.0]);
    }
}

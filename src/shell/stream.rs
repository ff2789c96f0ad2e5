//! What flows through a pipe or a redirection, as far as the command's text tells.

use std::sync::Arc;

use super::target::Target;
use super::word::{Value, Word};

/// A stream of more pieces is taken for text from anywhere, so that copying one stays cheap.
const MAX_PIECES: usize = 512;

/// A part of a [`Stream`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Piece {
    /// Exactly this text.
    Literal(Arc<str>),
    /// Text like this, but with variables filled in, or passed through a filter.
    Template(Arc<str>),
    /// What this script of `sed`, `awk` or the like adds to the other pieces.
    EditorScript(Arc<str>),
    /// Text from a file, or some of it. The source is unknown for a download or an old version.
    Copy(Arc<Target>),
    /// A program's own output.
    Generated,
}

/// The output of a command, piece by piece.
#[derive(Clone, Debug, Default)]
pub(super) struct Stream {
    pieces: Vec<Piece>,
}

impl Stream {
    pub fn of(piece: Piece) -> Stream {
        Stream {
            pieces: vec![piece],
        }
    }

    pub fn literal(text: &str) -> Stream {
        Stream::of(Piece::Literal(text.into()))
    }

    pub fn generated() -> Stream {
        Stream::of(Piece::Generated)
    }

    pub fn copy_of(source: Target) -> Stream {
        Stream::of(Piece::Copy(Arc::new(source)))
    }

    /// The stream that holds just the value of `word`.
    pub fn from_word(word: &Word) -> Stream {
        if word.is_exact() {
            return Stream::literal(&word.text);
        }
        let mut stream = Stream::of(Piece::Template(word.text.as_str().into()));
        if word.value == Value::FileContent {
            stream.append(Stream::copy_of(Target::Unknown));
        }
        stream
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    pub fn append(&mut self, other: Stream) {
        self.pieces.extend(other.pieces);
        if self.pieces.len() > MAX_PIECES {
            *self = Stream::copy_of(Target::Unknown);
        }
    }

    /// This stream after a filter such as `sort`: of the same origin, but no longer the same text.
    pub fn filtered(mut self) -> Stream {
        for piece in &mut self.pieces {
            if let Piece::Literal(text) = piece {
                *piece = Piece::Template(Arc::clone(text));
            }
        }
        self
    }

    /// Whether the command spells out all of this stream.
    pub fn is_literal(&self) -> bool {
        self.pieces
            .iter()
            .all(|piece| matches!(piece, Piece::Literal(_)))
    }

    /// The files whose text is in this stream.
    pub fn sources(&self) -> impl Iterator<Item = &Target> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Copy(source) => Some(&**source),
            _ => None,
        })
    }

    /// The pieces that the command spells out, exactly or as a template.
    pub fn spelled(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Literal(text) | Piece::Template(text) => Some(&**text),
            _ => None,
        })
    }

    /// All that the command spells out of this stream, in one text.
    pub fn text(&self) -> String {
        self.spelled().collect()
    }

    /// About how much work it is to copy or to search this stream, in bytes.
    pub fn size(&self) -> usize {
        let mut size = size_of_val(self.pieces.as_slice());
        for piece in &self.pieces {
            if let Piece::Literal(text) | Piece::Template(text) | Piece::EditorScript(text) = piece
            {
                size += text.len();
            }
        }
        size
    }
}

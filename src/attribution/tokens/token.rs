//! A word or a mark of punctuation.

use std::borrow::Cow;

#[derive(Clone, Debug)]
pub(in crate::attribution) struct Token<'a> {
    /// The text, in one spelling for all that formatters use: `"` for `'`, `0.5` for `.50`.
    pub text: Cow<'a, [u8]>,
    pub kind: Kind,
    pub place: Place,
    pub line: usize,
    /// Whether no white space stands between it and the token before it.
    pub is_attached: bool,
    /// Whether a formatter may add or drop it, like a comma before a closing bracket.
    pub is_optional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::attribution) enum Kind {
    /// A name or a number.
    Word,
    /// One character of punctuation.
    Mark,
    /// White space in a string.
    Space,
    /// The `f` of `f"..."`. It is no word, since joining two strings drops one.
    StringPrefix,
    OpeningQuote,
    ClosingQuote,
    /// A quote or a prefix between two strings that are read as one.
    StringBreak,
    /// What starts a comment, or a further line of one.
    CommentMarker,
}

/// What a token is a part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::attribution) enum Place {
    Code,
    String,
    /// A comment that has its line to itself.
    CommentLine(Comment),
    /// What looks like a comment after code. In Python, `a // b` is none.
    TrailingComment(Comment),
}

/// A kind of comment. Turning one into another is an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::attribution) enum Comment {
    /// `// text`
    Slashes,
    /// `/// text` or `//! text`
    Documentation,
    /// `/* text */`
    Block,
    /// `# text`
    Hash,
    /// `-- text`
    Dashes,
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        self.kind == Kind::Word
    }

    /// The character, if this is punctuation outside strings and comments.
    pub fn mark(&self) -> Option<u8> {
        if self.kind == Kind::Mark && self.place == Place::Code {
            self.text.first().copied()
        } else {
            None
        }
    }

    /// Whether this is one of `marks`, outside strings and comments.
    pub fn is_mark_in(&self, marks: &[u8]) -> bool {
        self.mark().is_some_and(|mark| marks.contains(&mark))
    }

    /// Whether this is one of `words`, outside strings and comments.
    pub fn is_word_in(&self, words: &[&str]) -> bool {
        self.place == Place::Code && words.iter().any(|word| *self.text == *word.as_bytes())
    }

    /// The kind of comment that this is a part of.
    pub fn comment(&self) -> Option<Comment> {
        match self.place {
            Place::CommentLine(comment) | Place::TrailingComment(comment) => Some(comment),
            Place::Code | Place::String => None,
        }
    }
}

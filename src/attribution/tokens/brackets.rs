//! Marks the parentheses and braces that change no meaning, which formatters add and drop freely.
//!
//! Those of `a + (b * c)`, `return (a)` and `(x) => x` are redundant. Those of `(a + b) * c` and
//! `f(a)` are not.

use super::token::{Kind, Token};

/// How tightly an operator holds its operands, from the loosest up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    /// The edge of a statement.
    Statement,
    Comma,
    Assignment,
    Conditional,
    Or,
    And,
    Not,
    Comparison,
    Bitwise,
    Sum,
    Product,
    Unary,
    /// A call, an index or a member.
    Access,
}

/// Longer operators come before those that they start with.
const OPERATORS: &[(&str, Binding)] = &[
    ("===", Binding::Comparison),
    ("!==", Binding::Comparison),
    ("==", Binding::Comparison),
    ("!=", Binding::Comparison),
    ("<=", Binding::Comparison),
    (">=", Binding::Comparison),
    ("=>", Binding::Assignment),
    ("->", Binding::Access),
    ("::", Binding::Access),
    ("?.", Binding::Access),
    ("||", Binding::Or),
    ("??", Binding::Or),
    ("&&", Binding::And),
    ("<<", Binding::Bitwise),
    (">>", Binding::Bitwise),
    ("**", Binding::Unary),
    ("++", Binding::Unary),
    ("--", Binding::Unary),
    ("..", Binding::Conditional),
];

/// Words after which a parenthesis starts an operand, and not the arguments of a call.
const KEYWORDS: &[(&str, Binding)] = &[
    ("return", Binding::Statement),
    ("yield", Binding::Statement),
    ("throw", Binding::Statement),
    ("raise", Binding::Statement),
    ("del", Binding::Statement),
    ("import", Binding::Statement),
    ("with", Binding::Statement),
    ("for", Binding::Statement),
    ("while", Binding::Statement),
    ("elif", Binding::Statement),
    ("except", Binding::Statement),
    ("case", Binding::Statement),
    ("async", Binding::Statement),
    ("assert", Binding::Comma),
    ("lambda", Binding::Assignment),
    ("if", Binding::Conditional),
    ("else", Binding::Conditional),
    ("or", Binding::Or),
    ("and", Binding::And),
    ("not", Binding::Not),
    ("in", Binding::Comparison),
    ("is", Binding::Comparison),
    ("instanceof", Binding::Comparison),
    ("await", Binding::Unary),
    ("typeof", Binding::Unary),
];

/// A bracket that is open.
struct Group {
    open: usize,
    /// The operator just before the bracket, or [`Binding::Access`] if the bracket follows a value.
    outer: Binding,
    /// The loosest operator so far that is directly inside.
    loosest: Binding,
    /// For a brace, whether what precedes it can take a body without braces as well.
    may_be_bare: bool,
}

pub(super) fn mark_redundant(tokens: &mut [Token<'_>]) {
    let mut groups: Vec<Group> = Vec::new();
    // What binds the next token from the left.
    let mut left = Binding::Statement;
    // Whether the last token closed the condition of `if (...)`, or the like.
    let mut follows_condition = false;
    let mut at = 0;
    while at < tokens.len() {
        if tokens[at].comment().is_some() {
            at += 1;
            continue;
        }
        let mut length = 1;
        let mut closes_condition = false;
        match tokens[at].mark() {
            Some(b'(' | b'[' | b'{') => {
                groups.push(Group::open(tokens, at, left, follows_condition));
                left = if tokens[at].is_mark_in(b"{") {
                    Binding::Statement
                } else {
                    Binding::Comma
                };
            }
            Some(b')' | b']' | b'}') => {
                if let Some(group) = groups.pop() {
                    closes_condition = group.is_condition(tokens);
                    if group.is_redundant(tokens, at) {
                        tokens[group.open].is_optional = true;
                        tokens[at].is_optional = true;
                    }
                }
                left = Binding::Access;
            }
            _ => match operator_at(tokens, at) {
                Some((operator_length, binding)) => {
                    // An operator that follows no value has one operand, as in `-a`.
                    let is_unary = left != Binding::Access && tokens[at].is_mark_in(b"+-*&");
                    left = if is_unary { Binding::Unary } else { binding };
                    length = operator_length;
                    if let Some(group) = groups.last_mut() {
                        group.loosest = group.loosest.min(left);
                    }
                }
                None => left = Binding::Access,
            },
        }
        follows_condition = closes_condition;
        at += length;
    }

    // These close beyond the tokens at hand, so only what precedes them can be judged.
    for group in groups {
        let is_loose = tokens[group.open].is_mark_in(b"(") && group.outer <= Binding::Conditional;
        tokens[group.open].is_optional = is_loose || group.may_be_bare;
    }
}

impl Group {
    fn open(tokens: &[Token<'_>], open: usize, left: Binding, follows_condition: bool) -> Group {
        let before = &tokens[..open];
        // After a value on the line above, a parenthesis starts a statement that has no semicolon.
        let starts_line = before
            .last()
            .is_none_or(|previous| previous.line < tokens[open].line);
        let starts_statement = left == Binding::Access && (starts_line || follows_condition);
        let takes_bare_body = match before {
            [.., first, second] if first.is_mark_in(b"=") && second.is_mark_in(b">") => true,
            // The list of `use a::{b}`.
            [.., first, second] if first.is_mark_in(b":") && second.is_mark_in(b":") => true,
            // The body of a closure in Rust: `|x| { x + 1 }`.
            [.., last] => last.is_mark_in(b"|") || last.is_word_in(&["else"]),
            [] => false,
        };
        Group {
            open,
            outer: if starts_statement {
                Binding::Statement
            } else {
                left
            },
            loosest: Binding::Access,
            may_be_bare: tokens[open].is_mark_in(b"{") && (takes_bare_body || follows_condition),
        }
    }

    fn is_condition(&self, tokens: &[Token<'_>]) -> bool {
        let previous = tokens[..self.open].last();
        previous.is_some_and(|word| word.is_word_in(&["if", "for", "while"]))
    }

    fn is_redundant(&self, tokens: &[Token<'_>], close: usize) -> bool {
        let is_empty = close == self.open + 1;
        match (tokens[self.open].mark(), tokens[close].mark()) {
            (Some(b'{'), Some(b'}')) => self.may_be_bare && !is_empty,
            (Some(b'('), Some(b')')) if is_empty => follows_class_name(&tokens[..self.open]),
            (Some(b'('), Some(b')')) => self.holds_tighter_than(binding_after(tokens, close)),
            _ => false,
        }
    }

    /// Whether the content would stay together without the parentheses around it.
    fn holds_tighter_than(&self, right: Binding) -> bool {
        if self.outer == Binding::Access {
            return false;
        }
        if self.loosest <= Binding::Comma {
            // A tuple needs none in `x = (a, b)` or `for (a, b) in c`, but does in `f((a, b))`.
            let is_free = self.outer == Binding::Statement || self.outer == Binding::Assignment;
            return is_free && right <= Binding::Comparison;
        }
        // `a && (b && c)` is `a && b && c`, but `a - (b - c)` is not `a - b - c`.
        let is_associative = self.loosest <= Binding::Not || self.loosest == Binding::Unary;
        let holds_left = self.loosest > self.outer
            || (self.loosest == self.outer && is_associative)
            // A branch may be any expression: `a ? (b = c) : d`.
            || self.outer == Binding::Conditional;
        holds_left && self.loosest >= right
    }
}

/// Whether `before` ends like `new Name` or `class Name`, after which `()` adds nothing.
fn follows_class_name(before: &[Token<'_>]) -> bool {
    let mut rest = before;
    while let [start @ .., dot, _name] = rest
        && dot.is_mark_in(b".")
    {
        rest = start;
    }
    matches!(rest, [.., keyword, name] if keyword.is_word_in(&["new", "class"]) && name.is_word())
}

/// What binds the token at `at` from the right.
fn binding_after(tokens: &[Token<'_>], at: usize) -> Binding {
    let Some(next) = tokens.get(at + 1) else {
        return Binding::Statement;
    };
    if next.is_mark_in(b"([") && next.line == tokens[at].line {
        return Binding::Access;
    }
    match operator_at(tokens, at + 1) {
        Some((_, binding)) if next.kind == Kind::Mark || next.line == tokens[at].line => binding,
        _ => Binding::Statement,
    }
}

/// The operator or keyword that starts at `at`: how many tokens it has, and how tightly it binds.
fn operator_at(tokens: &[Token<'_>], at: usize) -> Option<(usize, Binding)> {
    let token = &tokens[at];
    let Some(mark) = token.mark() else {
        let (_, binding) = KEYWORDS
            .iter()
            .find(|(word, _)| token.is_word_in(&[word]))?;
        // In `promise.or(a)`, the word is the name of a method.
        let is_member = at > 0 && tokens[at - 1].is_mark_in(b".");
        return (!is_member).then_some((1, *binding));
    };

    let next = tokens.get(at + 1).filter(|next| next.is_attached);
    if let Some(next) = next.and_then(Token::mark) {
        for (operator, binding) in OPERATORS {
            if spells(&tokens[at..], operator) {
                return Some((operator.len(), *binding));
            }
        }
        if next == b'=' && b"+-*/%&|^:".contains(&mark) {
            return Some((2, Binding::Assignment));
        }
    }
    let binding = match mark {
        b';' => Binding::Statement,
        b',' => Binding::Comma,
        // A colon ends a key, a label or a header more often than it parts two branches.
        b'=' | b':' => Binding::Assignment,
        b'?' if token.is_attached => Binding::Access,
        b'?' => Binding::Conditional,
        // Attached, these end the name of a generic or of a macro: `f<T>(a)`, `assert!(a)`.
        b'>' | b'!' if token.is_attached && at > 0 && tokens[at - 1].is_word() => Binding::Access,
        b'<' | b'>' => Binding::Comparison,
        b'&' | b'|' | b'^' => Binding::Bitwise,
        b'+' | b'-' => Binding::Sum,
        b'*' | b'/' | b'%' => Binding::Product,
        b'!' | b'~' => Binding::Unary,
        b'.' => Binding::Access,
        _ => return None,
    };
    Some((1, binding))
}

/// Whether `tokens` start with the marks of `operator`.
fn spells(tokens: &[Token<'_>], operator: &str) -> bool {
    let marks = tokens.iter().take(operator.len()).map(Token::mark);
    marks.eq(operator.bytes().map(Some))
}

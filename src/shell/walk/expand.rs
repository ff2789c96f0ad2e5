//! Expands the parser's words into arguments, and walks the commands that they hold.

use shuck_ast as ast;
use shuck_ast::{HeredocBodyPart, WordPart};

use super::Walker;
use crate::shell::escapes::{self, Quoting};
use crate::shell::stream::Stream;
use crate::shell::word::{Value, Word, has_wildcard};

impl Walker<'_, '_> {
    /// Expands the words of a command. One word can give several arguments.
    pub(super) fn expand_all<'w>(
        &mut self,
        words: impl IntoIterator<Item = &'w ast::Word>,
    ) -> Vec<Word> {
        let mut arguments = Vec::new();
        for word in words {
            if self.facts.is_exhausted() {
                break;
            }
            let expanded = self.expand(word);
            let first = arguments.len();
            if word.has_active_brace_expansion() {
                arguments.extend(expanded.expand_braces());
            } else if expanded.is_known() && word.parts.iter().any(is_split_into_fields) {
                // `files="a b"; rm $files` removes two files.
                arguments.extend(expanded.text.split_whitespace().map(Word::unquoted));
            } else {
                arguments.push(expanded);
            }
            for argument in &arguments[first..] {
                self.facts.work += size_of::<Word>() + argument.text.len();
            }
        }
        arguments
    }

    /// Expands a word that gives one value, such as that of an assignment.
    pub(super) fn expand(&mut self, word: &ast::Word) -> Word {
        let expanded = self.expand_parts(&word.parts, Quoting::Unquoted);
        let starts_unquoted = matches!(word.part(0), Some(WordPart::Literal(_)));
        match expanded.text.strip_prefix('~') {
            Some(rest) if starts_unquoted => {
                if !rest.is_empty() && !rest.starts_with('/') {
                    // `~name` is another user's home.
                    return Word::unknown(expanded.text);
                }
                let mut home = self.scope.get("HOME");
                home.push(&Word::new(rest, expanded.value));
                home
            }
            _ => expanded,
        }
    }

    /// The text of a here-document. It is exact only if there is nothing in it to expand.
    pub(super) fn here_document(&mut self, document: &ast::Heredoc) -> Stream {
        let mut text = self.spelling(document.body.span).to_owned();
        self.facts.work += text.len();
        if document.delimiter.strip_tabs {
            let lines = text.split_inclusive('\n');
            text = lines.map(|line| line.trim_start_matches('\t')).collect();
        }
        if !document.delimiter.expands_body {
            return Stream::literal(&text);
        }

        let mut value = Value::Exact;
        for (part, span) in document.body.parts_with_spans() {
            let expanded = match part {
                HeredocBodyPart::Literal(_) => continue,
                HeredocBodyPart::Variable(name) => self.scope.get(name.as_str()),
                HeredocBodyPart::CommandSubstitution { body, .. } => self.substitute(body, span),
                _ => self.unknown_part(span),
            };
            self.facts.work += expanded.text.len();
            if self.facts.is_exhausted() {
                break;
            }
            value = value.max(expanded.value).max(Value::Unknown);
        }
        let text = escapes::as_the_shell(&text, Quoting::HereDocument);
        Stream::from_word(&Word::new(text, value))
    }

    fn expand_parts(&mut self, parts: &[ast::WordPartNode], quoting: Quoting) -> Word {
        let mut word = Word::default();
        for part in parts {
            if self.facts.is_exhausted() {
                break;
            }
            let expanded = self.expand_part(part, quoting);
            self.facts.work += expanded.text.len();
            word.push(&expanded);
        }
        word
    }

    fn expand_part(&mut self, part: &ast::WordPartNode, quoting: Quoting) -> Word {
        match &part.kind {
            WordPart::Literal(text) => literal(text.syntax_str(self.source, part.span), quoting),
            WordPart::SingleQuoted { value, .. } => Word::exact(value.slice(self.source)),
            WordPart::DoubleQuoted { parts, .. } => self.expand_parts(parts, Quoting::DoubleQuoted),
            WordPart::Variable(name) => self.scope.get(name.as_str()),
            WordPart::Parameter(parameter) => {
                let name = parameter.raw_body.slice(self.source);
                if ast::is_shell_variable_name(name) {
                    self.scope.get(name)
                } else {
                    self.unknown_part(part.span)
                }
            }
            WordPart::CommandSubstitution { body, .. } => self.substitute(body, part.span),
            WordPart::ProcessSubstitution { body, .. } => {
                self.substitute(body, part.span);
                Word::unknown(self.spelling(part.span))
            }
            _ => self.unknown_part(part.span),
        }
    }

    /// The value of `$(body)`.
    fn substitute(&mut self, body: &ast::StmtSeq, span: ast::Span) -> Word {
        // The parser gives an empty body for one that does not parse.
        let output = if body.is_empty() {
            self.give_up()
        } else {
            self.in_subshell(|walker| walker.sequence(body, &Stream::default()))
        };
        self.facts.work += output.size();
        if output.is_literal() && !self.facts.is_exhausted() {
            Word::exact(output.text().trim_end_matches('\n'))
        } else if output.sources().next().is_some() {
            Word::new(self.spelling(span), Value::FileContent)
        } else {
            Word::unknown(self.spelling(span))
        }
    }

    /// The value of an expansion that is not worked out, such as `${name%.c}`.
    fn unknown_part(&mut self, span: ast::Span) -> Word {
        self.skip(span);
        Word::unknown(self.spelling(span))
    }
}

/// The value of plain text, as it is spelled in the command.
fn literal(spelling: &str, quoting: Quoting) -> Word {
    let text = escapes::as_the_shell(spelling, quoting);
    let has_escaped_wildcard = ["\\*", "\\?", "\\["]
        .iter()
        .any(|escape| spelling.contains(escape));
    if quoting != Quoting::Unquoted {
        Word::exact(text)
    } else if !has_escaped_wildcard {
        Word::unquoted(text)
    } else if spelling.split('\\').any(has_wildcard_after_escape) {
        // As in `\[id\]/*.ts`, only some wildcards are active.
        Word::unknown(text)
    } else {
        Word::exact(text)
    }
}

/// Whether text that follows a backslash has a wildcard besides the character that is escaped.
fn has_wildcard_after_escape(text: &str) -> bool {
    let mut characters = text.chars();
    characters.next();
    has_wildcard(characters.as_str())
}

/// Whether this is an expansion outside quotes, whose value the shell splits at white space.
fn is_split_into_fields(part: &ast::WordPartNode) -> bool {
    matches!(
        part.kind,
        WordPart::Variable(_) | WordPart::Parameter(_) | WordPart::CommandSubstitution { .. }
    )
}

//! Connects a command's input and output to files and here-documents.

use shuck_ast::{Redirect, RedirectKind, RedirectTarget};

use super::Walker;
use crate::shell::facts::{Facts, Mode};
use crate::shell::stream::Stream;
use crate::shell::target::Target;
use crate::shell::word::Word;

const STANDARD_INPUT: i32 = 0;
const STANDARD_OUTPUT: i32 = 1;

/// The redirections of one statement.
#[derive(Default)]
pub(super) struct Redirections {
    /// What the command reads, in place of its pipe.
    pub input: Option<Stream>,
    /// Where its standard output goes, in place of its pipe. In zsh each of them gets it.
    outputs: Vec<(Target, Mode)>,
    /// Where its errors and other descriptors go.
    others: Vec<(Target, Mode)>,
}

impl Redirections {
    /// Writes the command's `output` to the files. Returns what is left for its pipe.
    pub fn deliver(self, output: Stream, facts: &mut Facts) -> Stream {
        for (target, mode) in self.others {
            facts.write(target, &Stream::generated(), mode);
        }
        if self.outputs.is_empty() {
            return output;
        }
        for (target, mode) in self.outputs {
            facts.write(target, &output, mode);
        }
        Stream::default()
    }

    fn add_output(&mut self, descriptor: Option<i32>, target: Target, mode: Mode) {
        if descriptor.unwrap_or(STANDARD_OUTPUT) == STANDARD_OUTPUT {
            self.outputs.push((target, mode));
        } else {
            self.others.push((target, mode));
        }
    }

    fn set_input(&mut self, descriptor: Option<i32>, input: Stream) {
        if descriptor.unwrap_or(STANDARD_INPUT) == STANDARD_INPUT {
            self.input = Some(input);
        }
    }
}

impl Walker<'_, '_> {
    /// Finds what `redirects` lead to, in the current folder.
    pub(super) fn open(&mut self, redirects: &[Redirect]) -> Redirections {
        let mut redirections = Redirections::default();
        for redirect in redirects {
            match &redirect.target {
                RedirectTarget::Heredoc(document) => {
                    redirections.set_input(redirect.fd, self.here_document(document));
                }
                RedirectTarget::Word(word) => {
                    let word = self.expand(word);
                    self.open_word(redirect, word, &mut redirections);
                }
            }
        }
        redirections
    }

    fn open_word(&mut self, redirect: &Redirect, mut word: Word, redirections: &mut Redirections) {
        let descriptor = redirect.fd;
        match redirect.kind {
            RedirectKind::HereString => {
                word.text.push('\n');
                redirections.set_input(descriptor, Stream::from_word(&word));
            }
            RedirectKind::Input => {
                self.facts.named(&self.scope.folder, &word);
                let source = self.facts.target(&self.scope.folder, &word);
                redirections.set_input(descriptor, self.facts.read(source));
            }
            // `2>&1` and `>&2` name no file, but `>& log` does.
            RedirectKind::DupOutput if word.text == "-" || word.text.parse::<u32>().is_ok() => {
                redirections.add_output(descriptor, Target::Device, Mode::Append);
            }
            RedirectKind::Output
            | RedirectKind::Clobber
            | RedirectKind::OutputBoth
            | RedirectKind::DupOutput => {
                let target = self.facts.target(&self.scope.folder, &word);
                redirections.add_output(descriptor, target, Mode::Truncate);
            }
            RedirectKind::Append => {
                let target = self.facts.target(&self.scope.folder, &word);
                redirections.add_output(descriptor, target, Mode::Append);
            }
            RedirectKind::ReadWrite => {
                self.give_up();
            }
            RedirectKind::DupInput | RedirectKind::HereDoc | RedirectKind::HereDocStrip => {}
        }
    }
}

//! One call of a program.

use crate::shell::facts::{Facts, Reach};
use crate::shell::stream::Stream;
use crate::shell::target::{Folder, Target};
use crate::shell::word::Word;

/// What a program is given, and the facts to which its effects are added.
pub(in crate::shell) struct Call<'a> {
    pub args: &'a [Word],
    pub input: &'a Stream,
    pub folder: &'a Folder<'a>,
    pub facts: &'a mut Facts,
}

impl Call<'_> {
    /// The file or files that an argument stands for.
    pub(super) fn target(&mut self, word: &Word) -> Target {
        self.facts.target(self.folder, word)
    }

    /// What a filter reads: these files, where `-` is its input, or its input if there are none.
    pub(super) fn read(&mut self, files: &[Word]) -> Stream {
        if files.is_empty() {
            return self.input.clone();
        }
        let mut stream = Stream::default();
        for file in files {
            if matches!(file.text.as_str(), "-" | "/dev/stdin") {
                stream.append(self.input.clone());
            } else {
                let source = self.target(file);
                stream.append(self.facts.read(source));
            }
        }
        stream
    }

    /// Notes that the program may write any file, but not with the text of its arguments.
    pub(super) fn may_write_anything(&mut self) -> Stream {
        self.facts.may_reach(Reach::AnyFile);
        self.facts.runs_other_program = true;
        Stream::generated()
    }

    /// Notes that nothing is known of the program. It may write what it is given, to any file.
    pub(super) fn unknown_program(&mut self) -> Stream {
        for word in self.args {
            self.facts.hold(&word.text);
        }
        self.facts.hold_stream(self.input);
        self.may_write_anything()
    }
}

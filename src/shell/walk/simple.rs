//! Walks a simple command: the shell's own, one that runs other commands, or a program.

use shuck_ast::{Assignment, AssignmentValue, DeclClause, DeclOperand, SimpleCommand};

use super::{Walker, walk_text};
use crate::shell::arguments::Arguments;
use crate::shell::facts::Reach;
use crate::shell::programs::{self, Call};
use crate::shell::stream::Stream;
use crate::shell::word::{Value, Word};
use crate::shell::wrappers;

impl Walker<'_, '_> {
    pub(super) fn simple_command(&mut self, command: &SimpleCommand, input: &Stream) -> Stream {
        // The parser gives an empty name to a command of assignments and redirections only.
        if self.spelling(command.name.span).is_empty() {
            for assignment in &command.assignments {
                self.assign(assignment);
            }
            // `$(< file)` is the content of the file.
            return input.clone();
        }
        let words = self.expand_all(std::iter::once(&command.name).chain(&command.args));
        if command.assignments.is_empty() {
            return self.run(&words, input);
        }
        // In `A=1 program`, only the program sees the variable.
        self.in_subshell(|walker| {
            for assignment in &command.assignments {
                walker.assign(assignment);
            }
            Stream::default()
        });
        for assignment in &command.assignments {
            self.scope.forget(assignment.target.name.as_str());
        }
        self.run(&words, input)
    }

    /// Walks `export`, `local` and their like.
    pub(super) fn declaration(&mut self, declaration: &DeclClause) {
        for operand in &declaration.operands {
            match operand {
                DeclOperand::Assignment(assignment) => self.assign(assignment),
                DeclOperand::Dynamic(word) => {
                    self.expand(word);
                    self.scope.forget_variables();
                }
                DeclOperand::Flag(_) | DeclOperand::Name(_) => {}
            }
        }
    }

    fn assign(&mut self, assignment: &Assignment) {
        let name = assignment.target.name.as_str();
        let AssignmentValue::Scalar(word) = &assignment.value else {
            self.skip(assignment.span);
            self.scope.forget(name);
            return;
        };
        let value = self.expand(word);
        if assignment.append || assignment.target.subscript.is_some() {
            self.scope.forget(name);
        } else {
            self.scope.set(name, value);
        }
    }

    /// Walks the command whose program and arguments are `words`.
    fn run(&mut self, words: &[Word], input: &Stream) -> Stream {
        let Some((program, args)) = words.split_first() else {
            return Stream::default();
        };
        let name = programs::known_name(program);
        if let Some(command) = wrappers::wrapped(name, args) {
            return self.nested(|walker| walker.run(&command, input));
        }
        self.facts.ran(program);
        if let Some(command) = wrappers::run_in_environment(name, args) {
            self.facts.may_reach(Reach::AnyFile);
            self.facts.runs_other_program = true;
            return self.nested(|walker| walker.run(command, input));
        }
        match name {
            "cd" | "pushd" | "popd" => {
                self.move_to_folder(name, args);
                Stream::default()
            }
            "read" | "unset" | "mapfile" | "readarray" | "getopts" => {
                for word in args {
                    self.scope.forget(&word.text);
                }
                Stream::default()
            }
            "pwd" => {
                let mut folder = self.scope.get("PWD");
                folder.text.push('\n');
                Stream::from_word(&folder)
            }
            "eval" => self.run_text(&programs::joined(args), input),
            "sh" | "bash" | "zsh" | "dash" | "ksh" => self.run_shell(program, args, input),
            "find" => self.run_find(program, args),
            _ => self.run_program(program, args, input),
        }
    }

    fn move_to_folder(&mut self, builtin: &str, args: &[Word]) {
        let arguments = Arguments::split(args, &[]);
        match builtin {
            "cd" => self.scope.change_folder(arguments.operands.first()),
            "pushd" => self.scope.push_folder(arguments.operands.first()),
            _ => self.scope.pop_folder(),
        }
        self.facts.entered(&self.scope.folder);
    }

    /// Walks `bash -c SCRIPT`, or a shell that reads its script from a here-document.
    fn run_shell(&mut self, program: &Word, args: &[Word], input: &Stream) -> Stream {
        let arguments = Arguments::split_leading(args, &["-o", "-O"]);
        match arguments.operands.first() {
            Some(script) if arguments.has(&["-c"]) => self.run_in_new_shell(script, input),
            None if input.is_literal() && input.size() <= super::MAX_BYTES => {
                self.run_in_new_shell(&Word::exact(input.text()), &Stream::default())
            }
            _ => self.run_program(program, args, input),
        }
    }

    fn run_in_new_shell(&mut self, script: &Word, input: &Stream) -> Stream {
        self.in_subshell(|walker| {
            // It sees only the variables that were exported, and that is not tracked.
            walker.scope.forget_variables();
            walker.run_text(script, input)
        })
    }

    /// Walks a script that is the value of a word.
    fn run_text(&mut self, script: &Word, input: &Stream) -> Stream {
        if script.value == Value::Exact
            && let Some(output) = walk_text(&script.text, self.scope, self.facts, self.depth, input)
        {
            return output;
        }
        self.facts.hold_editor_script(&script.text);
        self.give_up()
    }

    fn run_find(&mut self, program: &Word, args: &[Word]) -> Stream {
        let (own, commands) = wrappers::split_find(args);
        let mut output = self.run_program(program, &own, &Stream::default());
        for command in commands {
            output.append(self.nested(|walker| walker.run(&command, &Stream::default())));
        }
        output
    }

    fn run_program(&mut self, program: &Word, args: &[Word], input: &Stream) -> Stream {
        self.facts.work += input.size();
        if self.facts.is_exhausted() {
            return self.give_up();
        }
        let mut call = Call {
            args,
            input,
            folder: &self.scope.folder,
            facts: self.facts,
        };
        programs::run(program, &mut call)
    }
}

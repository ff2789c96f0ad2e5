//! Tells from the text of a shell command which files it writes, and with what. Pure: the command
//! is never run, and no file is read.
//!
//! A [`Script`] is made by walking the command as a shell would run it. Along the way:
//!
//! * A *word* is an argument after expansion. Its value is exact, a glob, or unknown.
//! * A *target* is the file or files that a word stands for, in the folder that `cd` has led to.
//! * A *stream* is what flows through a pipe or a redirection: text that the command spells out,
//!   copies of files, or a program's own output.
//! * The *facts* are what the walk has learnt so far. `programs` adds those of each program that
//!   we know. Any other may write anything.
//!
//! # The parser
//!
//! This runs in hooks, on whatever a model wrote, so the parser must be quick to start and must
//! give up on input that it cannot handle. Four were measured in a tiny program. Each added 0.1 to
//! 0.3 ms to a start and a parse, and 100 to 900 load-time relocations, so robustness decided:
//!
//! * `tree-sitter-bash` misreads valid commands without an error. It ends a here-document at any
//!   line that starts with the delimiter, and can join a pipeline to the next line.
//! * `brush-parser` takes exponential time on 30 open parentheses, overflows the stack on nested
//!   `$(`, and has about 70 dependencies.
//! * `rable` overflows the stack on nested `$(`.
//! * `shuck-parser` limits its own depth and work, and reads zsh too.

mod arguments;
mod escapes;
mod facts;
mod foreign;
mod programs;
mod script;
mod stream;
mod target;
mod walk;
mod word;
mod wrappers;

#[cfg(test)]
mod tests;

pub use facts::{Effect, GitCommand};
pub use script::Script;
pub use target::Context;

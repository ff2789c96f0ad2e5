//! What can be told from the text of a shell command. It is never run, and need not be valid.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::attribution::Text;
use crate::repo::RepoPath;

/// A here-document can hold a whole file. Only so many words are taken for paths and revisions.
const MAX_WORDS: usize = 64;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Command(pub String);

impl Command {
    /// Whether the command has the file's name as a word.
    pub(super) fn names(&self, path: &RepoPath) -> bool {
        let text = self.0.as_bytes();
        let name = path.names().last().unwrap_or_default();
        let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
        text.find_iter(name).any(|at| {
            !text[..at].last().is_some_and(is_name)
                && !text.get(at + name.len()).is_some_and(is_name)
        })
    }

    /// Whether the command holds most of the lines that `after` has and `before` lacks.
    pub(super) fn holds(&self, before: &Text, after: &Text) -> bool {
        const SAMPLE: usize = 64;
        const SHORTEST: usize = 4;
        let known: HashSet<&[u8]> = before
            .lines(0..before.len())
            .map(<[u8]>::trim_ascii)
            .collect();
        let lines = after.lines(0..after.len()).map(<[u8]>::trim_ascii);
        let new: Vec<&[u8]> = lines
            .filter(|line| line.len() >= SHORTEST && !known.contains(line))
            .take(SAMPLE)
            .collect();
        new.iter()
            .filter(|line| self.0.as_bytes().contains_str(line))
            .count()
            * 2
            > new.len()
    }

    /// The arguments of each git command in it that starts a line or follows an operator, from the
    /// subcommand on.
    pub(super) fn git_commands(&self) -> Vec<Vec<String>> {
        let of = |words: Vec<String>| {
            let is_prefix = |word: &String| {
                word.contains('=')
                    || ["env", "command", "time", "then", "do"].contains(&word.as_str())
            };
            let mut words = words.into_iter().skip_while(is_prefix).peekable();
            words
                .next()
                .filter(|program| program.rsplit('/').next() == Some("git"))?;
            while let Some(option) = words.next_if(|word| word.starts_with('-')) {
                words.next_if(|_| ["-C", "-c"].contains(&option.as_str()));
            }
            Some(words.collect())
        };
        self.simple_commands().into_iter().filter_map(of).collect()
    }

    /// Whether it has a git command with one of these words.
    pub(super) fn has_git_word(&self, wanted: &[&str]) -> bool {
        self.git_commands()
            .iter()
            .flatten()
            .any(|word| wanted.contains(&word.as_str()))
    }

    /// The words of its git commands that may be revisions.
    pub(super) fn revisions(&self) -> Vec<String> {
        const BRINGERS: &[&str] = &[
            "checkout",
            "restore",
            "cherry-pick",
            "revert",
            "merge",
            "rebase",
            "show",
            "diff",
            "stash",
        ];
        let commands = self.git_commands().into_iter().filter(|words| {
            words
                .first()
                .is_some_and(|name| BRINGERS.contains(&name.as_str()))
        });
        let words = commands
            .flat_map(|words| words.into_iter().skip(1))
            .take(MAX_WORDS);
        let revision = |word: String| Some(word.rsplit('=').next()?.split(':').next()?.to_owned());
        words
            .filter_map(revision)
            .filter(|word| !word.is_empty() && !word.starts_with('-'))
            .collect()
    }

    /// The places that it may write to besides `cwd`: each word that is a path, from `cwd` or from
    /// where `cd` went.
    pub(super) fn paths(&self, cwd: &Path) -> Vec<PathBuf> {
        let mut base = cwd.to_owned();
        let mut paths = Vec::new();
        for words in self.simple_commands() {
            let named = words
                .iter()
                .skip(1)
                .filter(|word| !word.starts_with('-') && word.len() < 1024);
            let resolved =
                named.map(
                    |word| match (word.strip_prefix("~/"), crate::base::platform::home()) {
                        (Some(rest), Some(home)) => home.join(rest),
                        _ => base.join(word),
                    },
                );
            let known = paths.len();
            paths.extend(resolved.take(MAX_WORDS.saturating_sub(known)));
            if words.first().is_some_and(|name| name == "cd") {
                base = paths.get(known).cloned().unwrap_or(base);
            }
        }
        paths
    }

    /// The files that it writes literal text to, each with that text: by a here-document, `echo` or
    /// `printf`.
    pub(super) fn texts_written(&self, cwd: &Path) -> Vec<(PathBuf, String)> {
        let mut script = String::new();
        let mut documents = Vec::new();
        let mut lines = self.0.split_inclusive('\n');
        while let Some(line) = lines.next() {
            script.push_str(line);
            let mark = line
                .split_once("<<")
                .and_then(|(_, rest)| rest.trim_start_matches('-').split_whitespace().next());
            if let Some(mark) = mark
                .map(|mark| mark.trim_matches(['\'', '"']))
                .filter(|mark| mark.starts_with(char::is_alphabetic))
            {
                documents.push(
                    lines
                        .by_ref()
                        .take_while(|line| line.trim() != mark)
                        .collect::<String>(),
                );
            }
        }
        let mut base = cwd.to_owned();
        let mut documents = documents.into_iter();
        let mut written = Vec::new();
        for words in Command(script).split() {
            let document = words
                .iter()
                .any(|word| word.starts_with("<<"))
                .then(|| documents.next())
                .flatten();
            let redirect = words.iter().position(|word| word.starts_with('>'));
            let target = redirect.and_then(|at| {
                [
                    words[at].trim_start_matches('>'),
                    words.get(at + 1).map_or("", String::as_str),
                ]
                .into_iter()
                .find(|name| !name.is_empty())
            });
            let arguments = words
                .get(1..redirect.unwrap_or(0))
                .unwrap_or_default()
                .iter()
                .filter(|word| !["-e", "-n"].contains(&word.as_str()));
            let arguments: Vec<String> = arguments.map(|word| word.replace("\\n", "\n")).collect();
            let (target, text) = match words.first().map(String::as_str) {
                Some("cd") => {
                    base.extend(words.get(1));
                    continue;
                }
                Some("cat") => (target, document),
                Some("tee") => (
                    words[1..]
                        .iter()
                        .map(String::as_str)
                        .find(|word| !word.starts_with(['-', '<', '>'])),
                    document,
                ),
                Some("echo") => (target, Some(arguments.join(" "))),
                Some("printf") => (target, Some(arguments.join("\n"))),
                _ => continue,
            };
            written.extend(target.map(|target| base.join(target)).zip(text));
        }
        written
    }

    /// The words of each command, without the marks that redirect its output.
    fn simple_commands(&self) -> Vec<Vec<String>> {
        let bare = |words: Vec<String>| {
            words
                .iter()
                .map(|word| word.trim_start_matches('>').to_owned())
                .filter(|word| !word.is_empty())
                .collect()
        };
        self.split().into_iter().map(bare).collect()
    }

    /// Splits at operators and line ends outside quotes, and then into words.
    fn split(&self) -> Vec<Vec<String>> {
        let mut quote = None;
        let mut escaped = false;
        let is_separator = move |c: char| {
            match (std::mem::take(&mut escaped), quote, c) {
                (true, ..) => {}
                (_, None | Some('"'), '\\') => escaped = true,
                (_, None, '"' | '\'') => quote = Some(c),
                (_, Some(open), _) if open == c => quote = None,
                (_, None, ';' | '&' | '|' | '\n' | '(' | ')') => return true,
                _ => {}
            }
            false
        };
        let words = |text: &str| {
            shell_words::split(text)
                .unwrap_or_else(|_| text.split_whitespace().map(str::to_owned).collect())
        };
        self.0.split(is_separator).map(words).collect()
    }
}

/// Reads a command in every way, and keeps nothing. For fuzzing.
pub fn examine_command(text: String) {
    let command = Command(text);
    let here = Path::new(".");
    std::hint::black_box((
        command.names(&"a".into()),
        command.revisions(),
        command.paths(here),
        command.texts_written(here),
    ));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_is_found_only_where_it_runs() {
        let commands = |text: &str| Command(text.into()).git_commands();
        assert!(commands("echo \"x; git commit -m x\" && grep git push").is_empty());
        assert_eq!(
            commands("A=1 git -C 'a b' commit -m 'x; y'|cat\n(git push)"),
            [vec!["commit", "-m", "x; y"], vec!["push"]]
        );
    }

    #[test]
    fn only_literal_text_counts_as_written() {
        let command = "cd sub && cat > a <<'END'\nit's one\nEND\ngrep 'two' b > c; printf 'three\\n' >>d; echo four";
        let written = Command(command.into()).texts_written("r".as_ref());
        assert_eq!(
            written,
            [
                ("r/sub/a".into(), "it's one\n".to_owned()),
                ("r/sub/d".into(), "three\n".to_owned())
            ]
        );
    }

    #[test]
    fn a_file_is_named_by_its_whole_name() {
        let command = Command("sed -i s/a/b/ src/my_app.py >lib.py".into());
        assert_eq!(
            ["lib.py", "src/my_app.py", "app.py"].map(|path| command.names(&path.into())),
            [true, true, false]
        );
    }
}

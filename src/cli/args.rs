//! Rewrites git's spellings of arguments into those that argh takes.

use std::convert::Infallible;
use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use bstr::ByteVec;

use crate::agents::{self, Agent};

/// argh takes only Unicode. A byte that is not part of any becomes the character this far above it,
/// in a private plane.
const RAW_BYTES: u32 = 0x10_fe00;

/// A command line, cut at the command's name.
pub(super) struct Line {
    /// The folders of `-C`.
    pub folders: Vec<PathBuf>,
    pub command: Option<String>,
    pub rest: Vec<OsString>,
}

impl Line {
    pub(super) fn new(args: Vec<OsString>) -> Self {
        let mut line = Line {
            folders: Vec::new(),
            command: None,
            rest: Vec::new(),
        };
        let mut args = args.into_iter();
        while let Some(arg) = args.next() {
            // `git commit` has a `-C` of its own.
            let is_ours = !matches!(line.command.as_deref(), Some("commit" | "hook"))
                && !line.rest.iter().any(|arg| arg == "--");
            match line.command {
                _ if arg == "-C" && is_ours && args.len() > 0 => {
                    line.folders.extend(args.next().map(PathBuf::from));
                }
                None => {
                    line.command = Some(if arg == "why" {
                        "blame-why".to_owned()
                    } else {
                        escape(&arg)
                    });
                }
                Some(_) => line.rest.push(arg),
            }
        }
        line
    }

    pub(super) fn wants_help(&self) -> bool {
        matches!(&self.rest[..], [only] if only == "-h" || only == "--help")
    }

    /// The words for argh and, for `log`, the paths after `--`, which argh would not tell from
    /// revisions.
    pub(super) fn for_argh(&self) -> (Vec<String>, Vec<String>) {
        let rest: Vec<String> = self.rest.iter().map(escape).collect();
        let (rest, after) = rest.split_at(
            rest.iter()
                .position(|word| word == "--")
                .unwrap_or(rest.len()),
        );
        let command = match self.command.as_deref() {
            None | Some("help" | "-h" | "--help") => {
                let about = rest
                    .first()
                    .map(|name| if name == "why" { "blame-why" } else { name });
                return (
                    about
                        .into_iter()
                        .chain(["--help"])
                        .map(str::to_owned)
                        .collect(),
                    Vec::new(),
                );
            }
            Some(command) => command,
        };

        let mut words = vec![command.to_owned()];
        let mut lists_agents = false;
        for word in rest {
            let is_value = words.last().is_some_and(|last| takes_any_value(last));
            let is_option = word.starts_with('-') && !is_value;
            let attached = word.split_once('=').filter(|_| word.starts_with("--"));
            match (attached, word.split_at_checked(2)) {
                _ if !is_option
                    && lists_agents
                    && words.last().is_some_and(|last| last != "--agent") =>
                {
                    words.extend(["--agent".to_owned(), word.clone()]);
                }
                _ if !is_option => words.push(word.clone()),
                _ if word == "-h" => words.push("--help".to_owned()),
                (Some((name, value)), _)
                | (_, Some((name @ ("-L" | "-S" | "-G" | "-n"), value)))
                    if !value.is_empty() || name.len() > 2 =>
                {
                    words.extend([name.to_owned(), value.to_owned()]);
                }
                _ if command == "log" && word[1..].parse::<usize>().is_ok() => {
                    words.extend(["-n".to_owned(), word[1..].to_owned()]);
                }
                _ => words.push(word.clone()),
            }
            if is_option {
                lists_agents = word == "--agent" && matches!(command, "init" | "deinit");
            }
        }
        // argh has no option whose value may be left out.
        let bare = words.iter().position(|word| word == "--otlp");
        if let Some(at) =
            bare.filter(|at| words.get(at + 1).is_none_or(|next| next.starts_with('-')))
        {
            words.insert(at + 1, "4318".to_owned());
        }
        if command == "log" {
            return (words, after.iter().skip(1).cloned().collect());
        }
        ([&words, after].concat(), Vec::new())
    }
}

/// The options whose value may start with a dash.
fn takes_any_value(option: &str) -> bool {
    ["--grep", "--match", "--contents", "-S", "-G"].contains(&option)
}

fn escape(arg: &OsString) -> String {
    let chunks = arg.as_encoded_bytes().utf8_chunks();
    let raw = |byte: &u8| char::from_u32(RAW_BYTES + u32::from(*byte));
    chunks
        .flat_map(|chunk| {
            chunk
                .valid()
                .chars()
                .chain(chunk.invalid().iter().filter_map(raw))
        })
        .collect()
}

/// A path as it was typed, whatever its encoding.
pub(super) struct TypedPath(pub PathBuf);

impl FromStr for TypedPath {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let mut bytes = Vec::new();
        for character in text.chars() {
            match u32::from(character)
                .checked_sub(RAW_BYTES)
                .and_then(|byte| u8::try_from(byte).ok())
            {
                Some(byte) => bytes.push(byte),
                None => bytes.push_char(character),
            }
        }
        Ok(TypedPath(bytes.into_path_buf_lossy()))
    }
}

pub(super) fn agent(name: &str) -> Result<&'static dyn Agent, String> {
    agents::find(name).map_err(|usage| usage.0)
}

/// The name of an agent that we know, as notes spell it.
pub(super) fn known_agent(name: &str) -> Result<String, String> {
    Ok(agent(name)?.name().to_owned())
}

pub(super) fn pattern(text: &str) -> Result<regex::Regex, String> {
    regex::Regex::new(text).map_err(|error| error.to_string())
}

pub(super) fn date(text: &str) -> Result<i64, String> {
    crate::repo::Repo::parse_date(text)
        .ok_or_else(|| "it is not a date like `2026-03-14` or `2 weeks ago`".to_owned())
}

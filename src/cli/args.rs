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
            if arg == "-C"
                && line.takes_folder()
                && let Some(folder) = args.next()
            {
                line.folders.push(folder.into());
            } else if line.command.is_none() {
                line.command = Some(full_name(&escape(&arg)).to_owned());
            } else {
                line.rest.push(arg);
            }
        }
        line
    }

    /// Whether a `-C` that comes next is ours. `git commit` has one of its own, a hook passes on
    /// whatever git gave it, and after `--` it is a path.
    fn takes_folder(&self) -> bool {
        !matches!(self.command.as_deref(), Some("commit" | "hook"))
            && !self.rest.iter().any(|arg| arg == "--")
    }

    pub(super) fn wants_help(&self) -> bool {
        matches!(&self.rest[..], [only] if only == "-h" || only == "--help")
    }

    /// The words for argh and, for `log`, the paths after `--`, which argh would not tell from
    /// revisions.
    pub(super) fn for_argh(&self) -> (Vec<String>, Vec<String>) {
        let rest: Vec<String> = self.rest.iter().map(escape).collect();
        let dashes = rest.iter().position(|word| word == "--");
        let (options, from_dashes) = rest.split_at(dashes.unwrap_or(rest.len()));

        let command = self.command.as_deref().unwrap_or("help");
        let mut words = Vec::new();
        if matches!(command, "help" | "-h" | "--help") {
            if let Some(topic) = options.first() {
                words.push(full_name(topic).to_owned());
            }
            words.push("--help".to_owned());
            return (words, Vec::new());
        }
        words.push(command.to_owned());
        words.extend(respell(command, options));
        add_default_port(&mut words);
        if command == "log" {
            let paths = from_dashes.iter().skip(1).cloned().collect();
            return (words, paths);
        }
        words.extend_from_slice(from_dashes);
        (words, Vec::new())
    }
}

/// The name of the command that `typed` may be short for.
fn full_name(typed: &str) -> &str {
    if typed == "why" { "blame-why" } else { typed }
}

/// The arguments of `command`, with each option and each value a word of its own.
fn respell(command: &str, arguments: &[String]) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut is_listing_agents = false;
    for word in arguments {
        let previous = words.last().map(String::as_str).unwrap_or_default();
        if word.starts_with('-') && !takes_any_value(previous) {
            words.extend(split_option(command, word).into_iter().map(str::to_owned));
            is_listing_agents = word == "--agent" && matches!(command, "init" | "deinit");
            continue;
        }
        // `--agent claude codex`
        if is_listing_agents && previous != "--agent" {
            words.push("--agent".to_owned());
        }
        words.push(word.clone());
    }
    words
}

/// An option as argh spells it, and its value if that is attached.
fn split_option<'a>(command: &str, word: &'a str) -> Vec<&'a str> {
    if word == "-h" {
        return vec!["--help"];
    }
    // `--since=yesterday`
    if word.starts_with("--")
        && let Some((name, value)) = word.split_once('=')
    {
        return vec![name, value];
    }
    // `-L7,12`
    if let Some((name @ ("-L" | "-S" | "-G" | "-n"), value)) = word.split_at_checked(2)
        && !value.is_empty()
    {
        return vec![name, value];
    }
    // `log -3`
    if command == "log" && word[1..].parse::<usize>().is_ok() {
        return vec!["-n", &word[1..]];
    }
    vec![word]
}

/// Gives a bare `--otlp` the protocol's own port. argh has no option whose value may be left out.
fn add_default_port(words: &mut Vec<String>) {
    if let Some(at) = words.iter().position(|word| word == "--otlp")
        && words.get(at + 1).is_none_or(|next| next.starts_with('-'))
    {
        words.insert(at + 1, "4318".to_owned());
    }
}

/// The options whose value may start with a dash.
fn takes_any_value(option: &str) -> bool {
    ["--grep", "--match", "--contents", "-S", "-G"].contains(&option)
}

/// `arg` as Unicode, from which [`TypedPath`] gets its bytes back.
fn escape(arg: &OsString) -> String {
    let mut escaped = String::new();
    for chunk in arg.as_encoded_bytes().utf8_chunks() {
        escaped.push_str(chunk.valid());
        for &byte in chunk.invalid() {
            escaped.extend(char::from_u32(RAW_BYTES + u32::from(byte)));
        }
    }
    escaped
}

/// A path as it was typed, whatever its encoding.
pub(super) struct TypedPath(pub PathBuf);

impl FromStr for TypedPath {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let mut bytes = Vec::new();
        for character in text.chars() {
            if let Some(offset) = u32::from(character).checked_sub(RAW_BYTES)
                && let Ok(byte) = u8::try_from(offset)
            {
                bytes.push(byte);
            } else {
                bytes.push_char(character);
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

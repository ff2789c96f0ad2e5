//! Finds passwords that only their place in a command shows: `mysql -pX`, `curl -u ada:X`.
//!
//! `-p` is a port to `ssh` and a password to `sshpass`, so a short flag counts only after its
//! program. Flags that say what they take, such as `--password`, are names like any other.
//!
//! Commands come inside prose, logs and Markdown, where a shell parser would fail on the first
//! apostrophe. So this goes from word to word, and remembers the last program that it knew.

use std::ops::Range;

use super::marks::Finding;
use super::values::{self, Value};
use super::{scan, urls};

/// Where a program takes its secret.
#[derive(Clone, Copy)]
enum Syntax {
    /// In the word after one of these flags, or joined to it.
    Flag(&'static str),
    /// Only joined to `-p`. The word after a bare `-p` is a database or an archive.
    JoinedFlag,
    /// After one of these flags, as a user, this separator and the password.
    Login(&'static str, char),
    /// In its argument with this number, from 1, where flags do not count.
    Argument(usize),
}

/// Returns where the program or subcommand `word` takes a secret, given the word before it.
fn syntax(previous: &str, word: &str) -> Option<Syntax> {
    // The program may have a folder, a quote or `$(` before it.
    let program = &word[scan::skip_back(word, word.len(), scan::is_word_byte)..];
    Some(match (previous, program) {
        (_, "mysql" | "mysqldump" | "mysqladmin" | "mariadb" | "mariadb-dump") => {
            Syntax::JoinedFlag
        }
        (_, "7z" | "7za" | "rar" | "unrar") => Syntax::JoinedFlag,
        (_, "sshpass" | "mongo" | "mongosh" | "mongodump" | "mongorestore") => Syntax::Flag("-p"),
        ("docker" | "podman" | "buildah" | "skopeo" | "registry", "login") => Syntax::Flag("-p"),
        ("az" | "cf" | "oc" | "oras", "login") => Syntax::Flag("-p"),
        (_, "redis-cli" | "valkey-cli") => Syntax::Flag("-a --pass"),
        (_, "sqlcmd" | "bcp" | "zip" | "unzip" | "mosquitto_pub") => Syntax::Flag("-P"),
        (_, "ldapsearch" | "ldapadd" | "ldapmodify" | "ldapwhoami") => Syntax::Flag("-w"),
        ("secret", "set") => Syntax::Flag("-b --body"),
        (_, "curl") => Syntax::Login("-u --user -U --proxy-user", ':'),
        (_, "openssl") => Syntax::Login("-pass -passin -passout", ':'),
        (_, "smbclient" | "rpcclient") => Syntax::Login("-U --user", '%'),
        ("htpasswd", "-b" | "-bc" | "-cb" | "-bB" | "-Bb") => Syntax::Argument(3),
        ("htpasswd", "-nb" | "-bn" | "-nbB" | "-Bbn") => Syntax::Argument(2),
        // Not programs, but they take a password as one does: PowerShell, Redis and SQL.
        (_, "ConvertTo-SecureString" | "requirepass" | "masterauth") => Syntax::Argument(1),
        ("IDENTIFIED", "BY") => Syntax::Argument(1),
        _ => return None,
    })
}

/// What is known of the command that is being read.
#[derive(Default)]
struct Command<'a> {
    /// Where its secret will be, until that is found.
    syntax: Option<Syntax>,
    /// Its last three words, the latest first.
    recent: [&'a str; 3],
    /// Where the last argument of an `echo` starts, which a pipe may hand to this command.
    echoed: Option<usize>,
}

/// Adds the passwords in commands.
pub fn find(text: &str, findings: &mut Vec<Finding>) {
    let mut command = Command::default();
    let mut previous_end = 0;
    let mut searched = 0;
    for span in scan::runs(text, |byte| byte.is_ascii_graphic()) {
        let word = &text[span.clone()];
        if text[previous_end..span.start].contains('\n') && command.recent[0] != "\\" {
            command = Command::default();
        }
        previous_end = span.end;
        if span.start >= searched
            && let Some(secret) = command.secret_at(text, span.clone())
        {
            searched = secret.end;
            findings.push(Finding::new(secret, "password"));
        }
        command.advance(word, span.start);
    }
}

impl<'a> Command<'a> {
    /// Takes in `word`, which starts at `start`.
    fn advance(&mut self, word: &'a str, start: usize) {
        let previous = self.recent[0];
        if let Some(syntax) = syntax(previous, word) {
            self.syntax = Some(syntax);
        } else if matches!(word, "|" | "&&" | "||" | "ssh" | "scp") || word.ends_with([';', '`']) {
            // What follows belongs to another program.
            self.syntax = None;
        }
        if previous == "echo" || (previous == "-n" && self.recent[1] == "echo") {
            self.echoed = Some(start);
        }
        self.recent = [word, previous, self.recent[1]];
    }

    /// Returns the secret that the word at `span` is, holds or reveals.
    fn secret_at(&mut self, text: &str, span: Range<usize>) -> Option<Range<usize>> {
        let word = &text[span.clone()];
        match (self.recent, word) {
            // A line of `.netrc`.
            (["password", _, "login"], _) => return password_at(text, span.start),
            (_, "--password-stdin" | "--with-token") | (["sudo", "|", _], "-S") => {
                return password_at(text, self.echoed.take()?);
            }
            (_, "chpasswd") => {
                let login = Value::read(text, self.echoed.take()?, "");
                return urls::password_in(text, login.span(), ':');
            }
            _ => {}
        }
        match self.syntax? {
            Syntax::Flag(flags) => password_at(text, self.flag_value(flags, word, span.start)?),
            Syntax::JoinedFlag => {
                let joined = word.strip_prefix("-p")?;
                password_at(text, span.end - joined.len())
            }
            Syntax::Login(flags, separator) => {
                let start = self.flag_value(flags, word, span.start)?;
                login_secret_at(text, start, separator)
            }
            Syntax::Argument(_) if word.starts_with('-') => None,
            Syntax::Argument(1) => {
                self.syntax = None;
                password_at(text, span.start)
            }
            Syntax::Argument(number) => {
                self.syntax = Some(Syntax::Argument(number - 1));
                None
            }
        }
    }

    /// Returns where the value of one of `flags` starts, if that is in `word`, which is at `start`.
    fn flag_value(&self, flags: &str, word: &str, start: usize) -> Option<usize> {
        for flag in flags.split(' ') {
            if self.recent[0] == flag {
                return Some(start);
            }
            match word.strip_prefix(flag) {
                Some(rest) if rest.starts_with('=') => return Some(start + flag.len() + 1),
                Some(rest) if flag.len() == 2 && !rest.is_empty() => return Some(start + 2),
                _ => {}
            }
        }
        None
    }
}

/// Returns the argument at `start`, unless it is a flag, a placeholder or a word about a flag.
fn password_at(text: &str, start: usize) -> Option<Range<usize>> {
    let value = Value::read(text, start, "");
    let is_password = value.text.len() >= 3
        && !value.text.starts_with(['-', ' '])
        && !values::is_placeholder(value.text)
        && !values::is_ordinary_word(value.text);
    is_password.then(|| value.span())
}

/// Returns the secret in the user and password at `start`.
fn login_secret_at(text: &str, start: usize, separator: char) -> Option<Range<usize>> {
    let login = Value::read(text, start, "");
    // OpenSSL can also be told where to look: `env:NAME`, `file:PATH`.
    if login.text.starts_with("env:") || login.text.starts_with("file:") {
        return None;
    }
    if separator == ':' {
        urls::login_secret_in(text, login.span())
    } else {
        urls::password_in(text, login.span(), separator)
    }
}

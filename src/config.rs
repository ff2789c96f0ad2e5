//! Settings: git config `agentnote.*` for a person, over a committed `.agentnote.toml` for the
//! team.

use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail};
use bstr::{BString, ByteSlice};

use crate::base::error::hint;
use crate::base::json::without_bom;

/// The name of the team's file, at the root of the work tree.
pub const TEAM_FILE: &str = ".agentnote.toml";

/// The git config key with the folder of the logbook that may stop this clone's commits and pushes.
pub const LOGBOOK_KEY: &str = "agentnote.logbook";
/// The git config key that says whether hooks give agents memories in this clone.
pub const MEMORY_KEY: &str = "agentnote.memory";
/// The config key that says how much of a note a push shares.
pub const SHARE_KEY: &str = "agentnote.share";
/// The exit code of a hook whose check of the logbook has failed. It is the only one that stops
/// git.
pub const REFUSED: u8 = 3;

/// How much of a note leaves the machine. Later variants are more private.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Share {
    /// Prompts and replies.
    #[default]
    Full,
    /// Prompts, and no replies.
    Prompts,
    /// Which lines an agent wrote, and no text.
    Attribution,
}

impl Share {
    /// The name in settings.
    pub fn name(self) -> &'static str {
        match self {
            Share::Full => "full",
            Share::Prompts => "prompts",
            Share::Attribution => "attribution",
        }
    }
}

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        [Share::Full, Share::Prompts, Share::Attribution]
            .into_iter()
            .find(|share| share.name().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| {
                format!("`share` is `{text}`, and must be `full`, `prompts` or `attribution`")
            })
    }
}

/// The settings in force.
#[derive(Clone, Debug)]
pub struct Config {
    /// Whether commits get an `Agentnote-Session` trailer.
    pub trailer: bool,
    /// Whether notes go along with a push.
    pub push: bool,
    /// How much of them does.
    pub share: Share,
    /// The remote that keeps the notes, if that is not the one that keeps the code.
    pub remote: Option<String>,
    /// More patterns to redact.
    pub redact: Vec<String>,
}

impl Config {
    /// Reads the team's file, if there is one, and then the person's settings, of which `git` gives
    /// every value.
    ///
    /// `agreed` is that file on the default branch, which the one at hand can only make more
    /// private.
    ///
    /// A setting that cannot be read is an error and never a default: it may be the one that keeps
    /// prompts private.
    pub fn load(
        team: Option<&[u8]>,
        agreed: Option<&[u8]>,
        git: impl Fn(&str) -> Vec<BString>,
    ) -> Result<Self> {
        let mut config = Self::of_team(team, "")?;
        let agreed = Self::of_team(agreed.filter(|_| agreed != team), " on the default branch")?;
        config.push &= agreed.push;
        config.share = config.share.max(agreed.share);
        config.remote = config.remote.or(agreed.remote);
        config.redact.extend(agreed.redact);
        config
            .read_personal(git)
            .context("cannot read git config")?;
        Ok(config)
    }

    fn of_team(file: Option<&[u8]>, place: &str) -> Result<Self> {
        let mut config = Config {
            trailer: true,
            push: true,
            share: Share::Full,
            remote: None,
            redact: Vec::new(),
        };
        if let Some(file) = file {
            config.read_team(file).with_context(|| format!("cannot read {TEAM_FILE}{place}")).context(hint(
                "its settings are `trailer`, `push`, `share`, `remote` and `redact`; nothing is lost meanwhile",
            ))?;
        }
        Ok(config)
    }

    fn read_team(&mut self, bytes: &[u8]) -> Result<()> {
        let text = without_bom(bytes)
            .to_str()
            .map_err(|_| anyhow!("it is not UTF-8"))?;
        let document = toml_edit::Document::parse(text).map_err(|error| {
            let line = error.span().map_or(1, |span| {
                text.as_bytes()[..span.start].find_iter("\n").count() + 1
            });
            anyhow!("{} at line {line}", error.message().trim_end())
        })?;
        // The same keys under `[agentnote]`, as in git config, are an easy thing to write.
        let section = document
            .get("agentnote")
            .and_then(|item| item.as_table_like());
        for (key, item) in document
            .iter()
            .chain(section.into_iter().flat_map(|section| section.iter()))
        {
            let string = || {
                item.as_str()
                    .with_context(|| format!("`{key}` must be a string"))
            };
            let boolean = || {
                item.as_bool()
                    .with_context(|| format!("`{key}` must be true or false"))
            };
            match key.to_ascii_lowercase().as_str() {
                "trailer" => self.trailer = boolean()?,
                "push" => self.push = boolean()?,
                "share" => self.share = string()?.parse().map_err(anyhow::Error::msg)?,
                "remote"
                    if string()?.contains([':', '/', '\\'])
                        || string()?.starts_with(['.', '-']) =>
                {
                    bail!(
                        "`remote` must be the name of a remote: a committed file cannot name a host or a path"
                    )
                }
                "remote" => self.remote = Some(string()?.to_owned()),
                "redact" => match item.as_array() {
                    Some(patterns) => {
                        for pattern in patterns {
                            self.redact.push(
                                pattern
                                    .as_str()
                                    .context("`redact` must hold strings")?
                                    .to_owned(),
                            );
                        }
                    }
                    None => self.redact.push(string()?.to_owned()),
                },
                // A teammate's later release may know more settings.
                _ => {}
            }
        }
        Ok(())
    }

    fn read_personal(&mut self, git: impl Fn(&str) -> Vec<BString>) -> Result<()> {
        for (key, setting) in [
            ("agentnote.trailer", &mut self.trailer),
            ("agentnote.push", &mut self.push),
        ] {
            if let Some(value) = git(key).pop() {
                let parsed = gix::config::Boolean::try_from(value.clone());
                *setting = parsed
                    .map_err(|_| anyhow!("`{key}` is `{value}`, and must be true or false"))?
                    .0;
            }
        }
        for value in git(SHARE_KEY) {
            self.share = self
                .share
                .max(value.to_string().parse().map_err(anyhow::Error::msg)?);
        }
        if let Some(remote) = git("agentnote.remote").pop() {
            self.remote = Some(remote.to_string()).filter(|remote| !remote.is_empty());
        }
        self.redact
            .extend(git("agentnote.redact").iter().map(ToString::to_string));
        Ok(())
    }
}

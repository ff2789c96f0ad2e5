//! Settings: git config `agentnote.*` for a person, over a committed `.agentnote.toml` for the
//! team.
//!
//! Any setting may be the one that keeps prompts private, so none is passed over. A value that
//! cannot be read is an error. A name that we do not know withholds all text: see
//! [`Config::misspelt`].

use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use bstr::{BString, ByteSlice};
use toml_edit::Item;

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
/// The exit code of a hook that stops git on purpose. No other does.
pub const REFUSED: u8 = 3;

const SECTION: &str = "agentnote";
/// The settings that the team's file may have.
const TEAM_SETTINGS: [&str; 6] = ["share", "talk", "push", "remote", "redact", "trailer"];
/// Those of them that keep text private.
const PRIVACY_SETTINGS: [&str; 5] = ["share", "talk", "push", "remote", "redact"];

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

/// Which turns without edits a note holds. The later variant is more private.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Talk {
    /// Every turn between the commit before and this one.
    All,
    /// Those that are about the commit.
    Related,
}

impl FromStr for Talk {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "all" => Ok(Talk::All),
            "related" => Ok(Talk::Related),
            _ => Err(anyhow!(
                "`talk` is `{text}`, and must be `related` or `all`"
            )),
        }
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
    /// Which turns without edits they hold.
    pub talk: Talk,
    /// The remote that keeps the notes, if that is not the one that keeps the code.
    pub remote: Option<String>,
    /// More patterns to redact.
    pub redact: Vec<String>,
    /// A sentence for each name that is no setting. While there is one, `share` is
    /// [`Share::Attribution`].
    pub misspelt: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Config {
            trailer: true,
            push: true,
            share: Share::Full,
            talk: Talk::Related,
            remote: None,
            redact: Vec::new(),
            misspelt: Vec::new(),
        }
    }
}

impl Config {
    /// Reads the team's file, if there is one, and then the person's settings, of which `git` gives
    /// every value.
    ///
    /// `agreed` is that file on the default branch, which the one at hand can only make more
    /// private.
    pub fn load(
        team: Option<&[u8]>,
        agreed: Option<&[u8]>,
        git: impl Fn(&str) -> Vec<BString>,
    ) -> Result<Self> {
        let mut config = Self::of_team(team, TEAM_FILE)?;
        if agreed.is_some() && agreed != team {
            let agreed = Self::of_team(agreed, &format!("{TEAM_FILE} on the default branch"))?;
            config.push &= agreed.push;
            config.share = config.share.max(agreed.share);
            config.talk = config.talk.max(agreed.talk);
            config.remote = config.remote.or(agreed.remote);
            config.redact.extend(agreed.redact);
            config.misspelt.extend(agreed.misspelt);
        }
        config
            .read_personal(git)
            .context("cannot read git config")?;
        Ok(config)
    }

    /// Withholds text if one of `keys`, the full names in git config, is a near miss of a setting
    /// that keeps it private.
    pub fn check_git_keys(&mut self, keys: &[String]) {
        for key in keys {
            if let Some(meant) = meant_by_git_key(key) {
                self.withhold(format!(
                    "`{key}` in git config is no setting; did you mean `{SECTION}.{meant}`?"
                ));
            }
        }
    }

    fn withhold(&mut self, reason: String) {
        self.share = Share::Attribution;
        self.misspelt.push(reason);
    }

    fn of_team(file: Option<&[u8]>, name: &str) -> Result<Self> {
        let mut config = Config::default();
        if let Some(bytes) = file {
            let advice = format!(
                "its settings are `{}`; nothing is lost meanwhile",
                TEAM_SETTINGS.join("`, `")
            );
            config
                .read_team(bytes, name)
                .with_context(|| format!("cannot read {name}"))
                .context(hint(advice))?;
        }
        Ok(config)
    }

    fn read_team(&mut self, bytes: &[u8], file_name: &str) -> Result<()> {
        let text = without_bom(bytes)
            .to_str()
            .map_err(|_| anyhow!("it is not UTF-8"))?;
        let document = toml_edit::Document::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let line = text.as_bytes()[..offset].find_iter("\n").count() + 1;
            anyhow!("{} at line {line}", error.message().trim_end())
        })?;
        for (key, item) in document.iter() {
            match item.as_table_like() {
                // The same keys under `[agentnote]`, as in git config, are an easy thing to write.
                Some(table) if key.eq_ignore_ascii_case(SECTION) => {
                    for (key, item) in table.iter() {
                        self.read_team_setting(key, item, file_name)?;
                    }
                }
                Some(table) => {
                    let first = table.iter().next().map_or(key, |(inner, _)| inner);
                    let meant = nearest(first, &TEAM_SETTINGS);
                    self.withhold(format!("{file_name} has no table `[{key}]`; did you mean `{meant}`, outside any table?"));
                }
                None => self.read_team_setting(key, item, file_name)?,
            }
        }
        Ok(())
    }

    fn read_team_setting(&mut self, key: &str, item: &Item, file_name: &str) -> Result<()> {
        match key.to_ascii_lowercase().as_str() {
            "trailer" => self.trailer = boolean(key, item)?,
            "push" => self.push = boolean(key, item)?,
            "share" => {
                let share = string(key, item)?.parse().map_err(anyhow::Error::msg)?;
                self.share = self.share.max(share);
            }
            "talk" => self.talk = string(key, item)?.parse()?,
            "remote" => {
                let name = string(key, item)?;
                // Or a pull request could send everyone's prompts to its author's server.
                ensure!(
                    !name.contains([':', '/', '\\']) && !name.starts_with(['.', '-']),
                    "`remote` must be the name of a remote: a committed file cannot name a host or a path"
                );
                self.remote = Some(name.to_owned());
            }
            "redact" => match item.as_array() {
                Some(patterns) => {
                    for pattern in patterns {
                        let pattern = pattern.as_str().context("`redact` must hold strings")?;
                        self.redact.push(pattern.to_owned());
                    }
                }
                None => self.redact.push(string(key, item)?.to_owned()),
            },
            _ => {
                let meant = nearest(key, &TEAM_SETTINGS);
                self.withhold(format!(
                    "`{key}` in {file_name} is no setting; did you mean `{meant}`?"
                ));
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
                *setting = git_boolean(key, value)?;
            }
        }
        for value in git(SHARE_KEY) {
            let share = value.to_string().parse().map_err(anyhow::Error::msg)?;
            self.share = self.share.max(share);
        }
        if let Some(value) = git("agentnote.talk").pop() {
            self.talk = value.to_string().parse()?;
        }
        if let Some(remote) = git("agentnote.remote").pop() {
            self.remote = Some(remote.to_string()).filter(|remote| !remote.is_empty());
        }
        self.redact
            .extend(git("agentnote.redact").iter().map(ToString::to_string));
        Ok(())
    }
}

/// Reads the `value` of a boolean `key` of git config.
pub fn git_boolean(key: &str, value: BString) -> Result<bool> {
    match gix::config::Boolean::try_from(value.clone()) {
        Ok(parsed) => Ok(parsed.0),
        Err(_) => Err(anyhow!("`{key}` is `{value}`, and must be true or false")),
    }
}

fn string<'a>(key: &str, item: &'a Item) -> Result<&'a str> {
    item.as_str()
        .with_context(|| format!("`{key}` must be a string"))
}

fn boolean(key: &str, item: &Item) -> Result<bool> {
    item.as_bool()
        .with_context(|| format!("`{key}` must be true or false"))
}

/// The privacy setting that a key of git config was most likely meant to be, unless it is one or is
/// like none.
fn meant_by_git_key(key: &str) -> Option<&'static str> {
    let key = key.to_ascii_lowercase();
    let (section, rest) = key.split_once('.')?;
    let name = rest.rsplit('.').next()?;
    if !section.contains(SECTION) && strsim::osa_distance(section, SECTION) > 2 {
        return None;
    }
    // Only `push` can be set for one remote, as `agentnote.REMOTE.push`.
    let is_right = PRIVACY_SETTINGS.contains(&rest) || name == "push";
    if section == SECTION && is_right {
        return None;
    }
    PRIVACY_SETTINGS.into_iter().find(|setting| {
        // `sharing` and `noPush` have the stem of a name; `sahre` is a slip of the fingers.
        name.contains(&setting[..4]) || strsim::osa_distance(name, setting) <= setting.len() / 3
    })
}

fn nearest(typed: &str, names: &[&'static str]) -> &'static str {
    let typed = typed.to_ascii_lowercase();
    let best = names
        .iter()
        .max_by(|a, b| strsim::jaro_winkler(&typed, a).total_cmp(&strsim::jaro_winkler(&typed, b)));
    best.copied().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn team(text: &str) -> Config {
        Config::load(Some(text.as_bytes()), None, |_| Vec::new()).unwrap()
    }

    #[test]
    fn an_unknown_name_in_the_teams_file_withholds_text_and_names_the_nearest() {
        for (text, meant) in [
            ("sharing = 'prompts'", "`share`"),
            ("[privacy]\npush = false", "`push`"),
            ("[agentnote]\nredcat = 'x'", "`redact`"),
        ] {
            let config = team(text);
            assert_eq!(config.share, Share::Attribution, "{text}");
            assert!(config.misspelt[0].contains(meant), "{:?}", config.misspelt);
        }
    }

    #[test]
    fn a_later_share_setting_does_not_undo_the_withholding() {
        assert_eq!(
            team("pusj = false\nshare = 'full'").share,
            Share::Attribution
        );
    }

    #[test]
    fn near_misses_in_git_config_are_found() {
        for (key, meant) in [
            ("agentnote.sahre", "share"),
            ("agentnote.sharing", "share"),
            ("agentnotes.share", "share"),
            ("agent-note.push", "push"),
            ("git-agentnote.redact", "redact"),
            ("agentnote.origin.share", "share"),
            ("agentnote.noPush", "push"),
        ] {
            assert_eq!(meant_by_git_key(key), Some(meant), "{key}");
        }
    }

    #[test]
    fn right_keys_and_those_of_others_are_no_near_misses() {
        for key in [
            "agentnote.Share",
            "agentnote.origin.push",
            "agentnote.memory",
            "agentnote.forge",
            "remote.origin.push",
            "core.sharedRepository",
        ] {
            assert_eq!(meant_by_git_key(key), None, "{key}");
        }
    }
}

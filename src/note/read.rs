//! Parses notes, including the older forms that Agent Note has written.

use anyhow::{Context as _, Result, bail, ensure};
use serde::{Deserialize, Deserializer};

use super::{Attribution, Context, File, LineCounts, Method, Note};
use crate::base::json::{self, Value};

impl Note {
    /// No note is read or written above this size.
    pub const MAX_BYTES: usize = 32 << 20;

    /// Parses a blob. Git's own merging of notes joins their texts, so it may hold several: they
    /// are merged.
    pub fn parse(bytes: &[u8]) -> Result<Note> {
        if let Ok(note) = Self::parse_one(bytes) {
            return Ok(note);
        }
        let notes = json::documents(bytes)
            .into_iter()
            .map(Self::parse_one)
            .collect::<Result<Vec<_>>>()?;
        notes
            .into_iter()
            .reduce(Note::merge)
            .context("the note is empty")
    }

    fn parse_one(bytes: &[u8]) -> Result<Note> {
        #[derive(Deserialize)]
        struct Versioned {
            v: u32,
        }
        ensure!(
            json::without_bom(bytes)
                .trim_ascii_start()
                .starts_with(b"{"),
            "it is not a JSON object"
        );
        let parsed = json::parse::<Note>(bytes);
        // A later format may give known fields other shapes, and its version is then the better
        // complaint.
        match parsed
            .as_ref()
            .map(|note| note.v)
            .or_else(|_| json::parse(bytes).map(|note: Versioned| note.v))
        {
            Ok(0) => bail!("it has no version"),
            Ok(version) if version > Note::VERSION => {
                bail!(
                    "it has format version {version}, and this release reads {}: upgrade git-agentnote",
                    Note::VERSION
                )
            }
            _ => parsed.map(Note::upgraded),
        }
    }

    fn upgraded(mut self) -> Self {
        if self.agent.as_deref() == Some("claude-code") {
            self.agent = Some("claude".to_owned());
        }
        for interaction in &mut self.interactions {
            if let Some(text) = interaction
                .extra
                .remove("context")
                .as_ref()
                .and_then(json::text)
            {
                let kind = "reference".to_owned();
                let source = "previous_response".to_owned();
                interaction.contexts.insert(
                    0,
                    Context {
                        kind,
                        source,
                        text,
                        ..Context::default()
                    },
                );
            }
        }
        if self.extra.contains_key("ai_ratio") && self.attribution == Attribution::default() {
            self.unflatten();
        }
        self
    }

    /// The first form kept the ratio and two lists of paths at the top.
    fn unflatten(&mut self) {
        let mut take = |name: &str| self.extra.remove(name).unwrap_or(Value::Null);
        let paths = take("files_in_commit");
        let by_ai = take("files_by_ai");
        let [ratio, ai_added, total_added, deleted] = [
            "ai_ratio",
            "ai_added_lines",
            "total_added_lines",
            "deleted_lines",
        ]
        .map(|name| take(name).as_u64());
        self.files
            .extend(json::items(&paths).iter().filter_map(|path| {
                Some(File {
                    path: json::text(path)?,
                    by_ai: json::items(&by_ai).contains(path),
                    ..File::default()
                })
            }));
        let counts = ai_added.zip(total_added);
        self.attribution = Attribution {
            ai_ratio: ratio.unwrap_or(0).min(100) as u32,
            method: match counts {
                Some((_, 0)) => Method::None,
                Some(_) => Method::Line,
                None => Method::File,
            },
            lines: counts.map(|(ai_added, total_added)| LineCounts {
                ai_added,
                total_added,
                deleted: deleted.unwrap_or(0),
            }),
            ..Attribution::default()
        };
    }
}

pub(super) fn null_as_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

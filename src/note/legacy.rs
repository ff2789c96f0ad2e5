//! The forms that Agent Note writes, or once wrote.
//!
//! Its notes have no ranges and no counts for a file, and its interactions have no id and no time.

use super::{Attribution, Context, File, LineCounts, Method, Note};
use crate::base::json::{self, Value};

impl Note {
    /// Takes the files and the ratio of `old`, if Agent Note wrote that for the same files. Its
    /// counts cannot be worked out again.
    pub fn keep_counts_of_agent_note(&mut self, old: &Note) {
        let is_agent_notes = old
            .files
            .iter()
            .all(|file| file.ranges.is_none() && file.added.is_none());
        let has_same_files = old.files.len() == self.files.len()
            && self.files.iter().all(|file| old.file(&file.path).is_some());
        let has_no_lines = self.files.iter().all(|file| file.ai_added() == 0);
        if is_agent_notes && has_same_files && has_no_lines {
            self.files = old.files.clone();
            self.attribution = old.attribution.clone();
        }
    }

    /// Gives every interaction an id. Agent Note's go by their prompts, and must stay the same ones
    /// when a filter changes those.
    pub fn fix_interaction_ids(&mut self) {
        if self.interactions.iter().any(|one| one.id.is_empty()) {
            self.set_interactions(self.whole_interactions());
        }
    }

    /// For a while Agent Note wrote `v: 2` on its first, flat form. No later format may have that
    /// number.
    pub(super) fn renumber_flat_form(&mut self) {
        if self.v == 2 && self.extra.contains_key("ai_ratio") {
            self.v = 1;
        }
    }

    /// Rewrites the earlier forms as the present one.
    pub(super) fn upgraded(mut self) -> Self {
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
                ..LineCounts::default()
            }),
            ..Attribution::default()
        };
    }
}

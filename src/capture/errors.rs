//! The log of what hooks could not do. A hook has nobody to tell, so `status` and `doctor` tell for
//! it.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::base::error::{self, or_warn};
use crate::base::words::harmless;
use crate::base::{clock, files, json, platform};
use crate::redact::Redactor;

const FILE: &str = "errors.jsonl";
/// The ending of the empty file beside it, which says that it could not be written.
const UNLOGGED: &str = "unlogged";
/// At this size the older half of the log is dropped.
const MAX_BYTES: u64 = 64 << 10;
const MAX_MESSAGE: usize = 500;

/// One failure.
#[derive(Debug, Serialize, Deserialize)]
pub struct LoggedError {
    /// When it happened.
    pub time: Timestamp,
    /// The hook that it happened in.
    pub hook: String,
    /// Its causes.
    pub message: String,
}

/// Logs `error` in the repository or, if there is none or it cannot be written, with the user's own
/// state.
///
/// People paste this log into bug reports, so it is redacted.
pub fn log_error(store: Option<&Store>, hook: &str, error: &anyhow::Error) {
    let mut message = Redactor::new(platform::home().as_deref()).redact(&error::causes(error));
    message.truncate(message.floor_char_boundary(MAX_MESSAGE));
    log::error!("{hook}: {message}");
    let entry = LoggedError {
        time: clock::now(),
        hook: hook.to_owned(),
        message,
    };
    if paths(store).any(|log| append(&log, &entry).is_ok()) {
        return;
    }
    // On a full disk a file can still be made, if it is empty. Its time is all that it tells.
    let is_marked = paths(store).any(|log| File::create(log.with_extension(UNLOGGED)).is_ok());
    let told = writeln!(
        std::io::stderr(),
        "git-agentnote: {}",
        harmless(&entry.message)
    );
    if !is_marked && told.is_err() {
        log::error!("the error cannot be logged");
    }
}

fn append(log: &Path, entry: &LoggedError) -> Result<()> {
    if std::fs::metadata(log).is_ok_and(|meta| meta.len() > MAX_BYTES) {
        let text = files::read(log)?.unwrap_or_default();
        files::write_private(log, &text[text.len() / 2..])?;
    }
    files::append_lines(log, &serde_json::to_vec(entry)?)
}

/// The last failure that could not be written to `log`, if there was one.
fn unlogged(log: &Path) -> Option<LoggedError> {
    let mark = std::fs::metadata(log.with_extension(UNLOGGED)).ok()?;
    Some(LoggedError {
        time: mark.modified().ok()?.try_into().ok()?,
        hook: "hook".to_owned(),
        message: "an event or a commit was not recorded, and the cause could not be written down: \
            the disk was probably full"
            .to_owned(),
    })
}

/// Logs a `warning` that may hold for every event, unless the log of the last week has it.
pub fn log_once(store: &Store, hook: &str, warning: &str) {
    if recent_errors(store)
        .iter()
        .all(|logged| logged.message != warning)
    {
        log_error(Some(store), hook, &anyhow::anyhow!("{warning}"));
    }
}

/// The failures of the last week, oldest first.
pub fn recent_errors(store: &Store) -> Vec<LoggedError> {
    let since = clock::now() - jiff::SignedDuration::from_hours(7 * 24);
    let mut errors: Vec<LoggedError> = Vec::new();
    for path in paths(Some(store)) {
        let Some(Some(log)) = or_warn(files::read(&path), "some errors are not shown") else {
            continue;
        };
        for line in log.lines() {
            errors.extend(or_warn(json::parse(line), "an error is not shown"));
        }
    }
    errors.extend(paths(Some(store)).filter_map(|log| unlogged(&log)));
    errors.retain(|error| error.time > since);
    errors.sort_by_key(|error| error.time);
    errors
}

fn paths(store: Option<&Store>) -> impl Iterator<Item = PathBuf> {
    store
        .map(|store| store.path(FILE))
        .into_iter()
        .chain(platform::state_folder().map(|folder| folder.join(FILE)))
}

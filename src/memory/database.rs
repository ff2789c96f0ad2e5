//! Opens SQLite files that many processes use at once.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior};

use crate::base::wait::Patience;
use crate::base::{files, platform};

const PATIENCE: Duration = Duration::from_secs(30);

/// Opens the file at `path`, which only its owner can read.
pub(super) fn open(path: &Path) -> Result<Connection> {
    // Closing any handle of a file drops all of this process's locks on it, so one that exists is
    // left to SQLite.
    if !path.exists() {
        path.parent()
            .map(platform::create_private_folder)
            .transpose()?;
        _ = platform::private_file()
            .write(true)
            .create_new(true)
            .open(path);
    }
    let connection = Connection::open(path)?;
    let patience = Patience::new(PATIENCE);
    connection.busy_timeout(PATIENCE)?;
    // Changing the mode of a new file does not wait for others by itself.
    loop {
        match connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON",
        ) {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && patience.pause() => {}
            done => return Ok(done.map(|()| connection)?),
        }
    }
}

/// Starts a transaction that writes. It takes the lock at once, because SQLite cannot wait for it
/// later.
pub(super) fn write(connection: &Connection) -> Result<Transaction<'_>> {
    Ok(Transaction::new_unchecked(
        connection,
        TransactionBehavior::Immediate,
    )?)
}

pub(super) fn version(connection: &Connection) -> Result<u32> {
    Ok(connection.query_row("PRAGMA user_version", [], |row| row.get(0))?)
}

/// Runs the `steps` that the file has not had yet, each in a transaction.
pub(super) fn migrate(connection: &Connection, steps: &[&str]) -> Result<()> {
    while (version(connection)? as usize) < steps.len() {
        let transaction = write(connection)?;
        let done = version(&transaction)?;
        if let Some(step) = steps.get(done as usize) {
            transaction.execute_batch(&format!("{step}; PRAGMA user_version = {}", done + 1))?;
        }
        transaction.commit()?;
    }
    Ok(())
}

/// Both databases have a table of named values.
pub(super) fn get(connection: &Connection, name: &str) -> Result<Option<String>> {
    Ok(connection
        .prepare_cached("SELECT value FROM state WHERE name = ?")?
        .query_row([name], |row| row.get(0))
        .optional()?)
}

pub(super) fn set(connection: &Connection, name: &str, value: &str) -> Result<()> {
    Ok(connection
        .execute("REPLACE INTO state VALUES (?, ?)", [name, value])
        .map(drop)?)
}

/// The rows of a query, each as a tuple.
pub(super) fn rows<T>(
    connection: &Connection,
    sql: &str,
    values: impl rusqlite::Params,
) -> Result<Vec<T>>
where
    T: for<'a> TryFrom<&'a rusqlite::Row<'a>, Error = rusqlite::Error>,
{
    Ok(connection
        .prepare_cached(sql)?
        .query_map(values, |row| T::try_from(row))?
        .collect::<Result<_, _>>()?)
}

/// The one number that a query gives.
pub(super) fn count(
    connection: &Connection,
    sql: &str,
    values: impl rusqlite::Params,
) -> Result<usize> {
    let mut statement = connection.prepare_cached(sql)?;
    let count: i64 = statement.query_row(values, |row| row.get(0))?;
    Ok(usize::try_from(count)?)
}

/// Leaves no copy of what was deleted in the write-ahead log.
pub(super) fn flush(connection: &Connection) -> Result<()> {
    Ok(connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
}

pub(super) fn is_damage(error: &anyhow::Error) -> bool {
    let code = error
        .downcast_ref::<rusqlite::Error>()
        .and_then(rusqlite::Error::sqlite_error_code);
    matches!(
        code,
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
    )
}

/// Renames a database to `aside`, or removes it, with the files that SQLite keeps beside it.
pub(super) fn discard(path: &Path, aside: Option<&Path>) -> Result<()> {
    for suffix in ["-shm", "-wal", ""] {
        let [from, to] = [Some(path), aside].map(|path| {
            path.map(|path| std::path::PathBuf::from(format!("{}{suffix}", path.display())))
        });
        match (from.filter(|from| from.exists()), to) {
            (Some(from), Some(to)) => std::fs::rename(&from, to)
                .with_context(|| format!("cannot move {}", from.display()))?,
            (Some(from), None) => files::remove(&from)?,
            (None, _) => {}
        }
    }
    Ok(())
}

//! Opens SQLite files that many processes use at once.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior};

use crate::base::wait::Patience;
use crate::base::{files, platform};

/// How long to wait for another process's transaction.
const PATIENCE: Duration = Duration::from_secs(30);
/// The write-ahead log lets others read while one writes. `secure_delete` overwrites what is
/// deleted, so that forgotten text does not stay in the file.
const SETUP: &str =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON";
/// What SQLite adds to the name of a database for each of its files. The database itself is last.
const SUFFIXES: [&str; 3] = ["-shm", "-wal", ""];

/// Opens the file at `path`, which only its owner can read.
pub(super) fn open(path: &Path) -> Result<Connection> {
    // Closing any handle of a file drops all of this process's locks on it, so one that exists is
    // left to SQLite.
    if !path.exists() {
        create_private(path)?;
    }
    let connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    // Changing the mode of a new file does not wait for others by itself.
    let patience = Patience::new(PATIENCE);
    while let Err(error) = connection.execute_batch(SETUP) {
        let is_busy = error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy);
        if !is_busy || !patience.pause() {
            return Err(error.into());
        }
    }
    Ok(connection)
}

/// Makes an empty file that only its owner can read. SQLite would let others read it.
fn create_private(path: &Path) -> Result<()> {
    if let Some(folder) = path.parent() {
        platform::create_private_folder(folder)?;
    }
    match platform::private_file()
        .write(true)
        .create_new(true)
        .open(path)
    {
        Ok(_) => {}
        // Another process was quicker.
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        // SQLite is about to try too, and it reports the failure.
        Err(error) => log::warn!("cannot create {}: {error}", path.display()),
    }
    Ok(())
}

/// Starts a transaction that writes. It takes the lock at once, because SQLite cannot wait for it
/// later.
pub(super) fn write(connection: &Connection) -> Result<Transaction<'_>> {
    Ok(Transaction::new_unchecked(
        connection,
        TransactionBehavior::Immediate,
    )?)
}

/// Returns how many steps of [`migrate`] the file has had.
pub(super) fn version(connection: &Connection) -> Result<u32> {
    Ok(connection.query_row("PRAGMA user_version", [], |row| row.get(0))?)
}

/// Runs the `steps` that the file has not had yet, each in a transaction.
pub(super) fn migrate(connection: &Connection, steps: &[&str]) -> Result<()> {
    while (version(connection)? as usize) < steps.len() {
        let transaction = write(connection)?;
        // Another process may have run the step while this one waited for the lock.
        let done = version(&transaction)?;
        if let Some(step) = steps.get(done as usize) {
            transaction.execute_batch(&format!("{step}; PRAGMA user_version = {}", done + 1))?;
        }
        transaction.commit()?;
    }
    Ok(())
}

/// Reads the value `name` from the table `state`, which the memories and the index both have.
pub(super) fn get(connection: &Connection, name: &str) -> Result<Option<String>> {
    Ok(connection
        .prepare_cached("SELECT value FROM state WHERE name = ?")?
        .query_row([name], |row| row.get(0))
        .optional()?)
}

/// Writes the value `name` to the table `state`.
pub(super) fn set(connection: &Connection, name: &str, value: &str) -> Result<()> {
    connection.execute("REPLACE INTO state VALUES (?, ?)", [name, value])?;
    Ok(())
}

/// Returns the rows of a query, each as a tuple or as a type that reads itself from a row.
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

/// Returns the one number that a query gives.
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

/// Whether `error` says that the file is corrupt, or is no database at all.
pub(super) fn is_damage(error: &anyhow::Error) -> bool {
    let code = error
        .downcast_ref::<rusqlite::Error>()
        .and_then(rusqlite::Error::sqlite_error_code);
    matches!(
        code,
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
    )
}

/// Removes a database, with the files that SQLite keeps beside it.
pub(super) fn discard(path: &Path) -> Result<()> {
    for suffix in SUFFIXES {
        let file = with_suffix(path, suffix);
        if file.exists() {
            files::remove(&file)?;
        }
    }
    Ok(())
}

/// Renames a database to `aside`, with the files that SQLite keeps beside it.
pub(super) fn set_aside(path: &Path, aside: &Path) -> Result<()> {
    for suffix in SUFFIXES {
        let file = with_suffix(path, suffix);
        if file.exists() {
            std::fs::rename(&file, with_suffix(aside, suffix))
                .with_context(|| format!("cannot move {}", file.display()))?;
        }
    }
    Ok(())
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

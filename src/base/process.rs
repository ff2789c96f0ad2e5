//! Runs other programs.

use std::io::{Read, Seek};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::error::hint;
use super::platform;

/// The program that has all commands. `git-agentnote` leaves the large ones to it, so that hooks
/// start quickly.
pub fn full_program() -> Result<Command> {
    let name = "git-agentnote-full";
    let own = std::env::current_exe()
        .and_then(|own| platform::canonicalize(&own))
        .ok();
    let beside =
        own.map(|own| own.with_file_name(format!("{name}{}", std::env::consts::EXE_SUFFIX)));
    let found = beside
        .filter(|path| path.is_file())
        .or_else(|| platform::find_program(name));
    found
        .map(Command::new)
        .with_context(|| format!("this needs {name}, which is not installed"))
        .context(hint(
            "`cargo install` puts it beside git-agentnote: keep the two together",
        ))
}

/// Runs `command`, stops it at `deadline`, and returns what it printed. If it fails, the error
/// holds its complaint.
pub fn output(command: &mut Command, deadline: Option<Instant>) -> Result<Vec<u8>> {
    let name = std::path::Path::new(command.get_program())
        .file_stem()
        .unwrap_or_default()
        .display()
        .to_string();
    // Files, not pipes: an ssh that outlives a stopped git would keep a pipe open, and us waiting.
    let [mut output, mut errors] = [tempfile::tempfile()?, tempfile::tempfile()?];
    command
        .stdout(output.try_clone()?)
        .stderr(errors.try_clone()?);
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot start {name}"))?;
    let status = loop {
        let Some(deadline) = deadline else {
            break child.wait()?;
        };
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if Instant::now() > deadline {
            child.kill().and_then(|()| child.wait())?;
            bail!("{name} did not answer in time");
        }
        std::thread::sleep(Duration::from_millis(2));
    };
    let file = if status.success() {
        &mut output
    } else {
        &mut errors
    };
    let mut printed = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut printed)?;
    if !status.success() {
        let lines = printed
            .lines()
            .map(ByteSlice::trim)
            .filter(|line| !line.is_empty() && !line.starts_with(b"hint:"));
        let said = bstr::join("; ", lines.take(4));
        bail!(
            "{name} failed: {}",
            if said.is_empty() {
                status.to_string().into()
            } else {
                said.to_str_lossy()
            }
        );
    }
    Ok(printed)
}

//! Runs other programs.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::error::hint;
use super::{files, platform};

/// The version of this program.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Starts the first argument that `git-agentnote` gives to `git-agentnote-full`. Its version
/// follows.
pub const CALLER_OPTION: &str = "--expect-version=";

/// Prepares to run the program that has all commands. `git-agentnote` leaves the large ones to it,
/// so that hooks start quickly.
///
/// The two share files and requests, so that program refuses a caller of another version.
pub fn full_program() -> Result<Command> {
    let program = find_full_program()
        .context("this needs git-agentnote-full, which is not installed")
        .context(hint(
            "`cargo install` with the default features puts it beside git-agentnote",
        ))?;
    let mut command = Command::new(program);
    command.arg(format!("{CALLER_OPTION}{VERSION}"));
    Ok(command)
}

/// Looks for `git-agentnote-full` beside this program, and then on `PATH`.
pub fn find_full_program() -> Option<PathBuf> {
    let name = "git-agentnote-full";
    if let Ok(own) = std::env::current_exe() {
        let beside =
            files::resolve(&own).with_file_name(format!("{name}{}", std::env::consts::EXE_SUFFIX));
        if beside.is_file() {
            return Some(beside);
        }
    }
    platform::find_program(name)
}

/// How a program ended, and what it printed.
pub struct Ended {
    name: String,
    status: ExitStatus,
    /// Its standard output.
    pub output: Vec<u8>,
    errors: Vec<u8>,
}

impl Ended {
    /// Says on one line that it failed, and why in its own words.
    pub fn complaint(&self) -> String {
        const MAX_LINES: usize = 4;
        let lines = ByteSlice::lines(self.errors.as_slice())
            .map(ByteSlice::trim)
            .filter(|line| !line.is_empty() && !line.starts_with(b"hint:"));
        let said = bstr::join("; ", lines.take(MAX_LINES));
        if said.is_empty() {
            format!("{} failed: {}", self.name, self.status)
        } else {
            format!("{} failed: {}", self.name, said.to_str_lossy())
        }
    }
}

/// Runs `command`, stops it at `deadline`, and returns what it printed. If it fails, the error
/// holds its complaint.
pub fn output(command: &mut Command, deadline: Option<Instant>) -> Result<Vec<u8>> {
    let ended = run(command, deadline)?;
    if !ended.status.success() {
        bail!(ended.complaint());
    }
    Ok(ended.output)
}

/// Runs `command` to its end, whatever its exit code, and stops it at `deadline`.
pub fn run(command: &mut Command, deadline: Option<Instant>) -> Result<Ended> {
    let name = name_of(command);
    // Files, not pipes: an ssh that outlives a stopped git would keep a pipe open, and us waiting.
    let output = tempfile::tempfile()?;
    let errors = tempfile::tempfile()?;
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
            child.kill()?;
            child.wait()?;
            bail!("{name} did not answer in time");
        }
        std::thread::sleep(Duration::from_millis(2));
    };
    Ok(Ended {
        name,
        status,
        output: read_back(output)?,
        errors: read_back(errors)?,
    })
}

/// Runs `command`, and gives `visit` each line that it prints, without the ending. The program is
/// stopped if `visit` breaks off or fails.
pub fn each_line(
    command: &mut Command,
    visit: impl FnMut(&[u8]) -> Result<ControlFlow<()>>,
) -> Result<ControlFlow<()>> {
    let name = name_of(command);
    let errors = tempfile::tempfile()?;
    command.stdout(Stdio::piped()).stderr(errors.try_clone()?);
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot start {name}"))?;
    let output = child.stdout.take().context("the program has no output")?;
    let flow = read_lines(BufReader::new(output), visit);
    if !matches!(flow, Ok(ControlFlow::Continue(()))) {
        child.kill()?;
        child.wait()?;
        return flow;
    }
    let ended = Ended {
        name,
        status: child.wait()?,
        output: Vec::new(),
        errors: read_back(errors)?,
    };
    if !ended.status.success() {
        bail!(ended.complaint());
    }
    flow
}

fn read_lines(
    mut input: impl BufRead,
    mut visit: impl FnMut(&[u8]) -> Result<ControlFlow<()>>,
) -> Result<ControlFlow<()>> {
    let mut line = Vec::new();
    while input.read_until(b'\n', &mut line)? > 0 {
        if visit(line.strip_suffix(b"\n").unwrap_or(&line))?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
        line.clear();
    }
    Ok(ControlFlow::Continue(()))
}

/// What messages call the program of `command`.
fn name_of(command: &Command) -> String {
    let program = PathBuf::from(command.get_program());
    let stem = program.file_stem().unwrap_or_default();
    stem.display().to_string()
}

fn read_back(mut file: File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

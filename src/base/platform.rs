//! Everything that differs between Linux, macOS and Windows.

use std::env;
use std::fs::{self, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The user's home folder.
pub fn home() -> Option<PathBuf> {
    env_path("HOME").or_else(env::home_dir)
}

/// The value of a variable that names a path, unless it is unset or empty.
pub fn env_path(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// The value of a variable, unless it is unset or blank.
pub fn variable(name: &str) -> Option<String> {
    env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

/// Runs `command` in the place of this process, where the system can, and else waits for it.
/// Returns its exit code.
pub fn hand_over(command: &mut Command) -> io::Result<u8> {
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(command));
    #[cfg(not(unix))]
    Ok(command.status()?.code().unwrap_or(1) as u8)
}

/// Where this program keeps state that belongs to no repository.
pub fn state_folder() -> Option<PathBuf> {
    let base = env_path(if cfg!(windows) {
        "LOCALAPPDATA"
    } else {
        "XDG_STATE_HOME"
    });
    Some(
        base.or_else(|| Some(home()?.join(".local/state")))?
            .join("git-agentnote"),
    )
}

/// Where it keeps the user's data: memories, and the embedding model.
pub fn data_folder() -> Option<PathBuf> {
    let usual = if cfg!(target_os = "macos") {
        "Library/Application Support"
    } else {
        ".local/share"
    };
    let base = env_path(if cfg!(windows) {
        "APPDATA"
    } else {
        "XDG_DATA_HOME"
    });
    Some(
        base.or_else(|| Some(home()?.join(usual)))?
            .join("git-agentnote"),
    )
}

/// Looks for a program on `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let endings: &[&str] = if cfg!(windows) {
        &[".exe", ".cmd"]
    } else {
        &[""]
    };
    env::split_paths(&env::var_os("PATH")?)
        .flat_map(|folder| {
            endings
                .iter()
                .map(move |ending| folder.join(format!("{name}{ending}")))
        })
        .find(|path| is_executable(path))
}

/// Like [`fs::canonicalize`], without the `\\?\` prefix that git does not use on Windows.
pub fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

/// The file that a URL's path names. On Windows that reads `/c:/a`.
pub fn path_of_url(path: &str) -> PathBuf {
    path.strip_prefix('/')
        .filter(|rest| rest.get(1..2) == Some(":"))
        .unwrap_or(path)
        .into()
}

/// Options for creating a file that only its owner can read.
pub fn private_file() -> OpenOptions {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Creates a folder and its parents, for their owner only.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Whether git would run the file as a hook.
pub fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    let may_run = |meta: &fs::Metadata| std::os::unix::fs::MetadataExt::mode(meta) & 0o111 != 0;
    #[cfg(not(unix))]
    let may_run = |_: &fs::Metadata| true;
    fs::metadata(path).is_ok_and(|meta| meta.is_file() && may_run(&meta))
}

/// Lets everyone run the file.
pub fn make_executable(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755));
    #[cfg(not(unix))]
    fs::metadata(path).map(drop)
}

/// Makes a write past the limit on file sizes an error like any other. Left alone, the system ends
/// the process.
pub fn survive_size_limit() {
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
}

/// Returns a flag that is set, in place of the process ending, when the system asks it to end.
pub fn on_termination() -> std::sync::Arc<std::sync::atomic::AtomicBool> {
    let flag = std::sync::Arc::default();
    #[cfg(unix)]
    for signal in [
        signal_hook::consts::SIGTERM,
        signal_hook::consts::SIGINT,
        signal_hook::consts::SIGHUP,
    ] {
        _ = signal_hook::flag::register(signal, std::sync::Arc::clone(&flag));
    }
    flag
}

/// Shows a notification on the desktop, if there is one. The texts are passed as data, and never as
/// code.
pub fn notify(title: &str, body: &str) {
    let mut command;
    if cfg!(target_os = "macos") {
        let script = [
            "on run argv",
            "display notification (item 2 of argv) with title (item 1 of argv)",
            "end run",
        ];
        command = Command::new("osascript");
        command
            .args(script.into_iter().flat_map(|line| ["-e", line]))
            .args([title, body]);
    } else if cfg!(windows) {
        let script = "Add-Type -AssemblyName System.Windows.Forms; $n = New-Object Windows.Forms.NotifyIcon; \
            $n.Icon = [Drawing.SystemIcons]::Information; $n.Visible = $true; \
            $n.ShowBalloonTip(5000, $env:NOTE_TITLE, $env:NOTE_BODY, 'Info'); Start-Sleep 6; $n.Dispose()";
        command = Command::new("powershell");
        command
            .args(["-NoProfile", "-Command", script])
            .env("NOTE_TITLE", title)
            .env("NOTE_BODY", body);
    } else {
        // Desktops read the body as markup.
        command = Command::new("notify-send");
        command.args([
            "--app-name=git-agentnote",
            "--",
            title,
            &body.replace('&', "&amp;").replace('<', "&lt;"),
        ]);
    }
    start_detached(&mut command);
}

/// Starts `command` with no input or output, in a group of its own, and does not wait for it.
pub fn start_detached(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    if let Ok(mut child) = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
    {
        _ = std::thread::Builder::new().spawn(move || child.wait());
    }
}

/// The command lines of the processes above this one, from its parent up, each as its words.
pub fn ancestors() -> impl Iterator<Item = Vec<String>> {
    const MAX_DEPTH: usize = 12;
    let above = std::iter::successors(process(std::process::id()), |(parent, _)| process(*parent));
    above.skip(1).take(MAX_DEPTH).map(|(_, words)| words)
}

/// The parent and the command line of a process.
#[cfg(target_os = "linux")]
fn process(id: u32) -> Option<(u32, Vec<String>)> {
    let read = |name| {
        Some(String::from_utf8_lossy(&fs::read(format!("/proc/{id}/{name}")).ok()?).into_owned())
    };
    let parent = read("stat")?
        .rsplit_once(')')?
        .1
        .split_whitespace()
        .nth(1)?
        .parse()
        .ok()?;
    Some((
        parent,
        read("cmdline")?
            .split_terminator('\0')
            .map(str::to_owned)
            .collect(),
    ))
}

/// The parent and the command line of a process.
#[cfg(not(target_os = "linux"))]
fn process(id: u32) -> Option<(u32, Vec<String>)> {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
    let mut system = System::new().ok()?;
    let id = Pid::from_u32(id);
    let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, wanted);
    let process = system.process(id)?;
    let words = process
        .cmd()
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    Some((process.parent()?.as_u32(), words))
}

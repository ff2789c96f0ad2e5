//! Everything that differs between Linux, macOS and Windows.

use std::env;
use std::fs::{self, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Whether the system's own shell is of the family of sh. On Windows it is PowerShell or cmd.
pub const HAS_POSIX_SHELL: bool = !cfg!(windows);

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

/// Starts this program again in the place of this process, if that lets its threads share a heap.
///
/// glibc gives each thread its own, and keeps what is freed there for that heap alone. A program
/// that runs all day, with work on ever new threads, would hold twice the memory. Safe code can
/// change that only through the environment.
pub fn restart_with_one_heap() -> io::Result<()> {
    const VARIABLE: &str = "MALLOC_ARENA_MAX";
    if cfg!(all(target_os = "linux", target_env = "gnu")) && env::var_os(VARIABLE).is_none() {
        let mut again = Command::new(env::current_exe()?);
        hand_over(again.args(env::args_os().skip(1)).env(VARIABLE, "1"))?;
    }
    Ok(())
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

/// Where desktop programs keep the user's settings.
pub fn desktop_settings_folder() -> Option<PathBuf> {
    if cfg!(windows) {
        env_path("APPDATA")
    } else if cfg!(target_os = "macos") {
        Some(home()?.join("Library/Application Support"))
    } else {
        env_path("XDG_CONFIG_HOME").or_else(|| Some(home()?.join(".config")))
    }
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

/// Runs `work`, which must be short. If the system asks the process to end meanwhile, as Ctrl-C
/// does, it ends afterwards.
#[cfg(unix)]
pub fn without_interruption<T>(work: impl FnOnce() -> T) -> T {
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
    use std::sync::{Arc, LazyLock};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    use signal_hook::{flag, low_level};

    /// Whether a signal may end the process at once, and the last one that came.
    static STATE: LazyLock<(Arc<AtomicBool>, Arc<AtomicUsize>)> = LazyLock::new(|| {
        let may_end = Arc::new(AtomicBool::new(true));
        let last = Arc::new(AtomicUsize::new(0));
        for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
            let registered = flag::register_conditional_default(signal, Arc::clone(&may_end))
                .and_then(|_| flag::register_usize(signal, Arc::clone(&last), signal as usize));
            if let Err(error) = registered {
                log::warn!("signal {signal} cannot be put off: {error}");
            }
        }
        (may_end, last)
    });
    let (may_end, last) = &*STATE;
    may_end.store(false, Ordering::SeqCst);
    let result = work();
    may_end.store(true, Ordering::SeqCst);
    if let signal @ 1.. = last.swap(0, Ordering::SeqCst)
        && let Err(error) = low_level::emulate_default_handler(signal as i32)
    {
        log::warn!("signal {signal} is ignored: {error}");
    }
    result
}

/// Runs `work`. Windows has no safe way to put off the end of a process, so there a lock that is
/// left behind waits for the next run to find it stale.
#[cfg(not(unix))]
pub fn without_interruption<T>(work: impl FnOnce() -> T) -> T {
    work()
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
    if let Err(error) = start_detached(&mut command) {
        log::debug!("no notification is shown: {error}");
    }
}

/// Starts `command` with no input or output, in a group of its own, and does not wait for it.
pub fn start_detached(command: &mut Command) -> io::Result<()> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    // A program that lives long would otherwise collect dead children.
    if let Err(error) = std::thread::Builder::new().spawn(move || child.wait()) {
        log::debug!("nobody waits for a child process: {error}");
    }
    Ok(())
}

/// Prepares `program` with `words`, which hold no space, to be detached and to outlive whoever
/// reads this process's output.
pub fn outliving(program: &Path, words: &[&str]) -> Command {
    if !cfg!(windows) {
        let mut command = Command::new(program);
        command.args(words);
        return command;
    }
    // On Windows a child inherits our pipes whatever its own streams are. What `Start-Process`
    // starts does not.
    let script = "Start-Process -WindowStyle Hidden $env:AGENTNOTE_PROGRAM $env:AGENTNOTE_WORDS";
    let mut command = Command::new("powershell");
    command
        .args(["-NoProfile", "-Command", script])
        .env("AGENTNOTE_PROGRAM", program)
        .env("AGENTNOTE_WORDS", words.join(" "));
    command
}

/// A process that is running.
pub struct Process {
    /// Its id.
    pub id: u32,
    /// The words of its command line.
    pub words: Vec<String>,
    parent: Option<u32>,
}

/// The processes above this one, from its parent up.
pub fn ancestors() -> impl Iterator<Item = Process> {
    const MAX_DEPTH: usize = 12;
    let chain = std::iter::successors(process(std::process::id()), |child| process(child.parent?));
    chain.skip(1).take(MAX_DEPTH)
}

/// Looks a process up, unless it has ended.
#[cfg(target_os = "linux")]
pub fn process(id: u32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    // A zombie has ended, and only waits for its parent to notice.
    if fields.next()? == "Z" {
        return None;
    }
    let line = fs::read(format!("/proc/{id}/cmdline")).ok()?;
    let words = String::from_utf8_lossy(&line)
        .split_terminator('\0')
        .map(str::to_owned)
        .collect();
    Some(Process {
        id,
        words,
        parent: fields.next()?.parse().ok(),
    })
}

/// Looks a process up, unless it has ended.
#[cfg(not(target_os = "linux"))]
pub fn process(id: u32) -> Option<Process> {
    use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

    let mut system = System::new().ok()?;
    let pid = Pid::from_u32(id);
    let wanted = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, wanted);
    let found = system.process(pid)?;
    if found.status() == ProcessStatus::Zombie {
        return None;
    }
    let words = found
        .cmd()
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    Some(Process {
        id,
        words,
        parent: found.parent().map(Pid::as_u32),
    })
}

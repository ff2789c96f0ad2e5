"""Installs a release of the programs beside $AGENTNOTE_BIN as a user would: from a server, with no Rust on PATH."""

import functools
import http.server
import os
import platform
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from package import PROGRAMS, PROJECT, VERSION

LINUX = f"{platform.machine()}-unknown-linux-gnu"
WINDOWS = "x86_64-pc-windows-msvc"
MAX_INSTALL_SECONDS = 10
# What a user's machine has. PATH holds these alone, so nothing can lean on cargo or on an installed copy.
SYSTEM_TOOLS = (
    "awk bash cat cp curl dirname find git grep gzip man mkdir mktemp mv rm sh sha256sum sort tar uname unzip"
)

Finished = subprocess.CompletedProcess[str]


@dataclass(frozen=True)
class Release:
    """The programs, the folder with the release's files, and the address of the server that has them."""

    built: Path
    files: Path
    url: str

    def wheel(self) -> Path:
        (wheel,) = self.files.glob("*manylinux*.whl")
        return wheel


class Machine:
    """A new user's home and variables."""

    def __init__(self, folder: Path) -> None:
        self.home = folder / "Ada's [home]"
        self.home.mkdir()
        self.bin = self.home / ".local/bin"
        self.tools = folder / "tools"
        self.tools.mkdir()
        for name in SYSTEM_TOOLS.split():
            (self.tools / name).symlink_to(tool(name))
        self.env = {"HOME": str(self.home), "PATH": str(self.tools), "GIT_CONFIG_NOSYSTEM": "1", "LANG": "C.UTF-8"}

    def attempt(self, *command: str | Path, **variables: str) -> Finished:
        env = self.env | variables
        return subprocess.run(command, cwd=self.home, env=env, capture_output=True, text=True, check=False, timeout=120)

    def run(self, *command: str | Path, **variables: str) -> str:
        done = self.attempt(*command, **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def install(self, *command: str | Path, **variables: str) -> str:
        started = time.monotonic()
        said = self.run(*command, **variables)
        seconds = time.monotonic() - started
        print(f"installed in {seconds:.1f} s")
        assert seconds < MAX_INSTALL_SECONDS
        return said

    def pretend_to_be(self, system: str, processor: str) -> None:
        uname = self.tools / "uname"
        uname.unlink()
        uname.write_text(f'#!/bin/sh\nif [ "$1" = -s ]; then echo {system}; else echo {processor}; fi\n')
        uname.chmod(0o755)

    def installed(self) -> list[str]:
        return sorted(path.name for path in self.bin.glob("*"))

    def check_programs(self, release: Release) -> None:
        """What is on PATH is the programs themselves, with no launcher, and they work."""
        for name in PROGRAMS:
            assert same_bytes(self.bin / name, release.built / name)
        self.run("sh", PROJECT / "packaging/try-installed", self.bin)


def tool(name: str) -> str:
    path = shutil.which(name)
    assert path, f"{name} is not installed"
    return path


def same_bytes(one: Path, other: Path) -> bool:
    """A function, so that a failed assertion does not print two programs."""
    return one.read_bytes() == other.read_bytes()


def package(*args: str | Path) -> None:
    subprocess.run([sys.executable, PROJECT / "packaging/package.py", *args], check=True)


@pytest.fixture(scope="session")
def release(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Release]:
    built = tmp_path_factory.mktemp("built")
    files = tmp_path_factory.mktemp("release")
    for name in PROGRAMS:
        # A release is stripped too. The Windows archive gets these same programs, so that they start here.
        subprocess.run(["strip", "-o", built / name, Path(os.environ["AGENTNOTE_BIN"]).with_name(name)], check=True)
        os.link(built / name, built / f"{name}.exe")
    for target in [LINUX, WINDOWS]:
        package("programs", "--built", built, "--target", target, "--out", files)

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=str(files))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        package("installers", "--url", url, "--out", files)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield Release(built, files, url)
        server.shutdown()


@pytest.fixture
def machine(tmp_path: Path) -> Machine:
    return Machine(tmp_path)


@pytest.fixture
def wrong_mirror(release: Release, tmp_path: Path) -> str:
    """The address of files that have the archives' names, and other contents."""
    mirror = tmp_path / "mirror"
    mirror.mkdir()
    for archive in release.files.glob("git-agentnote-*"):
        (mirror / archive.name).write_text("something else")
    return mirror.as_uri()


def test_the_checksums_cover_every_file(release: Release) -> None:
    checked = subprocess.check_output(["sha256sum", "--check", "SHA256SUMS"], cwd=release.files, text=True)
    assert checked.count(": OK") == len(list(release.files.iterdir())) - 1


def test_uv_installs_the_wheel(release: Release, machine: Machine) -> None:
    machine.install(tool("uv"), "tool", "install", "--offline", "--python", sys.executable, release.wheel())
    machine.check_programs(release)


def test_pipx_installs_the_wheel(release: Release, machine: Machine, tmp_path: Path) -> None:
    # pip is pipx's backend for those who do not have uv. On its first use pipx downloads a pip of its own, for which
    # it needs this machine's settings. That is no part of installing the wheel.
    pipx = {
        "PIPX_DEFAULT_BACKEND": "pip",
        "PIPX_HOME": str(tmp_path / "pipx"),
        "PIPX_SHARED_LIBS": str(tmp_path / "pipx-shared"),
    }
    subprocess.run([tool("pipx"), "upgrade-shared"], env=os.environ | pipx, check=True)
    machine.install(tool("pipx"), "install", release.wheel(), PIP_NO_INDEX="1", **pipx)
    machine.check_programs(release)


def test_the_shell_installer_works_from_a_pipe(release: Release, machine: Machine) -> None:
    said = machine.install("sh", "-c", f"curl -fsSL {release.url}/install.sh | sh")
    assert "Add that folder to PATH" in said
    assert machine.installed() == PROGRAMS
    machine.check_programs(release)
    manual = machine.run("man", "--where", "git-agentnote", PATH=f"{machine.bin}:{machine.tools}")
    assert manual.startswith(str(machine.home))


def test_the_shell_installer_works_with_wget(release: Release, machine: Machine) -> None:
    (machine.tools / "curl").unlink()
    (machine.tools / "wget").symlink_to(tool("wget"))
    machine.run("sh", release.files / "install.sh", AGENTNOTE_INSTALL_DIR="programs")
    machine.run("sh", PROJECT / "packaging/try-installed", "programs")


def test_the_shell_installer_replaces_a_running_program(release: Release, machine: Machine) -> None:
    machine.bin.mkdir(parents=True)
    shutil.copy(tool("cat"), machine.bin / "git-agentnote")
    with subprocess.Popen([machine.bin / "git-agentnote"], stdin=subprocess.PIPE):
        machine.run("sh", release.files / "install.sh")
    machine.check_programs(release)


def test_the_shell_installer_takes_the_zip_in_git_bash(release: Release, machine: Machine) -> None:
    machine.pretend_to_be("MINGW64_NT-10.0", "x86_64")
    machine.run("sh", release.files / "install.sh", AGENTNOTE_INSTALL_DIR=str(machine.bin))
    assert machine.installed() == ["git-agentnote-full.exe", "git-agentnote.exe"]


def test_the_shell_installer_refuses_a_wrong_checksum(release: Release, machine: Machine, wrong_mirror: str) -> None:
    done = machine.attempt("sh", release.files / "install.sh", AGENTNOTE_DOWNLOAD_URL=wrong_mirror)
    assert (done.returncode, machine.installed()) == (1, [])
    assert "checksum" in done.stderr


def test_the_shell_installer_names_a_machine_that_it_has_nothing_for(release: Release, machine: Machine) -> None:
    machine.pretend_to_be("Darwin", "arm64")
    done = machine.attempt("sh", release.files / "install.sh")
    assert done.returncode == 3
    assert "no program for aarch64-apple-darwin" in done.stderr


def powershell_install(release: Release, machine: Machine, **variables: str) -> Finished:
    """Runs the installer as `irm | iex` does. With a folder named, it leaves out the registry, which Linux lacks."""
    script = f"Invoke-RestMethod {release.url}/install.ps1 | Invoke-Expression"
    variables |= {"OS": "Windows_NT", "AGENTNOTE_INSTALL_DIR": str(machine.bin), "POWERSHELL_UPDATECHECK": "Off"}
    variables |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "PATH": f"{machine.tools}:/usr/bin"}
    return machine.attempt(tool("pwsh"), "-NoProfile", "-Command", script, **variables)


def test_the_powershell_installer_installs_and_replaces(release: Release, machine: Machine) -> None:
    for _ in range(2):
        done = powershell_install(release, machine)
        assert done.returncode == 0, done.stderr
        assert f"Installed git-agentnote {VERSION}" in done.stdout
        assert machine.installed() == ["git-agentnote-full.exe", "git-agentnote.exe"]
    for name in PROGRAMS:
        (machine.bin / f"{name}.exe").rename(machine.bin / name)
    machine.check_programs(release)


def test_the_powershell_installer_refuses_a_wrong_checksum(
    release: Release, machine: Machine, wrong_mirror: str
) -> None:
    done = powershell_install(release, machine, AGENTNOTE_DOWNLOAD_URL=wrong_mirror)
    assert (done.returncode, machine.installed()) == (1, [])
    assert "checksum" in done.stderr


class Action:
    """A copy of the Action as a release's tag has it."""

    def __init__(self, release: Release, machine: Machine) -> None:
        self.machine = machine
        self.root = machine.home / "action"
        self.outputs = machine.home / "outputs"
        self.outputs.touch()
        for folder in ["action", "src"]:
            shutil.copytree(PROJECT / folder, self.root / folder)
        for name in ["Cargo.toml", "Cargo.lock"]:
            shutil.copy(PROJECT / name, self.root)
        machine.run(self.root / "action/pin-release", release.files / "install.sh")

    def take_released(self, **variables: str) -> Finished:
        script = self.root / "action/take-released"
        return self.machine.attempt("bash", script, self.machine.bin, GITHUB_OUTPUT=str(self.outputs), **variables)

    def builds(self) -> bool:
        return "source_to_build=" in self.outputs.read_text()


@pytest.fixture
def action(release: Release, machine: Machine) -> Action:
    return Action(release, machine)


def test_a_released_action_builds_nothing(action: Action, release: Release, machine: Machine) -> None:
    assert action.take_released().returncode == 0
    assert not action.builds()
    machine.check_programs(release)


def test_a_wrong_checksum_fails_the_action(action: Action, machine: Machine, wrong_mirror: str) -> None:
    assert action.take_released(AGENTNOTE_DOWNLOAD_URL=wrong_mirror).returncode == 1
    assert not action.builds()
    assert machine.installed() == []


def test_the_action_builds_when_the_release_is_gone(action: Action, release: Release) -> None:
    done = action.take_released(AGENTNOTE_DOWNLOAD_URL=f"{release.url}/gone")
    assert done.returncode == 0
    assert "::warning::" in done.stdout
    assert action.builds()


def test_the_action_builds_source_that_differs_from_the_release(action: Action, machine: Machine) -> None:
    (action.root / "src/main.rs").write_text("fn main() {}\n")
    assert action.take_released().returncode == 0
    assert action.builds()
    assert machine.installed() == []


def test_the_action_builds_at_a_commit_that_is_no_release(action: Action) -> None:
    shutil.rmtree(action.root / "action/released")
    assert action.take_released().returncode == 0
    assert action.builds()

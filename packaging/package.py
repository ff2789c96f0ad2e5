#!/usr/bin/env python3
"""Makes a release's files from programs that are already built. docs/releasing.md has the steps.

The archive and the wheel hold the same bytes, and nothing here compiles, so that the checks can package a debug build.
"""

import argparse
import base64
import hashlib
import io
import re
import stat
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
CRATE = tomllib.loads((PROJECT / "Cargo.toml").read_text(encoding="utf-8"))["package"]
VERSION: str = CRATE["version"]
PROGRAMS = ["git-agentnote", "git-agentnote-full"]
LICENSES = ["LICENSE-APACHE", "LICENSE-MIT"]
MANUAL = "git-agentnote.1"

# The wheel's tag for each Rust target. That of macOS is the release workflow's MACOSX_DEPLOYMENT_TARGET.
PLATFORMS = {
    "x86_64-unknown-linux-gnu": "manylinux_{glibc}_x86_64",
    "aarch64-unknown-linux-gnu": "manylinux_{glibc}_aarch64",
    "x86_64-apple-darwin": "macosx_11_0_x86_64",
    "aarch64-apple-darwin": "macosx_11_0_arm64",
    "x86_64-pc-windows-msvc": "win_amd64",
}


class PackagingError(Exception):
    """Something that the maintainer can put right."""


@dataclass(frozen=True)
class Member:
    """A file in an archive or a wheel."""

    name: str
    content: bytes
    mode: int = 0o644

    def inside(self, folder: str) -> "Member":
        return Member(f"{folder}/{self.name}", self.content, self.mode)


def output_of(*command: str | Path) -> bytes:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def write_zip(path: Path, members: list[Member]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for member in members:
            entry = zipfile.ZipInfo(member.name)
            # pip makes a file executable only if its mode also says that it is a regular file.
            entry.external_attr = (stat.S_IFREG | member.mode) << 16
            archive.writestr(entry, member.content, zipfile.ZIP_DEFLATED)


def write_tar(path: Path, members: list[Member]) -> None:
    # The default level, 9, takes several times as long for next to nothing.
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        for member in members:
            entry = tarfile.TarInfo(member.name)
            entry.size = len(member.content)
            entry.mode = member.mode
            # GNU tar warns of a file from 1970.
            entry.mtime = int((PROJECT / "Cargo.toml").stat().st_mtime)
            archive.addfile(entry, io.BytesIO(member.content))


def needed_glibc(programs: list[Path]) -> str:
    """Returns the newest glibc that the programs ask for, as `2_31`: they do not start with an older one."""
    listing = output_of("readelf", "--version-info", *programs).decode()
    minors = [int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", listing)]
    if not minors:
        raise PackagingError("the programs are not linked with glibc, so they are not for this target")
    return f"2_{max(minors)}"


def wheel_metadata() -> bytes:
    fields = [
        "Metadata-Version: 2.4",
        f"Name: {CRATE['name']}",
        f"Version: {VERSION}",
        f"Summary: {CRATE['description']}",
        f"Keywords: {','.join(CRATE['keywords'])}",
        f"License-Expression: {CRATE['license']}",
        *(f"License-File: {name}" for name in LICENSES),
        "Description-Content-Type: text/markdown",
    ]
    if "repository" in CRATE:
        fields.append(f"Project-URL: Repository, {CRATE['repository']}")
    return "\n".join(fields).encode() + b"\n\n" + (PROJECT / "README.md").read_bytes()


def record_line(member: Member) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(member.content).digest()).rstrip(b"=").decode()
    return f"{member.name},sha256={digest},{len(member.content)}\n"


def write_wheel(out: Path, platform: str, programs: list[Member], manual: Member, licenses: list[Member]) -> None:
    """Installers copy `scripts` to `bin` as they are. An entry point would start Python for every hook."""
    stem = f"git_agentnote-{VERSION}"
    tag = f"py3-none-{platform}"
    info = f"{stem}.dist-info"
    wheel = f"Wheel-Version: 1.0\nGenerator: git-agentnote\nRoot-Is-Purelib: false\nTag: {tag}\n"
    members = [
        *(program.inside(f"{stem}.data/scripts") for program in programs),
        manual.inside(f"{stem}.data/data/share/man/man1"),
        *(text.inside(f"{info}/licenses") for text in licenses),
        Member(f"{info}/METADATA", wheel_metadata()),
        Member(f"{info}/WHEEL", wheel.encode()),
    ]
    record = "".join(map(record_line, members)) + f"{info}/RECORD,,\n"
    write_zip(out / f"{stem}-{tag}.whl", [*members, Member(f"{info}/RECORD", record.encode())])


def package_programs(built: Path, target: str, out: Path) -> None:
    """Writes the archive and the wheel of one target. It runs the programs, so it needs a machine that can."""
    if not re.fullmatch(r"\d+\.\d+\.\d+", VERSION):
        raise PackagingError(f"the version is {VERSION}; only X.Y.Z is spelled alike in a crate and in a wheel")
    is_windows = "windows" in target
    paths = [built.resolve() / (f"{name}.exe" if is_windows else name) for name in PROGRAMS]
    for path in paths:
        said = output_of(path, "--version").decode()
        if VERSION not in said.split():
            raise PackagingError(f"{path} is {said.strip()}, and Cargo.toml has {VERSION}: build it again")

    programs = [Member(path.name, path.read_bytes(), 0o755) for path in paths]
    manual = Member(MANUAL, output_of(paths[0], "man"))
    licenses = [Member(name, (PROJECT / name).read_bytes()) for name in LICENSES]
    platform = PLATFORMS[target]
    if "linux" in target:
        platform = platform.format(glibc=needed_glibc(paths))

    out.mkdir(parents=True, exist_ok=True)
    if is_windows:
        write_zip(out / f"git-agentnote-{VERSION}-{target}.zip", [*programs, *licenses])
    else:
        write_tar(out / f"git-agentnote-{VERSION}-{target}.tar.gz", [*programs, manual, *licenses])
    write_wheel(out, platform, programs, manual, licenses)


def checksum_lines(files: list[Path]) -> str:
    """Returns what `sha256sum` prints."""
    return "".join(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in sorted(files))


def write_installers(out: Path, url: str) -> None:
    """Writes the two installers, with the checksums of the archives in `out`, and SHA256SUMS for all files."""
    # The address goes between single quotes, in two languages.
    if not re.fullmatch(r"(https?|file)://[\w.~:/@%+-]+", url, re.ASCII):
        raise PackagingError(f"{url} is not a plain http, https or file URL")
    archives = [*out.glob(f"git-agentnote-{VERSION}-*.tar.gz"), *out.glob(f"git-agentnote-{VERSION}-*.zip")]
    if not archives:
        raise PackagingError(f"{out} has no archive of {VERSION}: run `package.py programs` first")
    values = {"@VERSION@": VERSION, "@URL@": url, "@CHECKSUMS@": checksum_lines(archives).rstrip()}
    for name in ["install.sh", "install.ps1"]:
        script = (PROJECT / "packaging" / name).read_text(encoding="utf-8")
        for placeholder, value in values.items():
            script = script.replace(placeholder, value)
        (out / name).write_bytes(script.encode())
    sums = out / "SHA256SUMS"
    sums.write_bytes(checksum_lines([file for file in out.iterdir() if file != sums]).encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("version", help="print the crate's version")
    programs = commands.add_parser("programs", help="write one target's archive and wheel")
    programs.add_argument("--built", type=Path, required=True, help="the folder with the two programs")
    programs.add_argument("--target", choices=PLATFORMS, required=True)
    programs.add_argument("--out", type=Path, required=True)
    installers = commands.add_parser("installers", help="write the installers and SHA256SUMS")
    installers.add_argument("--url", required=True, help="where the files will be downloaded from")
    installers.add_argument("--out", type=Path, required=True, help="the folder with every target's files")
    args = parser.parse_args()
    try:
        if args.command == "version":
            print(VERSION)
        elif args.command == "programs":
            package_programs(args.built, args.target, args.out)
        else:
            write_installers(args.out, args.url)
    except (PackagingError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()

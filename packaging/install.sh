#!/bin/sh
# Installs git-agentnote and git-agentnote-full from a release. `package.py` fills in the three values below.
#
#   AGENTNOTE_INSTALL_DIR    where the programs go (default: ~/.local/bin)
#   AGENTNOTE_DOWNLOAD_URL   a mirror of the release's files; the checksums still apply
#
# Exits with 3 if there is no program to be had for this machine, so that a caller can build one instead.
# Any other failure, a wrong checksum above all, exits with 1.
set -eu

version='@VERSION@'
release_url='@URL@'
checksums='@CHECKSUMS@'

fail() {
    echo "error: $1" >&2
    exit 1
}

unavailable() {
    echo "error: $1" >&2
    echo "hint: $2" >&2
    exit 3
}

# Prints the Rust target of this machine, whether or not the release has it.
machine_target() {
    processor=$(uname -m)
    case $processor in
    arm64) processor=aarch64 ;;
    amd64) processor=x86_64 ;;
    esac
    case $(uname -s) in
    Linux) echo "$processor-unknown-linux-gnu" ;;
    Darwin) echo "$processor-apple-darwin" ;;
    # Windows on Arm runs x86-64 programs too.
    MINGW* | MSYS* | CYGWIN*) echo x86_64-pc-windows-msvc ;;
    *) echo "$processor-$(uname -s)" ;;
    esac
}

download() {
    if command -v curl >/dev/null; then
        curl --fail --silent --show-error --location --retry 3 --output "$2" "$1"
    elif command -v wget >/dev/null; then
        wget -q -O "$2" "$1"
    else
        fail "this needs curl or wget"
    fi
}

# Reads standard input, because these tools escape their output if a file's name has a backslash.
sha256() {
    if command -v sha256sum >/dev/null; then
        sha256sum
    elif command -v shasum >/dev/null; then
        shasum -a 256
    else
        fail "this needs sha256sum or shasum"
    fi
}

unpack() {
    case $1 in
    *.zip) unzip -q "$1" ;;
    *) tar -xzf "$1" ;;
    esac
}

# `git agentnote --help` runs man, which looks in `share/man` beside each `bin` on PATH.
install_manual() {
    # Git for Windows has no man, so its archive has no page.
    [ -f "$staging/git-agentnote.1" ] || return 0
    case $folder in
    */bin) ;;
    *) return 0 ;;
    esac
    manuals=${folder%/bin}/share/man/man1
    if ! { mkdir -p "$manuals" && cp "$staging/git-agentnote.1" "$manuals"; }; then
        echo "warning: the manual page was not installed" >&2
    fi
}

main() {
    [ $# = 0 ] || fail "this takes no arguments; set AGENTNOTE_INSTALL_DIR to choose the folder"
    from_source="build it from its source with cargo, as its README says"
    target=$(machine_target)
    case $target in
    *-windows-*) archive=git-agentnote-$version-$target.zip suffix=.exe ;;
    *) archive=git-agentnote-$version-$target.tar.gz suffix= ;;
    esac
    expected=$(echo "$checksums" | awk -v name="$archive" '$2 == name { print $1 }')
    [ -n "$expected" ] || unavailable "release $version has no program for $target" "$from_source"

    folder=${AGENTNOTE_INSTALL_DIR:-$HOME/.local/bin}
    mkdir -p "$folder" || fail "cannot create $folder; set AGENTNOTE_INSTALL_DIR to another folder"
    folder=$(CDPATH='' cd "$folder" && pwd)
    # On the same file system, so that a rename puts each program in place: a hook may be running the old one.
    staging=$(mktemp -d "$folder/.git-agentnote.XXXXXX") ||
        fail "cannot write in $folder; set AGENTNOTE_INSTALL_DIR to another folder"
    trap 'rm -rf "$staging"' EXIT
    trap 'exit 1' HUP INT TERM

    url=${AGENTNOTE_DOWNLOAD_URL:-$release_url}
    url=${url%/}/$archive
    download "$url" "$staging/$archive" ||
        unavailable "cannot download $url" "set AGENTNOTE_DOWNLOAD_URL to a mirror, or $from_source"
    actual=$(sha256 <"$staging/$archive")
    [ "${actual%% *}" = "$expected" ] || fail "$url does not have the release's checksum; nothing was installed"
    (cd "$staging" && unpack "$archive") || fail "cannot unpack $archive"

    # With musl or an old glibc they do not start, and must not replace programs that do.
    for program in git-agentnote-full git-agentnote; do
        "$staging/$program$suffix" --version >/dev/null ||
            unavailable "the released $program does not start on this machine" "$from_source"
    done
    for program in git-agentnote-full git-agentnote; do
        mv -f "$staging/$program$suffix" "$folder/$program$suffix"
    done
    install_manual

    echo "Installed git-agentnote $version in $folder."
    case :$PATH: in
    *:"$folder":*) ;;
    *) echo "Add that folder to PATH in your shell's profile: git and agents look for the program there." ;;
    esac
}

# Last, so that a download of this script that is cut short runs nothing.
main "$@"

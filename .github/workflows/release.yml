# Builds, tries and publishes the version in Cargo.toml. docs/releasing.md has the maintainer's steps.
#
# It is started by hand and makes the tag itself, because the tag must hold the checksums for the Action.
name: Release

on:
  workflow_dispatch:
    inputs:
      publish:
        description: Make the tag and the release. Without this, the files are only kept with the run
        type: boolean
        default: false
      pypi:
        description: Upload the wheels to PyPI too
        type: boolean
        default: false

permissions:
  contents: read

concurrency: release

defaults:
  run:
    shell: bash

env:
  RUST_VERSION: "1.95"

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
      CARGO_PROFILE_RELEASE_STRIP: symbols
      # The wheels' tags in package.py promise this version.
      MACOSX_DEPLOYMENT_TARGET: "11.0"
      # So that the programs start without the Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"

      # A program needs the glibc that it was linked with, so that is an old one: Debian 11 has 2.31.
      - name: Build in a container
        if: runner.os == 'Linux'
        run: |
          docker run --rm --user "$(id -u):$(id -g)" --volume "$PWD:/source" --workdir /source \
            --env CARGO_PROFILE_RELEASE_STRIP "rust:$RUST_VERSION-bullseye" \
            cargo build --locked --release --target "$TARGET"
      - name: Build
        if: runner.os != 'Linux'
        run: |
          rustup toolchain install "$RUST_VERSION" --profile minimal
          cargo "+$RUST_VERSION" build --locked --release --target "$TARGET"

      - name: Package
        run: python packaging/package.py programs --built "target/$TARGET/release" --target "$TARGET" --out dist
      - uses: actions/upload-artifact@v7
        with:
          name: programs-${{ matrix.target }}
          path: dist
          if-no-files-found: error

  installers:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    outputs:
      tag: ${{ steps.write.outputs.tag }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          pattern: programs-*
          merge-multiple: true
          path: dist
      - name: Write the installers and the checksums
        id: write
        run: |
          tag=v$(python3 packaging/package.py version)
          python3 packaging/package.py installers --out dist --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$tag"
          echo "tag=$tag" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: dist
          if-no-files-found: error

  try:
    needs: installers
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v8
        with:
          name: release
          path: dist
      - name: Point the installers at these files
        run: python -c 'import pathlib; print("AGENTNOTE_DOWNLOAD_URL=" + pathlib.Path("dist").resolve().as_uri())' >> "$GITHUB_ENV"

      - name: Try the shell installer
        run: |
          AGENTNOTE_INSTALL_DIR=by-installer sh dist/install.sh
          sh packaging/try-installed by-installer
      - name: Try the wheel
        run: |
          python -m pip install --no-index --find-links dist --prefix by-wheel git-agentnote
          sh packaging/try-installed "$(dirname "$(find by-wheel -name 'git-agentnote-full*')")"
      - name: Run the PowerShell installer
        if: runner.os == 'Windows'
        shell: powershell
        run: Get-Content -Raw dist/install.ps1 | Invoke-Expression
      - name: Try what it installed
        if: runner.os == 'Windows'
        run: sh packaging/try-installed ~/.local/bin

  publish:
    if: inputs.publish
    needs: [installers, try]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    env:
      TAG: ${{ needs.installers.outputs.tag }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: release
          path: dist
      # Only the tag is pushed. On a branch the checksums would be out of date with the next commit.
      - name: Tag a commit that gives the Action its checksums
        run: |
          action/pin-release dist/install.sh
          git add action/released
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR_ID+$GITHUB_ACTOR@users.noreply.github.com" \
            commit --message "Release $TAG"
          git push origin "HEAD:refs/tags/$TAG"
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$TAG" --verify-tag --title "$TAG" --notes "CHANGELOG.md says what is new." dist/*

  pypi:
    if: inputs.pypi
    needs: publish
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: release
          path: release
      - run: mkdir dist && mv release/*.whl dist
      - uses: pypa/gh-action-pypi-publish@release/v1

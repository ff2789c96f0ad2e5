# Written by git-agentnote. `git agentnote deinit --remove-workflow` removes it.
name: Logbook

on:
  pull_request:
  merge_group:
  push:
    branches: [DEFAULT_BRANCH]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      # With no report to post, the Action only puts the program on PATH.
      - uses: ACTION_REF
        with:
          pr_output: none
      - run: git agentnote logbook check ${BASE:+--require-entry-since "$BASE"}
        working-directory: LOGBOOK_FOLDER
        env:
          BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}

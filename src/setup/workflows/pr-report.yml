# Written by git-agentnote. `git agentnote deinit --remove-workflow` removes it.
name: Agent notes

on:
  pull_request:
    types: [opened, reopened, synchronize]
  # A merge is a push, whose token can write notes after a fork's pull request too.
  push:
    branches: [DEFAULT_BRANCH]
  # A merge queue waits for each required check. Both jobs are skipped there, which counts as passing.
  merge_group:

permissions: {}

jobs:
  report:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency:
      group: agentnote-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    permissions:
      contents: read
      pull-requests: write
      pages: read # For the link to the dashboard.
    steps:
      - uses: actions/checkout@v7
      - uses: ACTION_REF

  carry:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
      pull-requests: read # To ask which pull requests the push merged.
    steps:
      - uses: actions/checkout@v7
      - uses: ACTION_REF

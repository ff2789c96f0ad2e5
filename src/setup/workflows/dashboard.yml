# Written by git-agentnote. `git agentnote deinit --remove-workflow` removes it.
name: Agent notes dashboard

on:
  push:
    branches: [DEFAULT_BRANCH]
  workflow_run:
    workflows: [Agent notes]
    types: [completed]
  workflow_dispatch:

permissions: {}

concurrency: agentnote-dashboard

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pages: read
      pull-requests: read
    outputs:
      should_deploy: ${{ steps.dashboard.outputs.should_deploy }}
    steps:
      - uses: actions/checkout@v7
      - id: dashboard
        uses: ACTION_REF
        with:
          dashboard: true
      - if: steps.dashboard.outputs.should_deploy == 'true'
        uses: actions/upload-pages-artifact@v5
        with:
          path: _site

  deploy:
    needs: build
    if: needs.build.outputs.should_deploy == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}dashboard/
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5

name: git-agentnote
description: Shows which prompts wrote a pull request, keeps notes through its merge, and builds the dashboard

inputs:
  base:
    description: The branch or commit to compare with. By default, the pull request's base
    default: ""
  pr_output:
    description: Where the report goes. One of description, comment and none. With none, a push carries no notes
    default: description
  prompt_detail:
    description: Which prompts the report shows. One of compact and full
    default: compact
  dashboard:
    description: Build the dashboard for GitHub Pages, and no report
    default: "false"
  pages_base_url:
    description: The address of the Pages site, for the report's link. By default, the one that GitHub gives
    default: ""

outputs:
  overall_ai_ratio:
    description: The agents' share of added lines, from 0 to 100. Empty if there is nothing to count
    value: ${{ steps.run.outputs.overall_ai_ratio }}
  overall_method:
    description: What that counts. One of line, file, mixed and none
    value: ${{ steps.run.outputs.overall_method }}
  tracked_commits:
    description: The number of commits with a note
    value: ${{ steps.run.outputs.tracked_commits }}
  total_commits:
    description: The number of commits
    value: ${{ steps.run.outputs.total_commits }}
  total_prompts:
    description: The number of prompts
    value: ${{ steps.run.outputs.total_prompts }}
  json:
    description: The report, as `git agentnote pr --json` prints it
    value: ${{ steps.run.outputs.json }}
  markdown:
    description: The report, as Markdown
    value: ${{ steps.run.outputs.markdown }}
  should_deploy:
    description: Whether the dashboard was built and may be published
    value: ${{ steps.run.outputs.should_deploy }}

runs:
  using: composite
  steps:
    - name: Take the released program
      id: released
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/take-released" "$RUNNER_TEMP/git-agentnote/bin"

    - name: Restore a built program
      id: cache
      if: steps.released.outputs.source_to_build
      uses: actions/cache@v6
      with:
        path: ${{ runner.temp }}/git-agentnote
        key: git-agentnote-${{ runner.os }}-${{ runner.arch }}-${{ steps.released.outputs.source_to_build }}

    - name: Build the program
      if: steps.released.outputs.source_to_build && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        # Not from the checkout, whose toolchain file and cargo settings are the pull request's.
        cd "$GITHUB_ACTION_PATH"
        unset GITHUB_TOKEN
        # Nothing that the Action does searches by meaning.
        cargo install --quiet --locked --profile quick --no-default-features --features full \
          --path . --root "$RUNNER_TEMP/git-agentnote"

    - name: Run
      id: run
      shell: bash
      env:
        GITHUB_TOKEN: ${{ env.GITHUB_TOKEN || github.token }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_PR_OUTPUT: ${{ inputs.pr_output }}
        INPUT_PROMPT_DETAIL: ${{ inputs.prompt_detail }}
        INPUT_DASHBOARD: ${{ inputs.dashboard }}
        INPUT_PAGES_BASE_URL: ${{ inputs.pages_base_url }}
      run: |
        echo "$RUNNER_TEMP/git-agentnote/bin" >> "$GITHUB_PATH"
        PATH=$PATH:$RUNNER_TEMP/git-agentnote/bin bash "$GITHUB_ACTION_PATH/action/run"

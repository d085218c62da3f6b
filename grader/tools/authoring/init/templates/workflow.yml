name: Prompts
on:
  # No `paths:` filter: a required check that is filtered out never reports. With no prompt changed,
  # the run calls no model and passes.
  pull_request:
    # The label `mustkeep:accept` passes a red check.
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  push:
    branches: [@BRANCH@]
  workflow_dispatch:
    inputs:
      pull-request:
        description: The number of a pull request to evaluate, such as a fork's

permissions:
  contents: read
  pull-requests: write # the comment
  checks: write # the check run
  actions: read # which commit the accept label was given for

jobs:
  prompts:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # The steps below follow their major version's tag. Pin them to commits if your policy asks.
      - uses: actions/cache/restore@v6 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          path: ${{ runner.temp }}/mustkeep-cache
          key: mustkeep-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: mustkeep-
      - uses: OWNER/mustkeep@v1 # zizmor: ignore[unpinned-uses] pin it once OWNER is filled in
        with:
          api-key: ${{ secrets.OPENAI_API_KEY }}
          pull-request: ${{ inputs.pull-request }}
          working-directory: @FOLDER@
      - uses: actions/cache/save@v6 # zizmor: ignore[unpinned-uses] GitHub's own action
        if: always() # a red run's answers are paid for too
        with:
          path: ${{ runner.temp }}/mustkeep-cache
          key: mustkeep-${{ github.run_id }}-${{ github.run_attempt }}

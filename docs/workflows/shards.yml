name: Prompts
on:
  # No `paths:` filter: a required check that is filtered out never reports. With no prompt changed,
  # the run calls no model and passes.
  pull_request:
    # The label `mustkeep:accept` passes a red check.
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      pull-request:
        description: The number of a pull request to evaluate, such as a fork's

permissions:
  contents: read
  pull-requests: read # the pull request of a manual run

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/cache/restore@v6 # zizmor: ignore[unpinned-uses]
        with:
          path: ${{ runner.temp }}/mustkeep-cache
          key: shard-${{ matrix.shard }}-mustkeep-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: shard-${{ matrix.shard }}-mustkeep-
      - uses: OWNER/mustkeep@v1 # zizmor: ignore[unpinned-uses]
        id: mustkeep
        with:
          api-key: ${{ secrets.OPENAI_API_KEY }}
          pull-request: ${{ inputs.pull-request }}
          shard: ${{ matrix.shard }}/4
          json: shard-${{ matrix.shard }}.json
      - uses: actions/cache/save@v6 # zizmor: ignore[unpinned-uses]
        if: always() && steps.mustkeep.outputs.verdict != 'skipped' # a red run is paid for too
        with:
          path: ${{ runner.temp }}/mustkeep-cache
          key: shard-${{ matrix.shard }}-mustkeep-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v6 # zizmor: ignore[unpinned-uses]
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.json
          overwrite: true

  prompts:
    needs: shard
    if: always()
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # the comment
      checks: write # the check run
      actions: read # which commit the accept label was given for
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7 # zizmor: ignore[unpinned-uses]
        with:
          pattern: shard-*
          path: mustkeep-shards
          merge-multiple: true
      - uses: OWNER/mustkeep@v1 # zizmor: ignore[unpinned-uses]
        with:
          pull-request: ${{ inputs.pull-request }}
          merge: mustkeep-shards/*.json

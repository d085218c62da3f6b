name: Prompts
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      pull-request:
        description: The number of a pull request to evaluate, such as a fork's

permissions: {}

jobs:
  prompts:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write # the comment
      checks: write # the check run
      actions: read # which commit the accept label was given for
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/cache/restore@v6
        with:
          path: ${{ runner.temp }}/mustkeep-cache
          key: mustkeep-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: mustkeep-
      - uses: ./
        id: mustkeep
        with:
          api-key: ${{ secrets.OPENAI_API_KEY }}
          pull-request: ${{ inputs.pull-request }}
      - uses: actions/cache/save@v6
        if: always() && steps.mustkeep.outputs.verdict != 'skipped'
        with:
          path: ${{ runner.temp }}/mustkeep-cache
          key: mustkeep-${{ github.run_id }}-${{ github.run_attempt }}

name: Prompt history
on:
  push:
    branches: [main]
  schedule:
    - cron: "17 5 * * 1"

permissions: {}

jobs:
  record:
    runs-on: ubuntu-latest
    permissions:
      contents: write # the history branch
      pull-requests: read # the accept label
      actions: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/cache/restore@v6 # zizmor: ignore[unpinned-uses]
        with:
          path: ${{ runner.temp }}/mustkeep-cache
          key: mustkeep-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: mustkeep-
      - uses: OWNER/mustkeep@v1 # zizmor: ignore[unpinned-uses]
        id: mustkeep
        with:
          api-key: ${{ secrets.OPENAI_API_KEY }}
          history: true
      - uses: actions/cache/save@v6 # zizmor: ignore[unpinned-uses]
        if: always() && steps.mustkeep.outputs.verdict != 'skipped' # a red run is paid for too
        with:
          path: ${{ runner.temp }}/mustkeep-cache
          key: mustkeep-${{ github.run_id }}-${{ github.run_attempt }}

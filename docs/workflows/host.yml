steps:
  - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
    with:
      persist-credentials: false
  # Install your application's dependencies here, as with `- run: npm ci`.
  - uses: actions/cache/restore@v6 # zizmor: ignore[unpinned-uses]
    with:
      path: ${{ runner.temp }}/mustkeep-cache
      key: mustkeep-${{ github.run_id }}-${{ github.run_attempt }}
      restore-keys: mustkeep-
  - uses: OWNER/mustkeep/host@v1 # zizmor: ignore[unpinned-uses]
    id: mustkeep
    with:
      api-key: ${{ secrets.OPENAI_API_KEY }}
      pull-request: ${{ inputs.pull-request }}
      allow-commands: true
  - uses: actions/cache/save@v6 # zizmor: ignore[unpinned-uses]
    if: always() && steps.mustkeep.outputs.verdict != 'skipped' # a red run is paid for too
    with:
      path: ${{ runner.temp }}/mustkeep-cache
      key: mustkeep-${{ github.run_id }}-${{ github.run_attempt }}

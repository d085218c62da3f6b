steps:
  - uses: docker://REGISTRY/OWNER/mustkeep:v1 # zizmor: ignore[unpinned-uses]
    with:
      api-key: ${{ secrets.OPENAI_API_KEY }}
      github-token: ${{ github.token }}
      matrix: ${{ toJSON(matrix) }}

name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

jobs:
  image:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      packages: write # the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build
        run: >-
          docker build --tag mustkeep
          --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          --label "org.opencontainers.image.revision=$GITHUB_SHA" .
      - name: Check that it starts
        run: >-
          docker run --rm --workdir /app --entrypoint python mustkeep
          -c "import entrypoint, github, openai"
      - name: Publish as v1.2.3 and v1
        env:
          TOKEN: ${{ secrets.IMAGE_REGISTRY_TOKEN || github.token }}
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
        run: |
          : "${REGISTRY:?set the repository variable IMAGE_REGISTRY to the host of a container registry}"
          image="$REGISTRY/${GITHUB_REPOSITORY,,}"
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          for tag in "$GITHUB_REF_NAME" "${GITHUB_REF_NAME%%.*}"; do
            docker tag mustkeep "$image:$tag"
            docker push "$image:$tag"
          done

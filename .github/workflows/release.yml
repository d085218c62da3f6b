name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency: release

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write # the major tag
      packages: write # the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # for the other releases' tags
          persist-credentials: false
      - name: Check the version
        id: version
        run: |
          version=$(python3 -c 'import tomllib; print(tomllib.load(open("pyproject.toml", "rb"))["project"]["version"])')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but pyproject.toml says $version."
            exit 1
          fi
          # A mend of an older release, or a re-run, must not take the major tag back.
          major="${GITHUB_REF_NAME%%.*}"
          newest=$(git tag --list --sort=version:refname | grep -Ex "$major\.[0-9]+\.[0-9]+" | tail -n 1)
          if [ "$newest" = "$GITHUB_REF_NAME" ]; then
            echo "major=$major" >>"$GITHUB_OUTPUT"
          fi
      - name: Build
        run: >-
          docker build --tag mustkeep
          --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          --label "org.opencontainers.image.version=${GITHUB_REF_NAME#v}"
          --label "org.opencontainers.image.revision=$GITHUB_SHA" .
      - name: Check that it starts
        run: >-
          docker run --rm --workdir /app --entrypoint python mustkeep
          -c "import entrypoint, github, openai"
      - name: Publish the image
        env:
          TOKEN: ${{ secrets.IMAGE_REGISTRY_TOKEN || github.token }}
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          MAJOR: ${{ steps.version.outputs.major }}
        run: |
          : "${REGISTRY:?set the repository variable IMAGE_REGISTRY to the host of a container registry}"
          image="$REGISTRY/${GITHUB_REPOSITORY,,}"
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          for tag in "$GITHUB_REF_NAME" ${MAJOR:+"$MAJOR"}; do
            docker tag mustkeep "$image:$tag"
            docker push "$image:$tag"
          done
      - name: Move the major tag
        if: steps.version.outputs.major
        env:
          # The workflow's own token may not push a commit whose workflows differ from every branch's.
          TOKEN: ${{ secrets.RELEASE_TOKEN || github.token }}
          MAJOR: ${{ steps.version.outputs.major }}
        run: |
          basic=$(printf 'x-access-token:%s' "$TOKEN" | base64 -w 0)
          export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=http.extraheader
          GIT_CONFIG_VALUE_0="AUTHORIZATION: basic $basic" git push --force origin "HEAD:refs/tags/$MAJOR" || {
            echo "::error::$MAJOR was not moved. Set the secret RELEASE_TOKEN to a token that may write contents and workflows, and run this job again."
            exit 1
          }

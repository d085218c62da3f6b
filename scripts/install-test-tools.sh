#!/usr/bin/env bash
# Installs into .tools/ what the tests need and pip does not have: GitHub's OpenAPI description
# and OpenAI's SDK for Node (from npm), and actionlint (from conda-forge, or with Go).
# Where no installer is present, the tests that need the tool are skipped and say so.
set -euo pipefail

tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
mkdir -p "$tools/bin"

install_openapi() {
  local download
  download=$(mktemp -d)
  (cd "$download" && npm pack --silent @octokit/openapi@24.0.0 >/dev/null)
  tar -xzOf "$download"/*.tgz package/generated/api.github.com.json >"$download/api.json"
  mv "$download/api.json" "$tools/github-openapi.json"
  rm -r "$download"
}

if [ ! -s "$tools/github-openapi.json" ]; then
  if command -v npm >/dev/null; then
    install_openapi
  else
    echo "No npm: requests to the GitHub fake will not be checked against GitHub's API." >&2
  fi
fi

if [ ! -d "$tools/node/node_modules/openai" ] && command -v npm >/dev/null; then
  npm install --silent --prefix "$tools/node" openai@6
fi

if [ ! -x "$tools/bin/actionlint" ]; then
  if command -v actionlint >/dev/null; then
    ln -sf "$(command -v actionlint)" "$tools/bin/actionlint"
  elif command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$tools/actionlint" -c conda-forge actionlint=1.7.12
    ln -sf ../actionlint/bin/actionlint "$tools/bin/actionlint"
  elif command -v go >/dev/null; then
    GOBIN="$tools/bin" go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
  else
    echo "No actionlint, micromamba or Go: the workflows will not be linted." >&2
  fi
fi

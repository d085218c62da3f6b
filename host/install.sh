#!/usr/bin/env bash
# Installs the locked dependencies into the runner's temp folder, once a job, and gives the step's
# output `python`. The job's PATH and packages stay as they are.
set -euo pipefail

lock="$(cd "$(dirname "$0")/.." && pwd)/requirements.lock"
venv="$RUNNER_TEMP/mustkeep-python-$(cksum <"$lock" | cut -d ' ' -f 1)"

find_python() {
  local each
  for each in python3 python3.{14,13,12,11} "${RUNNER_TOOL_CACHE:-}"/Python/3.*/*/bin/python3; do
    if "$each" -I -c 'import sys, venv; assert sys.version_info >= (3, 11)' 2>/dev/null; then
      echo "$each"
      return
    fi
  done
  echo "::error::mustkeep needs Python 3.11 or later; add actions/setup-python before it" >&2
  return 1
}

if [ ! -e "$venv/complete" ]; then
  # The workspace holds the pull request's files, which must not steer the installer.
  cd "$RUNNER_TEMP"
  unset PYTHONPATH PYTHONHOME PIP_USER PIP_TARGET PIP_PREFIX PIP_CONSTRAINT PIP_REQUIRE_HASHES
  python=$(find_python)
  trap 'echo "::error::mustkeep could not install its dependencies. They need a package index, and Linux or a Mac with Apple silicon."' ERR
  "$python" -I -m venv --clear --without-pip "$venv"
  locked=(install --quiet --only-binary :all: --no-deps --requirement "$lock")
  if command -v uv >/dev/null && uv --no-config pip "${locked[@]}" --python "$venv/bin/python"; then
    :
  else
    # A pip from 22.3 on can install elsewhere, which spares the time to install another.
    pip=("$python" -I -m pip --python "$venv/bin/python")
    if ! "${pip[@]}" --version >/dev/null 2>&1; then
      "$python" -I -m venv "$venv"
      pip=("$venv/bin/python" -I -m pip)
    fi
    "${pip[@]}" "${locked[@]}" --no-compile --disable-pip-version-check
  fi
  touch "$venv/complete"
fi
echo "python=$venv/bin/python" >>"$GITHUB_OUTPUT"

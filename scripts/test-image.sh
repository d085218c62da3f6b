#!/usr/bin/env bash
# Builds the real Dockerfile with buildah and runs the Action's image tests in it. Needs root.
#
#   scripts/test-image.sh          build and test
#   scripts/test-image.sh base     only prepare the base image
#
# The base is a Debian with Python made by debootstrap, so no image registry is needed.
# Set BASE_IMAGE to pull a real one instead. The store (about 2 GB) is kept in IMAGE_STORE.
set -euo pipefail
cd "$(dirname "$0")/.."

store=${IMAGE_STORE:-${XDG_CACHE_HOME:-$HOME/.cache}/mustkeep-image}
base=${BASE_IMAGE:-localhost/mustkeep-base}
export BUILDAH_ISOLATION=chroot
buildah=(buildah --root "$store/images" --runroot "$store/run" --storage-driver vfs)

make_base() {
  local root="$store/rootfs" container
  rm -rf "$root"
  debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm "$root"
  rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/*
  container=$("${buildah[@]}" from scratch)
  "${buildah[@]}" add -q "$container" "$root" /
  "${buildah[@]}" run "$container" -- python3 -m venv /usr/local
  "${buildah[@]}" config ${PIP_CERT:+--env PIP_CERT=/host-ca.crt} "$container"
  "${buildah[@]}" commit -q --rm "$container" "$base"
  rm -rf "$root"
}

if ! command -v buildah >/dev/null || ! command -v debootstrap >/dev/null; then
  apt-get update -q
  apt-get install -q -y --no-install-recommends buildah debootstrap
fi
mkdir -p "$store"
if [ -z "${BASE_IMAGE:-}" ] && ! "${buildah[@]}" inspect --type image "$base" >/dev/null 2>&1; then
  make_base
fi
[ "${1:-}" = base ] && exit

"${buildah[@]}" rmi localhost/mustkeep >/dev/null 2>&1 || true
started=$SECONDS
"${buildah[@]}" build ${PIP_CERT:+--volume "$PIP_CERT:/host-ca.crt:ro"} \
  --build-arg "BASE_IMAGE=$base" --tag localhost/mustkeep .
echo "Built in $((SECONDS - started)) s."
"${buildah[@]}" images

IMAGE_BUILDAH="${buildah[*]@Q}" "${PYTHON:-.venv/bin/python}" -m pytest tests/action/test_image.py

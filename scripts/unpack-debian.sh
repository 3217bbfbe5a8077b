#!/bin/sh
# Usage: unpack-debian.sh FOLDER PACKAGE...
# Unpacks packages of Debian or Ubuntu into FOLDER, with no root, and without their dependencies.
set -eu

folder=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
echo "Unpacking with apt: $*" >&2

# The system's lists of packages may be missing or stale, and only root can renew those.
download() {
    (cd "$work" && apt-get -qq -o APT::Sandbox::User="$(id -un)" "$@")
}
if ! download download "$@" 2>/dev/null; then
    mkdir -p "$work/lists/partial"
    download -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" update
    download -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" download "$@"
fi
mkdir -p "$folder"
for package in "$work"/*.deb; do dpkg-deb --extract "$package" "$folder"; done

#!/bin/sh
# Usage: python-env.sh PREFIX REQUIREMENTS [PYTHON]
# Prints the path of a Python that has the packages listed in REQUIREMENTS: the user's own where
# it has them all, and otherwise a virtual environment in PREFIX.
set -eu

prefix=$1
requirements=$2
python=${3:-python3}
venv=$prefix/venv/bin/python

can_build_modules() {
    "$1" -c '
import os, sys, sysconfig
sys.exit(sys.version_info < (3, 11) or not os.path.exists(sysconfig.get_path("include") + "/Python.h"))
' 2>/dev/null
}

print_if_complete() {
    can_build_modules "$1" && "$1" -c '
import importlib.metadata as metadata, sys
for line in open(sys.argv[1]):
    name, _, version = line.strip().partition("==")
    if not metadata.version(name).startswith(version):
        sys.exit(1)
assert int(metadata.version("numpy").split(".")[0]) >= 2
print(sys.executable)
' "$requirements" 2>/dev/null
}

print_if_complete "$python" && exit
print_if_complete "$venv" && exit

echo "Installing into $prefix/venv: $(tr '\n' ' ' <"$requirements")" >&2
if ! "$venv" -m pip --version >/dev/null 2>&1; then
    if ! { can_build_modules "$python" && "$python" -m venv --clear "$prefix/venv" >&2; }; then
        sh "$(dirname "$0")/install-deps.sh" "$prefix" python
        "$prefix/bin/python" -m venv --clear "$prefix/venv" >&2
    fi
fi
"$venv" -m pip install --quiet --no-compile 'numpy>=2' --requirement "$requirements" >&2
echo "$venv"

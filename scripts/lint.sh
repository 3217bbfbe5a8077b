#!/bin/sh
# Usage: lint.sh BUILD_FOLDER   checks formatting, then runs the linters and the type checker
#        lint.sh --fix          formats
set -eu
cd "$(dirname "$0")/.."

python=$(sh scripts/python-env.sh "$PWD/.deps" scripts/lint-requirements.txt)
c_files() {
    git ls-files --cached --others --exclude-standard '*.c' '*.h' '*.cpp' '*.hpp'
}

if [ "$1" = --fix ]; then
    c_files | xargs clang-format -i
    "$python" -m ruff check --fix --quiet --exit-zero .
    exec "$python" -m ruff format --quiet .
fi

failed=0
c_files | xargs clang-format --dry-run --Werror || failed=1
"$python" -m ruff check . || failed=1
"$python" -m ruff format --check . || failed=1
"$python" -m mypy python/weft || failed=1

# Clang does not know all of GCC's code-generation flags.
mkdir -p "$1/lint"
sed -E 's/ -(ffat-lto-objects|flto=auto|mtls-dialect=gnu2)//g' "$1/compile_commands.json" \
    >"$1/lint/compile_commands.json"
c_files | grep -Ev '\.(h|hpp)$' | xargs -n 4 -P "$(getconf _NPROCESSORS_ONLN)" \
    clang-tidy -p "$1/lint" --quiet --extra-arg=-fno-caret-diagnostics || failed=1
exit $failed

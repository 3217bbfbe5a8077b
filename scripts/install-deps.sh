#!/bin/sh
# Usage: install-deps.sh PREFIX NAME...
# Installs the named dependencies into PREFIX, with no root. CMake calls this for what it misses.
set -eu

prefix=$1
shift
wgpu_version=27.0.4.0

conda_packages() {
    for name; do
        case $name in
        # wgpu-native's package holds wgpu.h, but not the webgpu.h that it was built against.
        wgpu-native) echo wgpu-native=27 webgpu-headers=0.0.0.2024.11.12.bac5208 ;;
        lavapipe) echo mesa-lavapipe libvulkan-loader ;;
        dlpack) echo 'dlpack>=1' ;;
        python) echo 'python>=3.11' pip ;;
        *) echo "$name" ;;
        esac
    done
}

debian_packages() {
    for name; do
        case $name in
        xxhash | jansson | cmocka | dlpack | openmpi) printf ' lib%s-dev' "$name" ;;
        libzip) printf ' libzip-dev' ;;
        lavapipe) printf ' mesa-vulkan-drivers' ;;
        python) printf ' python3-dev python3-venv' ;;
        cmake) printf ' cmake' ;;
        esac
    done
}

install_with_conda() {
    tool=$1
    shift
    echo "Installing into $prefix from conda-forge: $*" >&2
    # These tools refuse to create an environment in a folder that holds anything else.
    mkdir -p "$prefix/conda-meta"
    touch "$prefix/conda-meta/history"
    # shellcheck disable=SC2046 # one word for each package
    "$tool" install --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        $(conda_packages "$@") >&2
}

# WEFT_WGPU_ARCHIVE names a copy of the archive, for machines without a way out.
install_wgpu_archive() {
    system=$(uname -s | sed 's/Darwin/macos/; s/Linux/linux/')
    machine=$(uname -m | sed 's/arm64/aarch64/')
    releases=https://github.com/gfx-rs/wgpu-native/releases/download
    address=${WEFT_WGPU_ARCHIVE:-$releases/v$wgpu_version/wgpu-$system-$machine-release.zip}
    echo "Installing into $prefix from $address" >&2
    mkdir -p "$prefix"
    curl --fail --silent --show-error --location --output "$prefix/wgpu.zip" "$address" &&
        (cd "$prefix" && "${CMAKE_COMMAND:-cmake}" -E tar xf wgpu.zip && rm wgpu.zip)
}

install_libcsv() {
    command -v apt-get >/dev/null &&
        sh "$(dirname "$0")/unpack-debian.sh" "$prefix/libcsv" libcsv3 libcsv-dev &&
        mkdir -p "$prefix/include" "$prefix/lib" &&
        cp "$prefix"/libcsv/usr/include/csv.h "$prefix/include" &&
        cp -P "$prefix"/libcsv/usr/lib/*/libcsv.so* "$prefix/lib"
}

explain() {
    echo "Weft needs: $*."
    echo "Either install micromamba, mamba or conda, and Weft fetches them into $prefix;"
    echo "or install them yourself, and name their prefix in CMAKE_PREFIX_PATH."
    packages=$(debian_packages "$@")
    [ -z "$packages" ] || echo "  On Debian or Ubuntu: apt install$packages"
    case " $* " in
    *" wgpu-native "*) echo "  wgpu-native $wgpu_version: https://github.com/gfx-rs/wgpu-native" ;;
    esac
}

# conda-forge has no libcsv, and Weft builds without it.
if [ "$*" = libcsv ]; then
    install_libcsv || echo "To read CSV files, install libcsv: https://github.com/rgamble/libcsv" >&2
    exit
fi

for tool in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
    if [ -n "$tool" ] && command -v "$tool" >/dev/null; then
        install_with_conda "$tool" "$@"
        exit
    fi
done

# Weft builds without a Vulkan driver, and may run on CUDA, so that alone stops nothing.
case "$*" in
lavapipe) explain lavapipe >&2 ;;
wgpu-native) install_wgpu_archive || { explain "$@" >&2 && exit 1; } ;;
"wgpu-native lavapipe") sh "$0" "$prefix" wgpu-native && explain lavapipe >&2 ;;
*) explain "$@" >&2 && exit 1 ;;
esac

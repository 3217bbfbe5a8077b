#!/bin/sh
# Usage: VK_DRIVER_FILES=$(sh scripts/test-driver.sh mesa|swiftshader) make test
# Prints the manifest of another software driver for Vulkan, from Debian's package. The driver is
# unpacked where no loader looks, so it never becomes the default one.
set -eu
cd "$(dirname "$0")/.."

case ${1:-} in
mesa) package=mesa-vulkan-drivers library=libvulkan_lvp.so ;;
swiftshader) package=chromium-common library=libvk_swiftshader.so ;;
*) echo "usage: test-driver.sh mesa|swiftshader" >&2 && exit 2 ;;
esac
folder=$PWD/.deps/drivers/$1

if [ ! -f "$folder/manifest.json" ]; then
    sh scripts/unpack-debian.sh "$folder/package" $package
    find "$folder/package" -name $library -exec mv {} "$folder" \;
    rm -r "$folder/package"
    # Installing the libraries that it needs takes root.
    if ldd "$folder/$library" | grep -q 'not found'; then
        apt-get update -qq >&2
        apt-get satisfy -qq --no-install-recommends \
            "$(apt-cache show --no-all-versions $package | sed -n 's/^Depends: //p')" >&2
    fi
    printf '{"file_format_version": "1.0.0", "ICD": {"library_path": "./%s", "api_version": "1.3.0"}}\n' \
        $library >"$folder/manifest.json"
fi
echo "$folder/manifest.json"

#!/bin/sh
# Usage: examples.sh LAUNCHER...
# The examples give the one-device result under the launcher, such as `mpiexec -n 3`.
set -eu
programs=$WEFT_BUILD_DIR
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"

# Writes ROWS points of 3 scattered bytes each.
write_points() {
    printf '\223NUMPY\001\000\100\000%-63s\n' "{'descr':'|u1','fortran_order':False,'shape':($1,3)}"
    LC_ALL=C awk "BEGIN { for (i = 1; i <= 3 * $1; i++) printf \"%c\", 1 + (i * i * 7919) % 10007 % 127 }"
}

# Neither the rounds nor the last line may differ, beyond the order of a floating-point sum.
compare() {
    cat one many
    [ "$(grep rounds one)" = "$(grep rounds many)" ]
    { tail -n 1 one && tail -n 1 many; } |
        awk 'NR == 1 { one = $2 } END { exit !(NR == 2 && one > 0 && ($2 - one)^2 <= (1e-6 * one)^2) }'
}

# 2 to 4 ranks split 1001 and 37 rows unevenly, and 4 ranks leave a part of 3 rows empty.
for case in "1001 5" "3 2"; do
    write_points "${case% *}" >points.npy
    "$programs/kmeans" points.npy "${case#* }" >one
    "$@" "$programs/mpi_kmeans" points.npy "${case#* }" >many
    compare
done

for case in "37 40" "3 2"; do
    "$programs/heat" "${case% *}" "${case#* }" one.ppm >one
    "$@" "$programs/mpi_heat" "${case% *}" "${case#* }" many.ppm >many
    compare
    cmp one.ppm many.ppm
done

# Only the last rank with rows has the NaN.
{
    printf '\223NUMPY\001\000\100\000%-63s\n' "{'descr':'<f2','fortran_order':False,'shape':(2,1)}"
    printf '\001\001\377\177'
} >points.npy
if "$@" "$programs/mpi_kmeans" points.npy 1 2>errors; then exit 1; fi
grep 'rank 1: points.npy holds NaN' errors

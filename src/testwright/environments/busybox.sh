# Usage: busybox.sh ARCHIVE FRAGMENT PREFIX JOBS
# Builds busybox in the current folder.
set -e
tar -xf "$1" --strip-components=1 --no-same-owner
make defconfig >/dev/null
# Its Kconfig keeps the first value that it reads for an option.
cat "$2" .config >.config.new
mv .config.new .config
yes '' | make oldconfig >/dev/null 2>&1
make -s -j"$4" CROSS_COMPILE="$3" busybox

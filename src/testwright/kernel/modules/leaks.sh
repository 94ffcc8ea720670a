#!/bin/sh
# Usage: leaks.sh MOST MODULE...
# Loads and unloads the modules, and fails if kmemleak then reports more than MOST objects.
# The kernel must have been booted with kmemleak=on.
most=$1
shift
kmemleak=/sys/kernel/debug/kmemleak
/modules/cycle.sh "$@" | sed 's/^/# /'
# kmemleak passes over objects that are under 5 s old, or that changed since the last scan.
sleep 6
echo scan > $kmemleak && echo scan > $kmemleak || exit 4
sed 's/^/# /' $kmemleak
[ "$(grep -c '^unreferenced object' $kmemleak)" -le "$most" ]

#!/bin/sh
# Usage: unless-failed.sh RESULT COMMAND...
# Runs a test whose exit status does not tell a right kernel from a wrong one, and fails only if
# it prints the result line that starts with RESULT, such as "not ok 3".
result=$1
shift
output=$("$@")
printf '%s\n' "$output"
[ -z "$result" ] || ! printf '%s\n' "$output" | grep -Eq "^$result([^0-9]|\$)"

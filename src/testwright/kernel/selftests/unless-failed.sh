#!/bin/sh
# Usage: unless-failed.sh RESULT COMMAND...
# Runs a test whose exit status does not tell a right kernel from a wrong one, and fails only if
# it prints the result line that starts with RESULT, such as "not ok 3".
result=$1
shift
"$@" > /tmp/test-output
cat /tmp/test-output
[ -z "$result" ] || ! grep -Eq "^$result([^0-9]|\$)" /tmp/test-output

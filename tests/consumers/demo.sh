#!/usr/bin/env bash
# The demo reaches 85% on the test images.
set -euo pipefail
run=$(mktemp -d)
trap 'rm -rf "$run"' EXIT
"$BUILD_DIR/bin/demo" "$run"
"$BUILD_DIR/bin/stepwatch" export "$run" --to csv |
  awk -F, '$6 == "accuracy" { last = $7 } END { print "accuracy", last; exit !(last >= 0.85) }'

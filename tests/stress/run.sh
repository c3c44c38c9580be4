#!/usr/bin/env bash
# 2,000 random kills, and a soak of a billion spans.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=build.sh
source tests/stress/build.sh

mkdir -p build/stress
as_one_file tests/stress/{kills,soak,main}.cpp |
  g++ "${common_flags[@]}" -O2 -DNDEBUG -fwhole-program -xc++ - -lfmt -o build/stress/stress
TIMEFORMAT='%0R s, of which %0U s user and %0S s system'
time build/stress/stress kills 2000
time build/stress/stress soak 1000000000

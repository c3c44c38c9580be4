#!/usr/bin/env bash
# Real TensorFlow parses and draws what we write, and we read what it writes.
source "$(dirname "$0")/../common.sh"

peer tensorflow 'tensorflow=2.19.*=cpu*'
cmake --preset release --log-level=WARNING >/dev/null
cmake --build --preset release --target record_everything
TF_CPP_MIN_LOG_LEVEL=3 "$PEERS/tensorflow/bin/python" "$(dirname "$0")/check.py" \
  "$PREFIX/bin/stepwatch" "$SOURCE_DIR/build/release/tests/spec/record_everything" "$SOURCE_DIR/tests/fixtures/tensorflow"

"""check.py PROGRAM RECORDER FIXTURES"""

import json
import pathlib
import subprocess
import sys
import tempfile

import tensorflow.compat.v1 as tf
from google.protobuf import json_format
from tensorflow.core.framework.step_stats_pb2 import StepStats
from tensorflow.python.client.timeline import Timeline

PROGRAM, RECORDER, FIXTURES = sys.argv[1:]


def stepwatch(*arguments):
    return subprocess.check_output([PROGRAM, *arguments])


def drawn_operations(stats):
    trace = json.loads(Timeline(stats).generate_chrome_trace_format(show_memory=True))
    return sorted(event["name"] for event in trace["traceEvents"] if event["ph"] == "X")


def check_round_trip(expected, *file):
    assert StepStats.FromString(stepwatch("convert", *file, "--to", "pb")) == expected
    as_json = stepwatch("convert", *file, "--to", "json")
    assert json_format.Parse(as_json, StepStats()) == expected
    assert json.loads(as_json) == json_format.MessageToDict(expected)


def check_fresh_trace(folder):
    with tf.Graph().as_default(), tf.Session() as runner:
        x = tf.random.normal([64, 64])
        result = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.nn.relu(y @ x)), (0, x))
        metadata = tf.RunMetadata()
        runner.run(result, options=tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), run_metadata=metadata)
    path = folder / "metadata.pb"
    path.write_bytes(metadata.SerializeToString())
    check_round_trip(metadata.step_stats, path, "--from", "run-metadata")
    listed = json.loads(stepwatch("ops", path, "--from", "run-metadata", "--json"))["operations"]
    counts = {row["name"]: row["count"] for row in listed}
    drawn = drawn_operations(metadata.step_stats)
    assert counts["Relu"] == drawn.count("Relu") == 3


def check_our_step(folder):
    subprocess.run([RECORDER, folder / "run"], check=True)
    stats = StepStats.FromString(stepwatch("export", folder / "run", "--to", "step-stats", "--steps", "2"))
    nodes = {node.node_name: node for device in stats.dev_stats for node in device.node_stats}
    assert nodes["matmul(a, b)"].memory[0].peak_bytes == 1 << 20
    assert [dim.size for dim in nodes["matmul(a, b)"].output[0].tensor_description.shape.dim] == [64, 10]
    assert drawn_operations(stats) == ["aten::linear", "matmul(a, b)", "upload"]


with tempfile.TemporaryDirectory() as scratch:
    for fixture in pathlib.Path(FIXTURES).glob("*.step_stats.pb"):
        check_round_trip(StepStats.FromString(fixture.read_bytes()), fixture)
    check_fresh_trace(pathlib.Path(scratch))
    check_our_step(pathlib.Path(scratch))
print("TensorFlow agrees")

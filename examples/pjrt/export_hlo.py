"""Writes one SGD step of a small MLP as a serialised HLO module. Usage: export_hlo.py OUTPUT"""
import sys
from pathlib import Path

import tensorflow as tf
from tensorflow.compiler.xla.service import hlo_pb2

# main.cpp has the same sizes.
BATCH, INPUTS, HIDDEN = 256, 32, 128
LEARNING_RATE = 0.05


def train_step(w1: tf.Tensor, w2: tf.Tensor, x: tf.Tensor, y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    with tf.GradientTape() as tape:
        tape.watch([w1, w2])
        loss = tf.reduce_mean(tf.square(tf.nn.relu(x @ w1) @ w2 - y))
    dw1, dw2 = tape.gradient(loss, [w1, w2])
    return w1 - LEARNING_RATE * dw1, w2 - LEARNING_RATE * dw2, loss


def main(output: Path) -> None:
    shapes = [(INPUTS, HIDDEN), (HIDDEN, 1), (BATCH, INPUTS), (BATCH, 1)]
    compiled = tf.function(train_step, jit_compile=True)
    code = compiled.experimental_get_compiler_ir(*map(tf.TensorSpec, shapes))(stage="hlo_serialized")
    module = hlo_pb2.HloModuleProto.FromString(code)
    module.name = "train_step"
    for weight in (0, 1):  # The weights are donated, so they are updated in place.
        module.input_output_alias.entries.add(
            output_shape_index=[weight], parameter_number=weight, kind=hlo_pb2.MAY_ALIAS)
    output.write_bytes(module.SerializeToString())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))

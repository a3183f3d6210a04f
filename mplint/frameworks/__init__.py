"""Tables only: what each TensorFlow, Keras and NumPy name does to dtypes."""

from mplint.frameworks import einops, keras, tensorflow
from mplint.frameworks.op import Op

OPS: dict[str, Op] = {op.name: op for op in (*tensorflow.ROWS, *keras.ROWS, *einops.ROWS)}

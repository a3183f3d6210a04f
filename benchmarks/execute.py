"""Run cases on TensorFlow under each policy, and write what happened as JSON. judge.py starts it for each Keras."""

import argparse
import gc
import json
import os
import runpy
from pathlib import Path
from typing import Any

POLICIES = ("float32", "mixed_float16", "mixed_bfloat16")


def execute(path: str, policy: str) -> dict[str, Any]:
    import tensorflow as tf

    tf.keras.backend.clear_session()
    tf.keras.backend.set_floatx("float32")
    tf.keras.mixed_precision.set_global_policy(policy)
    tf.keras.utils.set_random_seed(0)
    try:
        outputs = [tf.convert_to_tensor(output) for output in tf.nest.flatten(runpy.run_path(path)["run"]())]
    except Exception as error:
        return {"error": f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"}

    def through(dtype: str) -> list[list[float]]:
        return [tf.cast(tf.cast(output, dtype), "float64").numpy().ravel().tolist() for output in outputs]

    values = through("float64")
    return {
        "dtypes": [output.dtype.name for output in outputs],
        "values": values,
        "rounded_to_half": policy != "float32" and values == through(policy.removeprefix("mixed_")),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keras", choices=("2", "3"))
    parser.add_argument("output", type=Path)
    parser.add_argument("cases", nargs="+")
    arguments = parser.parse_args()
    os.environ.update(
        TF_USE_LEGACY_KERAS="1" if arguments.keras == "2" else "0",
        KERAS_BACKEND="tensorflow",
        TF_CPP_MIN_LOG_LEVEL="3",
        TF_ENABLE_ONEDNN_OPTS="0",
    )
    import tensorflow as tf  # it reads those variables on import

    tf.keras.backend.clear_session()
    gc.freeze()  # clear_session collects garbage; keep TensorFlow's own objects out of that
    results = {Path(path).stem: {policy: execute(path, policy) for policy in POLICIES} for path in arguments.cases}
    arguments.output.write_text(json.dumps(results), encoding="utf-8")


if __name__ == "__main__":
    main()

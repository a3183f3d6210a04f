"""Run the code of chosen findings in the mature releases on TensorFlow, before and after mplint fixes it.

python benchmarks/confirm.py [--only WORD] [--keep FOLDER]
"""

import argparse
import builtins
import importlib
import multiprocessing
import os
import shutil
import sys
import tempfile
import types
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from findings import FIX_ALL, mplint
from judge import FLOAT32_TOLERANCE, HALF_TOLERANCE, Outcome, symptom
from releases import release

# By release: the Keras that runs it, and the folder that the paths of its probes start from.
RELEASES = {
    "tf-keras-2.22.0": (2, "tf_keras/src"),
    "tensorflow-addons-0.23.0": (2, "tensorflow_addons"),
    "tf-models-official-2.20.0": (2, "official/nlp/modeling"),
    "transformers-4.57.1": (2, "transformers/models"),
    "keras-3.16.0": (3, "keras/src"),
    "keras-hub-0.32.0": (3, "keras_hub/src"),
    "keras-cv-0.9.0": (2, "keras_cv/src"),
}
TF_KERAS, ADDONS, OFFICIAL, TRANSFORMERS, KERAS, HUB, CV = RELEASES

Runs = dict[str, Outcome]  # of one probe, by policy


class Probe(NamedTuple):
    release: str
    place: str
    code: str
    run: Callable[[Any], Any]  # takes the module, and returns tensors

    @property
    def path(self) -> Path:
        return Path(self.release, RELEASES[self.release][1], self.place.split(":")[0])

    @property
    def line(self) -> int:
        return int(self.place.split(":")[1])


def tensor(values: Any) -> Any:
    """In the policy's compute dtype, as a layer before the probed code would return it."""
    import tensorflow as tf

    return tf.cast(np.asarray(values, "float32"), tf.keras.mixed_precision.global_policy().compute_dtype)


def x(*shape: int, scale: float = 1.0) -> Any:
    return tensor(scale * np.random.normal(size=shape))


def padded(*shape: int) -> Any:
    """Activations whose last example is all zeros."""
    return tensor(np.concatenate([np.random.normal(size=(shape[0] - 1, *shape[1:])), np.zeros((1, *shape[1:]))]))


def mask(*shape: int) -> Any:
    """Keeps all but the last position."""
    return np.ones(shape, "int32") * (np.arange(shape[-1]) < shape[-1] - 1)


def adapted(layer: Any, data: Any) -> Any:
    layer.adapt(data)
    return layer(data)


def dense(units: int) -> Any:
    import tensorflow as tf

    return tf.keras.layers.Dense(units)


def weights_after_training(layer: Any, inputs: Any) -> Any:
    return layer(inputs, training=True), layer.get_weights()


IDS = np.array([[1, 2, 3, 0], [4, 0, 0, 0], [0, 0, 0, 0]], "int32")

# A drop rate of zero keeps a random layer comparable between policies.
PROBES = [
    Probe(
        TF_KERAS, "applications/convnext.py:191", "MP104", lambda m: m.StochasticDepth(0.0)(x(2048, 2), training=True)
    ),
    Probe(TF_KERAS, "layers/kernelized.py:229", "MP103", lambda m: m.RandomFourierFeatures(8)(x(2, 4))),
    Probe(TF_KERAS, "layers/merging/dot.py:168", "MP302", lambda m: m.Dot(1, normalize=True)([padded(3, 4), x(3, 4)])),
    Probe(
        TF_KERAS,
        "layers/normalization/unit_normalization.py:68",
        "MP302",
        lambda m: m.UnitNormalization()(padded(3, 4)),
    ),
    Probe(
        TF_KERAS,
        "layers/preprocessing/image_preprocessing.py:1304",
        "MP202",
        lambda m: m.RandomContrast(1e-4)(abs(x(1, 4, 4, 3)), training=True),
    ),
    Probe(
        TF_KERAS,
        "layers/preprocessing/normalization.py:212",
        "MP402",
        lambda m: adapted(m.Normalization(), x(64, 2, scale=400)),
    ),
    Probe(
        ADDONS,
        "layers/multihead_attention.py:233",
        "MP101",
        lambda m: m.MultiHeadAttention(4, 2)([x(2, 3, 8), x(2, 3, 8)], mask=mask(2, 3, 3)),
    ),
    Probe(ADDONS, "layers/netvlad.py:112", "MP302", lambda m: m.NetVLAD(2)(x(2, 300, 4, scale=30))),
    Probe(ADDONS, "layers/normalizations.py:440", "MP105", lambda m: m.FilterResponseNormalization()(x(2, 4, 4, 3))),
    Probe(ADDONS, "layers/poincare.py:54", "MP303", lambda m: m.PoincareNormalize()(x(2, 1024, scale=10))),
    Probe(
        ADDONS,
        "layers/spectral_normalization.py:123",
        "MP402",
        lambda m: m.SpectralNormalization(dense(4))(x(2, 4), training=True),
    ),
    Probe(ADDONS, "layers/wrappers.py:204", "MP402", lambda m: m.WeightNormalization(dense(4))(x(16, 4))),
    Probe(ADDONS, "losses/metric_learning.py:51", "MP101", lambda m: m.pairwise_distance(x(4, 8))),
    Probe(
        OFFICIAL,
        "layers/gaussian_process.py:176",
        "MP405",
        lambda m: m.RandomFeatureGaussianProcess(2, num_inducing=16, gp_cov_ridge_penalty=1.0)(x(4, 8)),
    ),
    Probe(
        OFFICIAL,
        "layers/masked_softmax.py:67",
        "MP301",
        lambda m: m.MaskedSoftmax()(tensor(np.full((3, 4), -20)), IDS > 0),
    ),
    Probe(
        OFFICIAL,
        "layers/mat_mul_with_margin.py:52",
        "MP104",
        lambda m: m.MatMulWithMargin(logit_margin=0.3)(x(3, 4), x(3, 4)),
    ),
    Probe(
        OFFICIAL,
        "layers/multi_channel_attention.py:94",
        "MP101",
        lambda m: m.VotingAttention(2, 4)(x(2, 3, 5, 8, scale=0.5), mask(2, 3)),
    ),
    Probe(
        OFFICIAL,
        "losses/weighted_sparse_categorical_crossentropy.py:71",
        "MP303",
        lambda m: m.loss(np.zeros((64, 512), "int32"), x(64, 512, 16), np.ones((64, 512)), from_logits=True),
    ),
    Probe(
        OFFICIAL,
        "networks/span_labeling.py:25",
        "MP301",
        lambda m: m._apply_paragraph_mask(x(2, 4), tensor(mask(2, 4)))[0][:, :-1],
    ),
    Probe(OFFICIAL, "networks/xlnet_base.py:405", "MP104", lambda m: m.RelativePositionEncoding(8)(tensor(range(16)))),
    Probe(
        TRANSFORMERS,
        "bart/modeling_tf_bart.py:254",
        "MP301",
        lambda m: m.TFBartAttention(8, 2)(x(3, 4, 8), attention_mask=m._expand_mask(tensor(IDS > 0)))[0],
    ),
    Probe(
        TRANSFORMERS,
        "convnext/modeling_tf_convnext.py:61",
        "MP104",
        lambda m: m.TFConvNextDropPath(0.0)(x(2048, 2), training=True),
    ),
    Probe(
        TRANSFORMERS,
        "swiftformer/modeling_tf_swiftformer.py:338",
        "MP302",
        lambda m: m.TFSwiftFormerEfficientAdditiveAttention(None, 8)(padded(2, 3, 8)),
    ),
    Probe(TRANSFORMERS, "t5/modeling_tf_t5.py:82", "MP303", lambda m: m.TFT5LayerNorm(16)(x(2, 16, scale=300))),
    Probe(KERAS, "applications/convnext.py:171", "MP104", lambda m: m.StochasticDepth(0.0)(x(2048, 2), training=True)),
    Probe(KERAS, "backend/tensorflow/ops/linalg.py:28", "MP202", lambda m: m.det(x(3, 3))),
    Probe(
        KERAS, "layers/normalization/unit_normalization.py:44", "MP302", lambda m: m.UnitNormalization()(padded(3, 4))
    ),
    Probe(
        HUB, "layers/modeling/sine_position_encoding.py:73", "MP201", lambda m: m.SinePositionEncoding()(x(1, 512, 16))
    ),
    Probe(
        HUB,
        "models/flux/flux_maths.py:57",
        "MP101",
        lambda m: m.RotaryPositionalEmbedding()(tensor([range(16)]), dim=8, theta=10000),
    ),
    Probe(
        HUB,
        "models/gemma3/gemma3_layers.py:81",
        "MP302",
        lambda m: m.Gemma3MeanPooling()(x(3, 4, 8), padding_mask=IDS > 0),
    ),
    Probe(HUB, "models/gemma3n/rms_normalization.py:37", "MP303", lambda m: m.Gemma3nRMSNorm(16)(x(2, 16, scale=300))),
    Probe(
        HUB,
        "models/mixtral/mixtral_decoder.py:79",
        "MP101",
        lambda m: m.compute_load_balancing_loss(x(12, 4), 4, 2, IDS > 0),
    ),
    Probe(
        HUB,
        "models/qwen3_moe/qwen3_moe_decoder.py:66",
        "MP101",
        lambda m: m.compute_load_balancing_loss(x(12, 4), 4, 2, IDS[..., None] > 0),
    ),
    Probe(
        HUB,
        "models/roformer_v2/roformer_v2_attention.py:51",
        "MP201",
        lambda m: m.RoformrPositionalEmbedding(8)([x(1, 512, 8)]),
    ),
    Probe(
        HUB,
        "models/rqvae/rqvae_layers.py:186",
        "MP104",
        lambda m: weights_after_training(m.VectorQuantizerEMA(4, 8), x(4, 8, scale=0.05)),
    ),
    Probe(HUB, "models/t5/t5_layer_norm.py:19", "MP303", lambda m: m.T5LayerNorm()(x(2, 16, scale=300))),
    Probe(
        CV,
        "layers/object_detection/box_matcher.py:170",
        "MP104",
        lambda m: m.BoxMatcher([0.5], [-1, 1])(tensor([[0.2, 0.7], [0.3, 0.1]])),
    ),
    Probe(
        CV,
        "layers/regularization/stochastic_depth.py:72",
        "MP104",
        lambda m: m.StochasticDepth(0.0)([x(2, 4), x(2, 4)], training=True),
    ),
    Probe(CV, "models/legacy/convnext.py:126", "MP106", lambda m: m.LayerScale(0.1, 4)(x(2, 4))),
]


def observe(probe: Probe, folder: Path, policy: str) -> Outcome:
    import tensorflow as tf

    def trace(frame: types.FrameType, event: str, _: object) -> Any:
        if frame.f_code.co_filename != module.__file__:
            return None
        lines.add(frame.f_lineno)
        return trace

    lines: set[int] = set()
    try:
        module = load(probe, folder)
        tf.keras.mixed_precision.set_global_policy(policy)
        tf.keras.utils.set_random_seed(0)
        sys.settrace(trace)
        outputs = tf.nest.flatten(probe.run(module))
    except Exception as error:
        return {"error": type(error).__name__, "detail": " ".join(str(error).split())[:500]}
    finally:
        sys.settrace(None)
    values = [tf.cast(output, "float64").numpy().ravel().tolist() for output in outputs]
    return {"values": values, "reached": probe.line in lines}


def load(probe: Probe, folder: Path) -> types.ModuleType:
    """Import the probe's file. Some releases need help beside today's Keras, or without tokenizers."""
    if probe.release == ADDONS:
        sys.modules["keras.src.engine"] = importlib.import_module("tf_keras.src.engine")
    elif probe.release == TRANSFORMERS:
        sys.modules["transformers.modeling_gguf_pytorch_utils"] = mock.Mock()
        builtins.EncodingFast = object  # only named in an annotation
    elif probe.release == HUB:
        package = sys.modules.setdefault("keras_hub", types.ModuleType("keras_hub"))  # without its __init__.py
        package.__path__ = [str(folder / HUB / "keras_hub")]
        backend, masking = (importlib.import_module(f"keras.src.backend{name}") for name in ("", ".common.masking"))
        backend.get_keras_mask, backend.set_keras_mask = masking.get_keras_mask, masking.set_keras_mask
    module = importlib.import_module(".".join(probe.path.with_suffix("").parts[1:]))
    assert module.__file__ == str(folder / probe.path), f"{module.__file__} is not the copy"
    return module


def work(folder: Path, chosen: list[int]) -> list[Runs]:
    probes = [PROBES[index] for index in chosen]
    legacy = "1" if RELEASES[probes[0].release][0] == 2 else "0"
    os.environ.update(TF_USE_LEGACY_KERAS=legacy, KERAS_BACKEND="tensorflow", TF_CPP_MIN_LOG_LEVEL="3")
    os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1")
    warnings.simplefilter("ignore")
    sys.stdout = sys.stderr  # the releases print on import
    sys.path[:0] = sorted({str(folder / probe.release) for probe in probes})
    import tensorflow as tf  # it reads those variables on import

    tf.get_logger().setLevel("ERROR")
    tf.config.run_functions_eagerly(True)
    return [{policy: observe(probe, folder, policy) for policy in ("float32", *HALF_TOLERANCE)} for probe in probes]


def execute(folder: Path, probes: list[Probe]) -> dict[Probe, Runs]:
    """A process for each Keras. The copy of Keras 3 has its own, so that a bad fix there does not fail keras-hub."""
    runs = {}
    for group in ([name for name, (keras, _) in RELEASES.items() if keras == 2], [KERAS], [HUB]):
        if its := [probe for probe in probes if probe.release in group]:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                done = pool.submit(work, folder, list(map(PROBES.index, its)))
                runs.update(zip(its, done.result(), strict=True))
    return runs


def half_symptom(reference: Outcome, runs: Runs) -> str | None:
    for policy, tolerance in HALF_TOLERANCE.items():
        if found := symptom({}, reference, runs[policy], tolerance):
            return f"{policy.removeprefix('mixed_')} {found}"
    return None


def verdict(reported: bool, before: Runs, after: Runs) -> tuple[str, str, bool]:
    """What happened before and after, and whether that confirms the finding."""
    reference = before["float32"]
    if "error" in reference:
        return f"THE PROBE FAILS IN FLOAT32: {reference['detail']}", "", False
    fault, left = half_symptom(reference, before), half_symptom(reference, after)
    if changed := symptom({}, reference, after["float32"], FLOAT32_TOLERANCE):
        left = f"FLOAT32 CHANGED: {changed}"
    doubt = " (not reported)" if not reported else " (the line does not run)" if not reference["reached"] else ""
    return (fault or "right") + doubt, left or "right", bool(fault) and not doubt and not left


def confirm(folder: Path, probes: list[Probe]) -> None:
    for name in {probe.release for probe in probes}:
        shutil.copytree(release(name), folder / name)
    paths = sorted({folder / probe.path for probe in probes})
    reported = {(found.path, found.line, found.code) for found in mplint(paths)}
    before = execute(folder, probes)
    mplint(paths, *FIX_ALL)
    after = execute(folder, probes)

    confirmed = []
    print("| Release | Place | Rule | Before | After | Confirmed |\n|---|---|---|---|---|---|")
    for probe in probes:
        was, now, right = verdict(
            (folder / probe.path, probe.line, probe.code) in reported, before[probe], after[probe]
        )
        print(f"| {probe.release} | {probe.place} | {probe.code} | {was} | {now} | {'yes' if right else 'NO'} |")
        confirmed += [probe] * right
    releases, rules = len({each.release for each in confirmed}), len({each.code for each in confirmed})
    print(f"{len(confirmed)} of {len(probes)} findings confirmed, in {releases} releases and of {rules} rules")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", metavar="WORD", help="the probes whose release, path or rule holds this")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the fixed copies in this new folder")
    arguments = parser.parse_args()
    probes = [probe for probe in PROBES if arguments.only in f"{probe.path} {probe.code}"]
    if not probes:
        parser.error(f"no probe has `{arguments.only}` in its release, path or rule")
    with tempfile.TemporaryDirectory() as scratch:
        confirm((arguments.keep or Path(scratch)).resolve(), probes)


if __name__ == "__main__":
    main()

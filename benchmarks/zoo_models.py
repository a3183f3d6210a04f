"""Run the TensorFlow base models of an unpacked transformers 4.2.2, and write what happened as JSON.

zoo.py starts it for each tree. The policy is set before the import, padding is on the left, and rarer options are on.
"""

import argparse
import importlib
import json
import os
import sys
import traceback
import warnings
import zlib
from pathlib import Path
from typing import Any

os.environ.update(TF_USE_LEGACY_KERAS="1", TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="3", USE_TF="1")

import numpy as np
import tensorflow as tf  # it reads those variables on import
import tf_keras as keras

BERT = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
GPT = {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": 32, "n_ctx": 32}
XL = {"d_model": 16, "n_head": 2, "d_head": 8, "d_inner": 32}
XLM = {"emb_dim": 16, "n_layers": 2, "n_heads": 2}
T5 = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}
BART = {"d_model": 16, "pad_token_id": 1, "decoder_start_token_id": 2} | {
    f"{side}_{key}": size
    for side in ("encoder", "decoder")
    for key, size in {"layers": 2, "attention_heads": 2, "ffn_dim": 32}.items()
}
# CamemBERT and XLM-RoBERTa are left out: they are empty subclasses of RoBERTa.
ZOO: dict[str, dict[str, Any]] = {
    **dict.fromkeys(["TFBertModel", "TFRobertaModel", "TFMPNetModel", "TFDPRQuestionEncoder"], BERT),
    **dict.fromkeys(["TFAlbertModel", "TFElectraModel"], BERT | {"embedding_size": 8}),
    **dict.fromkeys(["TFBartModel", "TFMBartModel", "TFMarianModel", "TFPegasusModel"], BART),
    **dict.fromkeys(["TFBlenderbotModel", "TFBlenderbotSmallModel"], BART),
    **dict.fromkeys(["TFGPT2Model", "TFOpenAIGPTModel"], GPT),
    **dict.fromkeys(["TFXLMModel", "TFFlaubertModel"], XLM),
    **dict.fromkeys(["TFT5Model", "TFMT5Model"], T5),
    "TFCTRLModel": GPT | {"dff": 32},
    "TFDistilBertModel": {"dim": 16, "n_layers": 2, "n_heads": 2, "hidden_dim": 32},
    "TFFunnelModel": XL | {"block_sizes": [1, 1], "num_decoder_layers": 1},
    "TFLEDModel": BART | {"attention_window": 4, "max_encoder_position_embeddings": 32},
    "TFLongformerModel": BERT | {"attention_window": 4},
    "TFLxmertModel": BERT | {"l_layers": 1, "x_layers": 1, "r_layers": 1, "visual_feat_dim": 8},
    "TFMobileBertModel": BERT | {"embedding_size": 8, "intra_bottleneck_size": 8, "num_feedforward_networks": 2},
    "TFTransfoXLModel": XL | {"n_layer": 2, "d_embed": 16, "div_val": 2, "cutoffs": [10, 30], "mem_len": 4},
    "TFXLNetModel": XL | {"n_layer": 2},
}


def make_inputs(name: str, config: Any) -> dict[str, Any]:
    """Two sequences of eight tokens; three of the second are padding, on the left."""
    rng = np.random.RandomState(0)
    mask = np.array([[1] * 8, [1] * 5 + [0] * 3], "int32")
    ids = np.where(mask, rng.randint(6, 50, mask.shape), config.pad_token_id or 0).astype("int32")
    inputs = {"input_ids": ids, "attention_mask": mask}
    if config.is_encoder_decoder:
        inputs |= {"decoder_input_ids": ids, "decoder_attention_mask": mask}
    if name in ("TFLongformerModel", "TFLEDModel"):
        inputs["global_attention_mask"] = np.array([[1, 1] + [0] * 6, [1] + [0] * 7], "int32")
    if name == "TFLxmertModel":
        features = rng.rand(2, 8, 8).astype("float32")
        inputs |= {"visual_feats": features, "visual_pos": features[..., :4], "visual_attention_mask": mask}
    if name == "TFTransfoXLModel":  # has no padding mask
        del inputs["attention_mask"]
    if name in ("TFCTRLModel", "TFGPT2Model", "TFXLMModel", "TFXLNetModel"):
        inputs["token_type_ids"] = ids % 2
    return {key: tf.constant(value[:, ::-1]) for key, value in inputs.items()}


def set_weights(model: Any) -> None:
    """Seed each weight from its name, large enough that attention and masks affect the output."""
    for weight in model.weights:
        name = weight.name.removeprefix(f"{model.name}/")
        noise = np.random.RandomState(zlib.crc32(name.encode())).normal(0, 0.2, weight.shape)
        is_norm_scale = ("norm" in name.lower() and name.endswith("weight:0")) or name.endswith("gamma:0")
        weight.assign(noise + is_norm_scale)


def run_all(names: list[str], policy: str) -> dict[str, np.ndarray | Exception]:
    """Import the library afresh, since it makes layers on import, and run each model under `policy`."""
    for module in [m for m in sys.modules if m.partition(".")[0] == "transformers"]:
        del sys.modules[module]
    outputs: dict[str, np.ndarray | Exception] = {}
    for name in names:
        keras.backend.clear_session()  # restarts automatic layer names, which seed the weights
        try:
            keras.mixed_precision.set_global_policy(policy)
            model_class = getattr(importlib.import_module("transformers"), name)
            model = model_class(model_class.config_class(vocab_size=50, scale_embedding=True, **ZOO[name]))
            inputs = make_inputs(name, model.config)
            model(dict(inputs))
            set_weights(model)
            output = np.asarray(model(dict(inputs))[0])
            if output.ndim == 3 and "attention_mask" in inputs:  # padded positions only have to be finite
                output = output * (inputs["attention_mask"].numpy()[..., None] > 0)
            outputs[name] = output
        except Exception as error:
            outputs[name] = error
    return outputs


def describe_crash(error: Exception, folder: Path) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).is_relative_to(folder)]
    where = f" at {Path(frames[-1].filename).relative_to(folder).as_posix()}:{frames[-1].lineno}" if frames else ""
    lines = (line for line in str(error).splitlines() if line and not line.startswith("Exception encountered"))
    return f"{type(error).__name__}{where}: {next(lines, '')[:120]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the `transformers` package")
    parser.add_argument("output", type=Path)
    parser.add_argument("models", nargs="*", help="default: all")
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(ZOO):
        parser.error(f"no model is called {', '.join(unknown)}; there are {', '.join(ZOO)}")
    folder = arguments.folder.resolve()
    warnings.simplefilter("ignore")
    tf.get_logger().setLevel("ERROR")
    sys.dont_write_bytecode = True  # leave the measured tree untouched
    sys.path.insert(0, str(folder))
    results = {
        policy: {
            name: describe_crash(output, folder) if isinstance(output, Exception) else output.ravel().tolist()
            for name, output in run_all(arguments.models or sorted(ZOO), policy).items()
        }
        for policy in ("float32", "mixed_float16")
    }
    arguments.output.write_text(json.dumps(results), encoding="utf-8")


if __name__ == "__main__":
    main()

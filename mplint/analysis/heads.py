"""What the layer that makes a model's output is."""

from mplint.analysis.values import Const, Instance, Ref
from mplint.frameworks import OPS
from mplint.frameworks.layers import ACTIVATION, ACTIVATION_POSITION, PROBABILITIES, SOFTMAX


def probability_of(layer: Instance) -> str | None:
    """`softmax` or `sigmoid`, if a layer or function may end in one."""
    if layer.cls or layer.api in (*PROBABILITIES, SOFTMAX):
        return None if layer.cls else layer.api.rpartition(".")[2].lower()
    for atom in (
        layer.args.value(ACTIVATION_POSITION.get(layer.api), "activation") if layer.api in ACTIVATION_POSITION else ()
    ):
        name = (
            atom.value
            if type(atom) is Const
            else OPS[atom.name].effect
            if type(atom) is Ref and atom.name in OPS
            else ""
        )
        if name in PROBABILITIES or (type(atom) is Instance and atom.api == SOFTMAX):
            return name or "softmax"
    return None


def is_last_linear(layer: Instance) -> bool:
    return layer.cls is None and layer.api in ACTIVATION_POSITION and layer.api != ACTIVATION

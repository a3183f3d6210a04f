"""Cast the arguments of a loss or metric up to float32, where it begins."""

from functools import lru_cache

import libcst as cst

from mplint.analysis.facts import Clash, Facts
from mplint.analysis.frames import Frame
from mplint.analysis.syntax import parameters
from mplint.analysis.values import HALVES, NOTHING, Tensor, those
from mplint.finding import Fix
from mplint.fixes.editor import NoFixError, or_none
from mplint.fixes.writer import Writer


def loss_behind(clash: Clash) -> Frame | None:
    """The loss whose own argument is the half side of a clash."""
    origin = clash.half_atom.origin
    frame: Frame | None = clash.step.frame
    while origin and frame and frame.in_loss:
        if isinstance(frame.function, cst.FunctionDef) and origin.node in parameters(frame.function):
            return frame if frame.module.checked and frame.autocast is None else None
        frame = frame.caller.frame if frame.caller else None
    return None


@lru_cache(maxsize=1)
def _float_parameters(facts: Facts) -> set[cst.CSTNode]:
    """Those of losses that are operands of float arithmetic as they came. Labels that are cast or looked up are not."""
    floats: set[cst.CSTNode] = set()
    for step in facts.steps:
        tensors = [tensor for operand in step.operands for tensor in those(operand.value, Tensor)]
        meets_float = len(step.operands) > 1 and not step.op.promotes and len({t.origin for t in tensors}) > 1
        if step.frame.in_loss and meets_float and any(t.dtype in (*HALVES, "float32") for t in tensors):
            floats.update(tensor.origin.node for tensor in tensors if tensor.origin and tensor.dtype != "float32")
    floats.update(c.half_atom.origin.node for c in facts.clashes if c.half_atom.origin and loss_behind(c))
    return floats


@or_none
def cast_arguments_up(facts: Facts, loss: Frame) -> Fix:
    assert isinstance(loss.function, cst.FunctionDef)
    scope = loss.scopes[loss.function]
    names = [param.name.value for param in parameters(loss.function) if param in _float_parameters(facts)]
    if not names or any(NOTHING in scope[name].value for name in names):
        raise NoFixError
    writer = Writer(facts, loss)
    writer.add_at_top(loss.function, *(f"{n} = {writer.function('cast')}({n}, {writer.float32})" for n in names))
    return writer.finish(f"cast {' and '.join(f'`{name}`' for name in names)} to float32 first")

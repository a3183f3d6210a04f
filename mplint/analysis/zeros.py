"""Values that real inputs do not make zero, so that a lost guard on them does no harm."""

import libcst as cst

from mplint.analysis.flow import flow_of
from mplint.analysis.frames import Operand, Step
from mplint.analysis.meetings import is_unknown
from mplint.analysis.syntax import dotted
from mplint.analysis.values import const, halves
from mplint.frameworks.layers import GLOBAL_POOLING, PROJECTIONS


def is_never_zero(normalize: Step) -> bool:
    """Zero vectors come from padding, masks and ReLUs; not from weights alone, an embedding or a unit vector."""
    flow = flow_of(normalize.frame)
    passed = ("move", "product", "normalize")
    behind = list(flow.upstream(normalize.node, lambda each: each.op.effect in passed))
    sources = [each for step in behind for each in step.operands if not each.node or not flow.last_step(each.node)]
    if all(map(_is_stored, sources)) and all(step.op.effect in passed for step in behind):
        return True
    if _is_embedding(normalize):
        return True
    _, *moves = flow.upstream(normalize.node, lambda each: each is normalize or each.op.effect in ("move", "cast"))
    return {step.op.effect for step in moves} - {"move", "cast"} == {"normalize"}


def _is_embedding(normalize: Step) -> bool:
    """One vector for a whole example: it is pooled, or is a layer's output with no axis for positions."""
    makers = [tensor.made_by[0].api if tensor.made_by else "" for tensor in normalize.half_operands]
    flat = "axis" in normalize.named and normalize.named["axis"].value == const(1)
    in_lambda = type(normalize.frame.function) is cst.Lambda
    return all(GLOBAL_POOLING.match(api) or (flat and (in_lambda or api in PROJECTIONS)) for api in makers)


def _is_stored(operand: Operand) -> bool:
    """A weight, or something else that the layer keeps, such as the kernel of one that it wraps."""
    weight = any(tensor.kind == "weight" for tensor in halves(operand.value))
    return weight or (is_unknown(operand) and dotted(operand.node).startswith("self."))


def guards_a_total(guard: Step) -> bool:
    """Whether what is guarded is a sum of probabilities, which is never 0."""
    flow = flow_of(guard.frame)
    meeting = (flow.consumer(guard.node) if len(guard.operands) == 1 else None) or guard
    _, *behind = flow.upstream(meeting.node, lambda each: each is meeting or each.op.effect in ("sum", "move", "cast"))
    return {each.op.effect for each in behind} - {"move", "cast", "constant"} == {"sum", "softmax"}

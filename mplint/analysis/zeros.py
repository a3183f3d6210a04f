"""Values that real inputs do not make zero, so that a lost guard on them does no harm."""

from mplint.analysis.flow import flow_of
from mplint.analysis.frames import Operand, Step
from mplint.analysis.meetings import is_unknown
from mplint.analysis.syntax import dotted
from mplint.analysis.values import halves
from mplint.frameworks.layers import GLOBAL_POOLING


def is_never_zero(normalize: Step) -> bool:
    """Zero vectors come from padding, masks and ReLUs; not from weights alone, a whole pooled map or a unit vector."""
    flow = flow_of(normalize.frame)
    passed = ("move", "product", "normalize")
    behind = list(flow.upstream(normalize.node, lambda each: each.op.effect in passed))
    sources = [each for step in behind for each in step.operands if not each.node or not flow.last_step(each.node)]
    if all(map(_is_stored, sources)) and all(step.op.effect in passed for step in behind):
        return True
    half = [tensor for operand in normalize.operands for tensor in halves(operand.value)]
    if all(tensor.made_by and GLOBAL_POOLING.match(tensor.made_by[0].api) for tensor in half):
        return True
    _, *moves = flow.upstream(normalize.node, lambda each: each is normalize or each.op.effect in ("move", "cast"))
    return {step.op.effect for step in moves} - {"move", "cast"} == {"normalize"}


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

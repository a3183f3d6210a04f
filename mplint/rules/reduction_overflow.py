"""A sum, square, variance or norm in float16, in a loss or a normalization."""

from collections.abc import Iterator

from mplint.analysis.facts import Facts
from mplint.analysis.flow import flow_of
from mplint.analysis.frames import Frame, Step
from mplint.analysis.magnitudes import traits_of
from mplint.analysis.values import NONE, Seq, only
from mplint.fixes.numerics import in_float32, is_square
from mplint.rules.report import Report, float16_steps

CODE = "MP303"
_TO_DIVISION = ("sum", "mean", "move", "root", "add", "subtract", "clamp")


def check(facts: Facts) -> Iterator[Report]:
    found: dict[Frame, dict[Step, str]] = {}
    for step, _ in float16_steps(facts):
        if is_square(step) and _normalizes(step):
            message = "this normalization squares in float16, which overflows from 256: inf or NaN on large values"
        elif _counts_elements(step):
            message = "this number of elements is computed in float16, where it is inf from 256 by 256"
        elif step.frame.in_loss and step.op.effect == "sum" and _sums_many_axes(step):
            message = "this loss sums whole tensors in float16, which overflows past 65504: inf or NaN on large inputs"
        else:
            if step.op.effect == "spread" or (step.op.effect == "sum" and _sums_many_axes(step)):
                yield Report(
                    step.node, "note", "this reduction may pass 65504 in float16", advice="compute it in float32"
                )
            continue
        if step.frame.steps[step.node] is step:
            found.setdefault(step.frame, {})[step] = message
    for steps in found.values():
        first, *others = steps
        fix, settled = in_float32(facts, steps) or (None, frozenset())
        related = tuple((step.node, "and here") for step in others)
        advice = "compute it in float32"
        yield Report(first.node, "warning", steps[first], "in float16", related, advice, fix, first.node, settled)


def _counts_elements(step: Step) -> bool:
    traits = [traits_of(operand.value) for operand in step.operands]
    if step.op.effect == "cast":
        return any("count" in each for each in traits)
    return step.op.effect == "multiply" and len(traits) == 2 and all("extent" in each for each in traits)


def _sums_many_axes(step: Step) -> bool:
    axis = step.named.get("axis")
    axes = only(axis.value, Seq) if axis else None
    return "cumsum" not in step.op.name and (
        axis is None or axis.value == NONE or (axes is not None and len(axes.items) > 1)
    )


def _normalizes(step: Step) -> bool:
    """Whether squares are gathered, and something is then divided by the result or its root."""
    reached = list(flow_of(step.frame).downstream(step.node, lambda each: each.op.effect in _TO_DIVISION))
    gathered = step.op.effect == "spread" or any(each.op.effect in ("sum", "mean") for _, each in reached)

    def divides(node: object, each: Step) -> bool:
        return each.op.effect in ("inverse_root", "normalize") or (
            each.op.effect == "divide" and each.operands[-1].node is node
        )

    return gathered and any(divides(node, each) for node, each in reached)

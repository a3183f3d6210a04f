"""A weight is stored in half, or is updated from its rounded half copy."""

from collections.abc import Iterator

import libcst as cst

from mplint.analysis.facts import Facts, Weight
from mplint.analysis.flow import flow_of
from mplint.analysis.frames import Step
from mplint.analysis.meetings import is_unknown
from mplint.analysis.values import Origin, Tensor, halves, is_python, those
from mplint.finding import Fix
from mplint.fixes.editor import NoFixError, or_none
from mplint.fixes.witness import layer_name
from mplint.fixes.writer import Writer
from mplint.frameworks.layers import AUTOCAST_KEYWORD
from mplint.rules.report import Report, quote

CODE = "MP402"
_LINEAR = ("move", "cast", "select", "multiply", "divide")


def check(facts: Facts) -> Iterator[Report]:
    weights = {weight.tensor.origin: weight for weight in facts.weights if weight.frame.module.checked}
    for weight in facts.weights:
        if weight.frame.module.checked and weight.tensor.dtype == "compute":
            what = "this layer keeps its weights" if weight.tensor.made_by else "this variable is stored"
            message = f"{what} in half under mixed precision, so small updates round away"
            advice = "store it in the variable dtype"
            yield Report(weight.node, "error", message, "half", advice=advice, fix=_store_wide(facts, weight))
    for step in facts.steps:
        if step.op.effect == "store" and (origin := _updated_from_itself(step)):
            name = quote(facts, step.operands[0].node, "this weight")
            message = f"{name} reads as half inside `call`, so each update starts from its rounded value"
            fix = _opt_out(facts, weights[origin]) if origin in weights else None
            yield Report(step.node, "error", message, "rounds", advice="make the weight with autocasting off", fix=fix)


def _updated_from_itself(step: Step) -> Origin | None:
    """The weight that is stored, if arithmetic on its own half copy gave the new value."""
    flow, (target, source) = flow_of(step.frame), step.operands
    stored = {tensor.origin for tensor in halves(target.value) if tensor.kind == "weight"}
    behind = list(flow.upstream(source.node, lambda each: True)) if source.node and stored else []
    for operand in (operand for each in behind for operand in each.operands):
        for tensor in those(operand.value, Tensor):
            if tensor.kind == "weight" and tensor.origin in stored and operand.node:
                reached = (each for _, each in flow.downstream(operand.node, lambda each: each.op.effect in _LINEAR))
                if any(each in behind and _carries_rounding(each) for each in reached):
                    return tensor.origin
    return None


def _carries_rounding(step: Step) -> bool:
    """Moving a weight loses nothing, and one that is only scaled by data is being initialized."""
    if step.op.effect in ("multiply", "divide"):
        return any(is_python(operand.value) for operand in step.operands)
    return step.op.effect not in (*_LINEAR, "shape")


def _steps_from(facts: Facts, weight: Weight) -> Iterator[Step]:
    """The steps that a weight's value reaches."""
    for frame in facts.frames:
        for node, value in frame.values.items():
            if any(
                tensor.kind == "weight" and tensor.origin is weight.tensor.origin for tensor in those(value, Tensor)
            ):
                yield from (step for _, step in flow_of(frame).downstream(node, lambda each: each.op.effect != "cast"))


def _is_outside_call(step: Step) -> bool:
    return step.op.effect != "store" and (step.frame.autocast is None or step.frame.autocast.dtype != "compute")


@or_none
def _store_wide(facts: Facts, weight: Weight) -> Fix:
    writer = Writer(facts, weight.frame)
    this, given, initial = layer_name(writer.flow), weight.args.get(None, "dtype"), weight.args.get(0, "initial_value")
    if this is None:
        raise NoFixError
    if any(_is_outside_call(step) and len(step.operands) > 1 for step in _steps_from(facts, weight)):
        raise NoFixError  # nothing casts it there, and what it meets may be half
    dtype = f"{this}.dtype_policy" if weight.tensor.made_by else f"{this}.dtype"
    if given:
        if not isinstance(given.node, cst.BaseExpression):
            raise NoFixError
        writer.replace(given.node, dtype)
    if initial and halves(initial.value) and weight.tensor.kind == "variable":
        writer.cast(initial.node, dtype, retype=True)
    elif not given:
        raise NoFixError
    # Keras does not cast a plain variable, so its uses need casts, which the next pass adds where it sees them.
    return writer.finish(f"use `{dtype}`")


@or_none
def _opt_out(facts: Facts, weight: Weight) -> Fix:
    writer = Writer(facts, weight.frame)
    keyword = AUTOCAST_KEYWORD[facts.versions[-1]]
    if weight.args.more_keywords or any(name in weight.args.keywords for name in AUTOCAST_KEYWORD.values()):
        raise NoFixError
    if any(is_unknown(operand) for step in _steps_from(facts, weight) for operand in step.operands):
        raise NoFixError  # the next pass could not see where it then needs a cast
    writer.add_argument(weight.node, f"{keyword}=False")
    writer.safe = len(facts.versions) == 1  # Keras 2 knows Keras 3's keyword only from 2.18
    return writer.finish(f"make the weight with `{keyword}=False`")

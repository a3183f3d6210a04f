"""A range, positions or ids in a half type, which cannot count far."""

from collections.abc import Iterator

import libcst as cst

from mplint.analysis.dtypes import dtypes_in
from mplint.analysis.facts import Facts, Place
from mplint.analysis.flow import flow_of
from mplint.analysis.frames import Step
from mplint.analysis.magnitudes import range_end
from mplint.analysis.values import Instance, Tensor, halves, those
from mplint.finding import Fix, Severity
from mplint.fixes.editor import NoFixError, or_none
from mplint.fixes.island import BOUNDED, Heat, Island
from mplint.fixes.writer import Writer
from mplint.frameworks.names import LONGEST_EXACT_COUNT
from mplint.rules.report import Report, severity_of

CODE = "MP201"


def check(facts: Facts) -> Iterator[Report]:
    exact = min(LONGEST_EXACT_COUNT[half] for half in facts.world.halves)
    wrong = f"cannot tell neighbours apart past {exact}"
    for step in facts.steps:
        half = halves(step.result)
        if step.op.effect in ("range", "linspace") and not _is_index(step) and (_length(step) or exact + 1) > exact:
            if half and (step.op.effect == "range" or _length(step) or _feeds_wave(step)):
                chosen = (
                    "a dtype that the caller chooses, and half" if severity_of(half) == "warning" else "half, which"
                )
                yield _report(facts, step, severity_of(half), f"this range counts in {chosen} {wrong}")
            elif half or _has_open_dtype(step):
                yield _report(facts, step, "note", f"this range may count in half, which {wrong}")
        elif step.op.effect == "cast" and half and (positions := _positions(step)):
            ends = [tensor.size for tensor in positions if tensor.size is not None]
            integers = all(tensor.dtype == "int" for tensor in positions)
            long = integers and any(end > exact for end in ends)
            if _feeds_wave(step) or long:
                yield _report(
                    facts, step, "warning", f"positions are cast to half, which {wrong}, before they are used"
                )
            elif integers and not ends:
                yield _report(facts, step, "note", f"positions are cast to half, which {wrong}")
    for source, lookup in facts.rounded_ids:
        if source.frame.module.checked:
            message = f"ids enter as floats and are cast to half before the lookup, which {wrong}"
            yield Report(
                source.node, "error", message, "float32 by default", _lookup(lookup), fix=_as_ids(facts, source)
            )


def _lookup(place: Place) -> tuple[tuple[cst.CSTNode, str], ...]:
    return ((place.node, "looked up here"),) if place.frame.module.checked else ()


def _length(step: Step) -> float | None:
    if step.op.effect == "range":
        return range_end(step)
    count = step.named.get("num")
    return getattr(count.value[0], "value", None) if count and len(count.value) == 1 else None


def _positions(step: Step) -> list[Tensor]:
    return [t for operand in step.operands for t in those(operand.value, Tensor) if "positions" in t.traits]


def _has_open_dtype(step: Step) -> bool:
    given = step.named.get("dtype")
    return given is not None and any(dtype.dtype == "unknown" or dtype.chosen for dtype in dtypes_in(given.value))


def _feeds_wave(step: Step) -> bool:
    reached = flow_of(step.frame).downstream(step.node, lambda each: each.op.effect not in (*BOUNDED, "cast", "layer"))
    return any(each.op.effect == "wave" for _, each in reached)


def _is_index(step: Step) -> bool:
    """A range that serves as an index, or meets integers, has an integer dtype whatever its source seemed to be."""
    flow = flow_of(step.frame)
    reached = [step.node, *(each.node for _, each in flow.downstream(step.node, lambda s: s.op.effect != "cast"))]
    carriers = {use for node in reached for target in flow.targets(node) for use in flow.uses(target)} | {*reached}
    indices = (each.named["indices"].node for each in step.frame.steps.values() if "indices" in each.named)
    return any(node in carriers and halves(flow.value(node)) for node in indices)


def _report(facts: Facts, step: Step, severity: Severity, message: str) -> Report:
    fix, settled = _in_float32(facts, step, safe=severity != "note") or (None, frozenset())
    advice = "count in float32, and cast the result of the arithmetic"
    return Report(step.node, severity, message, "half", advice=advice, fix=fix, step=step.node, settles=settled)


@or_none
def _in_float32(facts: Facts, step: Step, *, safe: bool) -> tuple[Fix, frozenset[cst.CSTNode]]:
    writer = Writer(facts, step.frame)
    island = Island(writer)
    if "dtype" in step.named:
        island.cast_up(step.node, Heat.WARM)
        for bound in step.operands if step.op.effect != "cast" else ():
            if halves(bound.value):  # a bound that was cast to half is already rounded
                writer.cast(bound.node, writer.float32)
    else:
        island.compute(step, Heat.WARM)
    island.settle()
    if step.op.effect == "cast" and not island.steps:
        raise NoFixError
    settled = island.write()
    writer.safe &= safe
    return writer.finish("count in float32, and cast the result"), settled


@or_none
def _as_ids(facts: Facts, source: Instance) -> Fix:
    writer, given = Writer(facts, source.frame), source.args.get(None, "dtype")
    writer.set_dtype(source.node, given.node if given else None, writer.quoted("int32"))
    writer.safe = False
    return writer.finish('pass `dtype="int32"`')

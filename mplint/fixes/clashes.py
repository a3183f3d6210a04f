"""Choose the edit for a clash: the smallest one that leaves no value worse off."""

from functools import partial
from typing import NamedTuple

import libcst as cst

from mplint.analysis.facts import Clash, Facts
from mplint.analysis.flow import HORIZON, returns_added_loss
from mplint.analysis.frames import Step
from mplint.analysis.syntax import is_path, mentions
from mplint.analysis.values import Tensor, halves, is_huge, is_python, is_tiny, sizes, those
from mplint.finding import Fix
from mplint.fixes import masks
from mplint.fixes.editor import NoFixError, or_none
from mplint.fixes.island import Heat, Island, until_bounded
from mplint.fixes.numerics import guard_cooling
from mplint.fixes.retype import harmless_effects, only_meets_half, retype
from mplint.fixes.witness import dtype_of
from mplint.fixes.writer import Writer
from mplint.frameworks.conventions import LOSS_NAME
from mplint.frameworks.layers import STATE_SIZE
from mplint.frameworks.python import DECLARED

_NEEDS_FLOAT32 = frozenset({"sum", "spread", "square", "exp", "softmax", "wave", "inverse_root", "normalize"})


class Repair(NamedTuple):
    node: cst.CSTNode  # where the edit goes
    fix: Fix
    settles: frozenset[cst.CSTNode] = frozenset()  # other steps that it mends too


def repair(facts: Facts, clash: Clash) -> Repair | None:
    if clash.half_atom.dtype == "unknown":
        return _follow_partner(facts, clash)
    if clash.step.op.effect == "store" and clash.wide is clash.step.operands[0]:
        return _retype_array(facts, clash) or _cast_to_variable(facts, clash)
    size, traits = clash.wide_atom.size, clash.wide_atom.traits
    if is_tiny(size) or "guarded" in traits:
        return _widen(facts, clash, Heat.HOT)
    if is_huge(size) and "positions" not in traits:
        return _bound_and_cast(facts, clash) or _widen(facts, clash, Heat.WARM)
    if "count" in traits or is_huge(size):
        return _widen(facts, clash, Heat.WARM)
    if widened := _keep_float32(facts, clash):
        return widened
    if _overflows_later(facts, clash):
        return _widen(facts, clash, Heat.WARM)
    narrowed = _retype_origin(facts, clash) or _cast_definition(facts, clash) or _cast_operand(facts, clash)
    return narrowed or _cast_items(facts, clash)


def _writer(facts: Facts, clash: Clash) -> Writer:
    return Writer(facts, clash.step.frame)


def _edited(clash: Clash) -> cst.CSTNode:
    if clash.wide.node is None:
        raise NoFixError
    return clash.wide.node


def _partner_dtype(writer: Writer, clash: Clash, at: cst.CSTNode) -> str:
    return dtype_of(writer, clash.half_atom, clash.half.node, at).text


def _meeting(facts: Facts, clash: Clash, node: cst.CSTNode) -> cst.CSTNode | None:
    """The step in which this operand meets the same half dtype. Two arguments of a function need not share one."""
    other = clash if node is clash.wide.node else facts.meetings.get((clash.step.frame, node))
    if other is None:
        return None
    a, b = other.half_atom, clash.half_atom
    return other.step.node if a.origin is b.origin or "caller" not in (a.dtype, b.dtype) else None


def _settled(facts: Facts, clash: Clash, reached: list[cst.CSTNode]) -> frozenset[cst.CSTNode]:
    steps = (_meeting(facts, clash, node) for node in reached if len(reached) > 1)
    return frozenset(step for step in steps if step)


@or_none
def _follow_partner(facts: Facts, clash: Clash) -> Repair:
    """The partner's dtype is not known, and it is taken for a float tensor."""
    writer, node, partner, wide = _writer(facts, clash), _edited(clash), clash.half.node, clash.wide_atom
    needs_float32 = (
        is_huge(wide.size) or is_tiny(wide.size) or wide.traits & {"count", "guarded", "positions", "upcast"}
    )
    if partner is None or not is_path(partner) or needs_float32:
        raise NoFixError
    dtype, step = f"{writer.tree.code(partner)}.dtype", clash.step.frame.steps.get(node)
    if step and (how := or_none(retype)(writer, step, dtype)):
        return Repair(node, writer.finish(how))
    writer.cast(node, dtype)
    return Repair(node, writer.finish(f"cast it to `{dtype}`"))


@or_none
def _retype_origin(facts: Facts, clash: Clash) -> Repair:
    writer, origin = _writer(facts, clash), clash.wide_atom.origin
    step = clash.step.frame.steps.get(origin.node) if origin else None
    if origin and origin.node is clash.wide.node and clash.step.op is DECLARED:
        dtype = _partner_dtype(writer, clash, clash.step.node)
        writer.replace(origin.node, dtype)
        return Repair(origin.node, writer.finish(f"use `{dtype}`"))
    if step is None or "upcast" in clash.wide_atom.traits:
        raise NoFixError
    reached = only_meets_half(writer.flow, step.node, partial(_meeting, facts, clash), harmless_effects(step))
    if not reached or clash.wide.node not in reached:
        raise NoFixError
    how = retype(writer, step, _partner_dtype(writer, clash, step.node))
    return Repair(step.node, writer.finish(how), _settled(facts, clash, reached))


@or_none
def _cast_definition(facts: Facts, clash: Clash) -> Repair:
    """One cast where the name is bound, if that is where float32 is made or it saves several casts."""
    writer = _writer(facts, clash)
    definition = writer.flow.sole_definition(_edited(clash))
    if definition is None or len(writer.flow.targets(definition)) != 1:
        raise NoFixError
    reached = only_meets_half(writer.flow, definition, partial(_meeting, facts, clash), frozenset({"move"}))
    made_here = clash.wide_atom.origin is not None and clash.wide_atom.origin.node is definition
    if not reached or (len(reached) < 2 and not made_here) or "upcast" in clash.wide_atom.traits:
        raise NoFixError
    dtype = _partner_dtype(writer, clash, definition)
    writer.cast(definition, dtype)
    return Repair(definition, writer.finish(f"cast it to `{dtype}`"), _settled(facts, clash, reached))


@or_none
def _cast_operand(facts: Facts, clash: Clash) -> Repair:
    writer, node = _writer(facts, clash), _edited(clash)
    if node is clash.step.node and clash.step.op.effect != "carry":
        raise NoFixError
    dtype = _partner_dtype(writer, clash, node)
    writer.cast(node, dtype)
    return Repair(node, writer.finish(f"cast it to `{dtype}`"))


@or_none
def _cast_items(facts: Facts, clash: Clash) -> Repair:
    """For a list that was filled elsewhere."""
    writer, listed = _writer(facts, clash), clash.wide.within
    takes_list = clash.step.op.effect in ("move", "add", "carry") and clash.step.op.family != "operator"
    if listed is None or not writer.is_atomic(listed) or not takes_list or "item" in mentions(writer.flow.root):
        raise NoFixError
    dtype = _partner_dtype(writer, clash, listed)
    writer.wrap(listed, f"[{writer.function('cast')}(item, {dtype}) for item in ", "]")
    return Repair(listed, writer.finish(f"cast its items to `{dtype}`"))


@or_none
def _bound_and_cast(facts: Facts, clash: Clash) -> Repair:
    writer, node, size = _writer(facts, clash), _edited(clash), clash.wide_atom.size or 0
    if not masks.is_masking(writer.flow, clash.step, clash.wide):
        raise NoFixError
    witness = dtype_of(writer, clash.half_atom, clash.half.node, node)
    sign, python = masks.sign_of(clash.step, clash.wide, size), is_python(clash.wide.value)
    masks.bound(writer, node, sign, witness, python=python, room=masks.needs_room(clash.step, size))
    writer.call_on(node, "cast", witness.text)
    return Repair(node, writer.finish(f"limit it to what `{witness.text}` can hold, then cast it"))


def _finish_widening(island: Island, clash: Clash, *, stay_wide: bool = False) -> Repair:
    settled = island.write(stay_wide=stay_wide)
    return Repair(clash.half.node or clash.step.node, island.writer.finish("compute this in float32"), settled)


def _island(facts: Facts, clash: Clash, heat: Heat) -> Island:
    if clash.step.op.effect in ("carry", "random", "mask", "store"):
        raise NoFixError
    island = Island(_writer(facts, clash), guard_cooling if heat is Heat.HOT else until_bounded)
    if not (clash.wide_atom.traits & {"upcast", "guarded", "count"} or clash.step.frame.in_loss):
        island.longest = HORIZON  # nothing speaks for so long a stretch
    island.compute(clash.step, island.cooling(clash.step, _edited(clash), heat))
    island.settle()
    return island


@or_none
def _widen(facts: Facts, clash: Clash, heat: Heat) -> Repair:
    return _finish_widening(_island(facts, clash, heat), clash)


@or_none
def _keep_float32(facts: Facts, clash: Clash) -> Repair:
    """Cast the half side up, where the author chose float32 for this stretch or it ends in float32 anyway."""
    island = _island(facts, clash, Heat.WARM)
    traits, effects = clash.wide_atom.traits, {step.op.effect for step in island.steps}
    wide_sinks = [s for s in island.sinks if s.op.effect in ("store", "loss") or _is_wide_cast(s)]
    if not island.exits and (wide_sinks or ("upcast" in traits and (island.sinks or "compare" in effects))):
        return _finish_widening(island, clash)
    if "upcast" in traits and _loses_by_narrowing(island, clash):
        return _finish_widening(island, clash)
    if _is_loss_arithmetic(clash):
        return _finish_widening(island, clash, stay_wide=True)
    if ("upcast" in traits and effects & _NEEDS_FLOAT32) or ("positions" in traits and effects & {"compare", "square"}):
        return _finish_widening(island, clash)
    # An angle in half is off by whole turns, and the error of a recurrence's rounded matrix grows with each step.
    if "wave" in effects or _is_recurrence(clash):
        return _finish_widening(island, clash)
    raise NoFixError


def _is_wide_cast(step: Step) -> bool:
    return step.op.effect == "cast" and not halves(step.result)


def _loses_by_narrowing(island: Island, clash: Clash) -> bool:
    """Whether the value was only just cast up, or has grown since."""
    made = island.flow.last_step(_edited(clash))
    return made is not None and made.op.effect in ("cast", "exp", "square", "sum")


def _is_recurrence(clash: Clash) -> bool:
    cell = clash.step.frame.receiver
    constant = "mask" not in clash.wide_atom.traits and clash.wide_atom.kind == "tensor"
    return cell is not None and STATE_SIZE in cell.attributes and clash.step.op.effect == "product" and constant


def _is_loss_arithmetic(clash: Clash) -> bool:
    """Losses belong in float32, and nothing needs them in half."""
    frame, origin = clash.step.frame, clash.wide_atom.origin
    named = clash.half.node is not None and any(map(LOSS_NAME.search, mentions(clash.half.node)))
    in_loss = frame.autocast is None and (frame.in_loss or named or (origin is not None and origin.why == "batch"))
    return in_loss or returns_added_loss(frame)


def _overflows_later(facts: Facts, clash: Clash) -> bool:
    """Whether narrowing here would carry half into a constant that it cannot hold and that no fix can limit."""
    flow = _writer(facts, clash).flow

    def overflows(step: Step) -> bool:
        large = (o for o in step.operands if is_python(o.value) and any(map(is_huge, sizes(o.value))))
        arithmetic = step.op.effect in ("add", "subtract", "multiply", "divide")
        return arithmetic and any(not masks.is_masking(flow, step, operand) for operand in large)

    return any(overflows(step) for _, step in flow.downstream(clash.step.node, lambda step: step.op.effect != "cast"))


@or_none
def _retype_array(facts: Facts, clash: Clash) -> Repair:
    """A `TensorArray` should hold what is written to it."""
    origin = clash.wide_atom.origin
    if clash.wide_atom.kind != "array" or origin is None or not isinstance(origin.node, cst.Call):
        raise NoFixError
    frame = next((frame for frame in clash.step.frame.enclosing() if origin.node in frame.values), None)
    given = [arg.value for arg in origin.node.args if not arg.keyword or arg.keyword.value == "dtype"]
    if frame is None or not given:
        raise NoFixError
    writer = Writer(facts, frame)
    dtype = dtype_of(writer, clash.half_atom, None, origin.node).text
    writer.replace(given[0], dtype)
    return Repair(origin.node, writer.finish(f"use `{dtype}`"))


@or_none
def _cast_to_variable(facts: Facts, clash: Clash) -> Repair:
    writer, variable, value = _writer(facts, clash), clash.wide.node, clash.half.node
    if value is None:
        raise NoFixError
    plain = (
        variable is not None and is_path(variable) and all(t.kind != "weight" for t in those(clash.wide.value, Tensor))
    )
    dtype = f"{writer.tree.code(variable)}.dtype" if variable and plain else writer.float32
    writer.cast(value, dtype)
    return Repair(value, writer.finish(f"cast it to `{dtype}`"))

"""Count in float32, stay there through the arithmetic, and cast the result."""

import libcst as cst

from mplint.analysis.facts import Facts
from mplint.analysis.frames import Step
from mplint.analysis.values import DType, Function, Instance, halves, those
from mplint.finding import Fix
from mplint.fixes.editor import NoFixError, or_none
from mplint.fixes.island import Heat, Island
from mplint.fixes.writer import Writer


def _island(facts: Facts, steps: list[Step]) -> Island:
    island = Island(Writer(facts, steps[0].frame))
    for step in steps:
        for bound in (operand.node for operand in step.operands if operand.node and step.op.effect != "cast"):
            made = island.flow.sole_definition(bound)
            if (
                made in step.frame.steps
                and step.frame.steps[made].op.effect == "cast"
                and halves(island.flow.value(made))
            ):
                island.cast_up(made, Heat.WARM)  # or the bound would stay rounded
        if "dtype" in step.named:
            island.cast_up(step.node, Heat.WARM)
        else:
            island.compute(step, Heat.WARM)
    island.settle()
    return island


def that_meet(facts: Facts, steps: list[Step]) -> list[list[Step]]:
    """Group the ranges of one function that enter the same arithmetic, and so need one fix."""
    groups: list[tuple[list[Step], set[Step]]] = []
    for step in steps:
        island = or_none(_island)(facts, [step])
        members, reach = [step], {step, *(island.steps if island else ())}
        for group in [group for group in groups if group[1] & reach]:
            groups.remove(group)
            members, reach = group[0] + members, group[1] | reach
        groups.append((members, reach))
    return [members for members, _ in groups]


@or_none
def in_float32(facts: Facts, steps: list[Step], *, safe: bool) -> tuple[Fix, frozenset[cst.CSTNode]]:
    island = _island(facts, steps)
    writer = island.writer
    if not island.steps and all(step.op.effect == "cast" for step in steps):
        raise NoFixError
    if any(heat is not Heat.COOL and _is_handed_on(island, node) for node, heat in island.heat.items()):
        raise NoFixError  # a cast back there would round the positions again, and only hide the fault
    for step in steps:
        for bound in step.operands if step.op.effect != "cast" and "dtype" in step.named else ():
            if halves(bound.value) and bound.node not in island.heat:  # a bound that was cast is already rounded
                writer.cast(bound.node, writer.float32)
    settled = island.write()
    # A dtype that is passed by itself may be float64 or int64, whose arithmetic float32 would not match.
    chosen = any(map(_by_dtype_argument, steps))
    writer.safe &= safe and not (chosen and (bool(island.steps) or any(len(step.operands) > 2 for step in steps)))
    return writer.finish("count in float32, and cast the result"), settled


@or_none
def cast_afterwards(facts: Facts, step: Step, *, safe: bool) -> Fix:
    """For a range that is short, or whose dtype is not known."""
    writer, given = Writer(facts, step.frame), step.named.get("dtype")
    if given is None or given.node is None or step.node not in writer.flow.ancestors(given.node):
        raise NoFixError
    writer.replace(given.node, writer.float32)
    writer.call_on(step.node, "cast", writer.tree.code(given.node))
    writer.safe = safe
    return writer.finish("count in float32, and cast the result")


def _is_handed_on(island: Island, node: cst.CSTNode) -> bool:
    """Whether it leaves the island as an argument of one of the project's functions."""
    argument = island.flow.parents.get(node)
    call = island.flow.parents.get(argument) if node in island.exits and type(argument) is cst.Arg else None
    return type(call) is cst.Call and bool(those(island.flow.value(call.func), Function))


def _by_dtype_argument(step: Step) -> list[DType]:
    given = step.named.get("dtype")
    return [d for d in those(given.value, DType) if d.dtype == "caller" and not d.borrowed] if given else []


@or_none
def as_ids(facts: Facts, source: Instance) -> Fix:
    writer, given = Writer(facts, source.frame), source.args.get(None, "dtype")
    writer.set_dtype(source.node, given.node if given else None, writer.quoted("int32"))
    writer.safe = False
    return writer.finish('pass `dtype="int32"`')

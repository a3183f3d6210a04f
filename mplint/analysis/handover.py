"""Clashes inside imported functions that only the checked file's arguments bring about."""

from collections.abc import Iterator
from dataclasses import replace

import libcst as cst

from mplint.analysis.facts import Clash, Facts
from mplint.analysis.frames import CallSite, Frame, Operand, Step
from mplint.analysis.purpose import activation_parameters, is_named_again
from mplint.analysis.syntax import name_of
from mplint.analysis.values import Const, Plain, Tensor, Value, halves, leaves, wides
from mplint.frameworks.conventions import DTYPE_PARAMETER
from mplint.frameworks.op import Op
from mplint.frameworks.python import DECLARED


def handed_over(facts: Facts) -> Iterator[Clash]:
    """Each such clash, moved to the call. A function that brings its own float32 is reported in its own file."""
    done = set()
    for clash in facts.clashes:
        found = _call_from_checked(clash.step.frame) if clash.proved else None
        if found is None:
            continue
        site, callee = found
        args = [arg for arg in site.args.all() if arg.node]
        wide = next((arg for arg in args if any(t.origin is clash.wide_atom.origin for t in wides(arg.value))), None)
        half = next((arg for arg in args if halves(arg.value) and arg is not wide), None)
        if wide and wide.node not in done and (half or clash.half_atom.dtype == "compute"):
            done.add(wide.node)
            partner = Operand(*half) if half else Operand((clash.half_atom,), None)
            op = replace(DECLARED, name=f"tf.{name_of(callee.function) or 'lambda'}")
            step = Step(op, site.node, site.frame, [Operand(*wide)], {})
            if half and _only_wraps(callee, clash.step):  # then the call can be widened as that op would be
                step = replace(step, op=replace(op, effect=clash.step.op.effect), result=clash.step.result)
                step.operands = [Operand(*arg) for arg in args if arg is wide or arg is half]
            atom = wides(wide.value)[0]._replace(size=clash.wide_atom.size)
            mine = next(operand for operand in step.operands if operand.node is wide.node)
            yield Clash(step, mine, partner, atom, halves(partner.value)[0])


def refused(facts: Facts) -> Iterator[Step]:
    """The calls that give half to a function which has float32 of its own, and is not taken to get half by itself."""
    calls = (_call_from_checked(clash.step.frame) for clash in facts.clashes if clash.proved and _is_unreported(clash))
    for site, callee in {found[0].node: found for found in calls if found}.values():
        operands = [Operand(*arg) for arg in site.args.all() if arg.node and halves(tuple(leaves(arg.value)))]
        if operands:
            op = Op(f"tf.{name_of(callee.function)}", "other")
            plain = callee.receiver is None and all(_is_data(arg.value) for arg in site.args.all())
            complete = plain and not (site.args.more_positional or site.args.more_keywords)
            yield Step(op, site.node, site.frame, operands, {}, site.frame.values.get(site.node, ()), complete)


def _is_unreported(clash: Clash) -> bool:
    frame, origin = clash.step.frame, clash.wide_atom.origin
    if origin is None or origin.module.checked:
        return False
    while frame.function and frame.caller and not frame.module.checked:
        names = activation_parameters(frame.function, frame.owner, frame.module)
        if any(not DTYPE_PARAMETER.search(name) for name in names):
            return False
        if frame.caller.frame.module.checked:  # a caller in its own file may show the fault there
            return not is_named_again(frame.function, frame.module)
        frame = frame.caller.frame
    return False


def _is_data(value: Value) -> bool:
    """A layer, function or dtype among the arguments would bring half back in."""
    return all(type(atom) in (Tensor, Const, Plain) for atom in value)


def _only_wraps(callee: Frame, step: Step) -> bool:
    plain = all(type(operand.node) is cst.Name for operand in step.operands) and len(step.operands) == 2
    return plain and any(returned.node is step.node for returned in callee.returns)


def _call_from_checked(frame: Frame) -> tuple[CallSite, Frame] | None:
    while not frame.module.checked and frame.caller:
        if frame.caller.frame.module.checked:
            return frame.caller, frame
        frame = frame.caller.frame
    return None

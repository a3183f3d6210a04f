"""Clashes inside imported functions that are the fault of the checked file's arguments."""

from collections.abc import Iterator
from dataclasses import replace

import libcst as cst

from mplint.analysis.facts import Clash, Facts
from mplint.analysis.frames import CallSite, Frame, Operand, Step
from mplint.analysis.syntax import name_of
from mplint.analysis.values import halves, wides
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


def _only_wraps(callee: Frame, step: Step) -> bool:
    plain = all(type(operand.node) is cst.Name for operand in step.operands) and len(step.operands) == 2
    return plain and any(returned.node is step.node for returned in callee.returns)


def _call_from_checked(frame: Frame) -> tuple[CallSite, Frame] | None:
    while not frame.module.checked and frame.caller:
        if frame.caller.frame.module.checked:
            return frame.caller, frame
        frame = frame.caller.frame
    return None

"""Half reaches an op, or an argument of one, that refuses it."""

from collections.abc import Iterator

import libcst as cst

from mplint.analysis.facts import Facts
from mplint.analysis.frames import Step
from mplint.analysis.values import Tensor, halves
from mplint.finding import Fix
from mplint.fixes.editor import or_none
from mplint.fixes.island import Heat, Island
from mplint.fixes.writer import Writer
from mplint.rules.report import Report, quote, severity_of, when

CODE = "MP202"


def check(facts: Facts) -> Iterator[Report]:
    for step in facts.steps:
        name = step.op.name.rpartition(".")[2]
        for parameter in step.op.float32_only:
            given = step.named.get(parameter)
            if given and given.node and (half := halves(given.value)):
                message = (
                    f"{quote(facts, given.node)} is half {when(half)}, but `{name}` takes only float32 `{parameter}`"
                )
                yield Report(given.node, severity_of(half), message, "half", fix=_cast_up(facts, step, given.node))
        half = step.half_operands or (halves(step.result) if step.op.refuses and step.op.takes_dtype else [])
        possible = {
            kind for tensor in half for kind in facts.world.halves if tensor.dtype in ("compute", "caller", kind)
        }
        if refused := sorted(step.op.refuses & possible, reverse=True):
            message = f"`{name}` has no kernel for {' or '.join(refused)}, so it raises {when(half)}"
            fix, settled = _in_float32(facts, step) or (None, frozenset())
            advice = "cast its operands to float32, and the result back"
            yield Report(step.node, severity_of(half), message, "gets half", (), advice, fix, step.node, settled)


def _are_arguments(half: list[Tensor]) -> bool:
    return all(tensor.origin and tensor.origin.why == "parameter" for tensor in half)


@or_none
def _cast_up(facts: Facts, step: Step, node: cst.CSTNode) -> Fix:
    writer = Writer(facts, step.frame)
    writer.cast(node, writer.float32)
    return writer.finish("cast it to float32")


@or_none
def _in_float32(facts: Facts, step: Step) -> tuple[Fix, frozenset[cst.CSTNode]]:
    island = Island(Writer(facts, step.frame))
    if "dtype" in step.named:
        island.cast_up(step.node, Heat.COOL)
    # A spectrum is far larger than its signal, and its square larger still.
    island.compute(step, Heat.WARM if step.op.effect == "transform" else Heat.COOL)
    settled = island.write()
    # Outside a layer, another caller may have float64 or complex values, which the cast would narrow.
    half = step.half_operands or halves(step.result)
    shared = step.frame.function and not step.frame.enclosing()[-1].receiver and _are_arguments(half)
    island.writer.safe &= severity_of(half) == "error" and not shared
    return island.writer.finish("compute this in float32"), settled

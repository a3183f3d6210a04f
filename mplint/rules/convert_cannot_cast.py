"""`tf.convert_to_tensor` is asked to change the dtype of a tensor."""

from collections.abc import Iterator

from mplint.analysis.dtypes import dtypes_in
from mplint.analysis.facts import Facts
from mplint.analysis.frames import Step
from mplint.analysis.values import HALVES, DType, is_huge, is_tiny, sizes, wides
from mplint.finding import Fix
from mplint.fixes.editor import NoFixError, or_none
from mplint.fixes.retype import to_cast
from mplint.fixes.witness import layer_name
from mplint.fixes.writer import Writer
from mplint.rules.report import Report, half_operands, quote, severity_of, when

CODE = "MP103"


def check(facts: Facts) -> Iterator[Report]:
    for step in facts.steps:
        given = step.named.get("dtype")
        if step.op.effect != "convert" or not given or not step.operands:
            continue
        asked, half, value = dtypes_in(given.value), half_operands(step), quote(facts, step.operands[0].node)
        wide = [
            tensor for operand in step.operands for tensor in wides(operand.value) if "guessed" not in tensor.traits
        ]
        if asked and half and not wide and all(dtype.dtype == "float32" for dtype in asked):
            if not all("doubtful" in tensor.traits for tensor in half):
                message = f"{value} is half {when(half)}, and `convert_to_tensor` raises sooner than make it float32"
                yield Report(step.node, severity_of(half), message, "cannot cast", fix=_fix(facts, step, asked[0]))
        elif asked and wide and not half and all(dtype.dtype in HALVES for dtype in asked):
            message = f"{value} is float32, and `convert_to_tensor` raises sooner than make it half"
            severity = severity_of(t._replace(dtype=d.dtype) for t in wide for d in asked)
            yield Report(step.node, severity, message, "cannot cast", advice="cast it", fix=_fix(facts, step, asked[0]))


@or_none
def _fix(facts: Facts, step: Step, asked: DType) -> Fix:
    writer, given = Writer(facts, step.frame), step.named["dtype"].node
    extreme = (is_huge(size) or is_tiny(size) for operand in step.operands for size in sizes(operand.value))
    if given is None or any(extreme):
        raise NoFixError
    this = layer_name(writer.flow)
    by_accident = asked.origin is not None and asked.origin.why in ("variable_dtype", "floatx")
    if this and by_accident and all(tensor.dtype == "compute" for tensor in half_operands(step)):
        writer.replace(given, f"{this}.compute_dtype")
        return writer.finish(f"use `{this}.compute_dtype`")
    to_cast(writer, step, writer.tree.code(given))
    return writer.finish("use a cast")

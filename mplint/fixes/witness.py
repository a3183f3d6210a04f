"""Find an expression that gives a half value's dtype at some place, under every policy."""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

import libcst as cst

from mplint.analysis.flow import HORIZON, Flow, flow_of
from mplint.analysis.frames import Step
from mplint.analysis.syntax import dotted, is_path, local_names, parameters, walk
from mplint.analysis.values import INT, NOTHING, NUMPY_FLOATS, UNBOUND, Const, DType, Tensor, Value, halves, those
from mplint.fixes.editor import NoFixError
from mplint.fixes.writer import Writer

_TAKE_ANYTHING = ("convert", "cast", "constant")  # their operand may be a list or a number
_EXITS = (cst.Return, cst.Raise, cst.Continue, cst.Break)


class Witness(NamedTuple):
    text: str
    is_object: bool  # a `tf.DType`, which has `.min`, as opposed to what may be a string


def dtype_of(
    writer: Writer, half: Tensor, source: cst.CSTNode | None, at: cst.CSTNode, avoid: Collection[cst.CSTNode] = ()
) -> Witness:
    """The dtype of `half`, which is the value of `source`, written for the place `at`.

    `avoid` holds the bindings and expressions whose dtype the same fix changes.
    """
    flow = writer.flow
    for node in _in_source(flow, half, source) if source else ():
        value = flow.value(node)
        if node in avoid or writer.may_be_none(node) or _is_ever_python(writer, node):
            continue
        if _holds_at(flow, node, at, avoid):
            writer.safe &= not any("doubtful" in tensor.traits for tensor in those(value, Tensor))
            text = " ".join(writer.tree.code(node).split())
            dtypes = those(value, DType)
            if dtypes or isinstance(node, cst.SimpleString):
                return Witness(text, bool(dtypes) and all(dtype.form == "object" for dtype in dtypes))
            step = flow.consumer(node)
            listed = step and step.op.takes_list and all(o.within is None for o in step.operands)
            return Witness(f"{text}{'[0]' if listed else ''}.dtype", True)
    names = [pair for pair in _half_names(flow, at, avoid) if not _is_ever_python(writer, at, pair[0])]
    for name, tensors in names:
        if all(tensor.origin is half.origin for tensor in tensors):
            return Witness(f"{name}.dtype", True)
    if half.dtype != "compute":
        raise NoFixError
    if this := layer_name(flow):
        return Witness(f"{this}.compute_dtype", False)
    for name, tensors in names:
        if all(tensor.dtype == "compute" and "loose" not in tensor.traits for tensor in tensors):
            return Witness(f"{name}.dtype", True)
    if half.origin and half.origin.why == "layer":
        writer.safe &= bool(half.made_by) and half.made_by[0].frame is writer.frame  # or its policy may be another
        return Witness(f"{writer.keras()}.mixed_precision.global_policy().compute_dtype", False)
    raise NoFixError


def _is_ever_python(writer: Writer, node: cst.CSTNode, name: str = "") -> bool:
    """Whether some call in sight makes the expression, or the name at its place, a number or an array."""
    statement = writer.flow.statement(node)
    for frame in writer.facts.runs[writer.frame.function]:
        binding = frame.scopes.get(statement, {}).get(name)
        value = (binding.value if binding else ()) if name else frame.values.get(node, ())
        if any(a in (*INT, *NUMPY_FLOATS) or (type(a) is Const and a.type in (int, float)) for a in value):
            return True
    return False


def layer_name(flow: Flow) -> str | None:
    """`self`, where that is a proved layer."""
    inner: set[str] = set()
    for frame in flow.frame.enclosing():
        assert frame.function
        if frame.receiver and frame.owner and frame.owner.role in ("layer", "model") and frame.owner.outside:
            return next((p.name.value for p in parameters(frame.function)[:1] if p.name.value not in inner), None)
        inner |= local_names(frame.function)
    return None


def _is_tensor(value: Value) -> bool:
    """Whether it has a `.dtype` that tells how it reads. A weight's does not, up to Keras 2.17."""
    return bool(halves(value)) and all(
        type(atom) is Tensor and atom.kind != "weight" for atom in value if atom != NOTHING
    )


def _in_source(flow: Flow, half: Tensor, source: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """The tensors and dtypes, nearest first, from which `source` takes its dtype."""

    def keeps(step: Step) -> bool:
        return any(tensor.origin is half.origin for tensor in halves(step.result))

    value = flow.value(source)
    if is_path(source) and (_is_tensor(value) or (value and len(those(value, DType)) == len(value))):
        yield source
    for step in filter(keeps, flow.upstream(source, keeps)):
        given = step.named.get("dtype")
        if given and given.node and NOTHING not in given.value:
            if is_path(given.node) or isinstance(given.node, cst.SimpleString):
                yield given.node
            continue
        for operand in step.operands:
            same = any(tensor.origin is half.origin for tensor in halves(operand.value))
            untouched = any("loose" in tensor.traits for tensor in those(operand.value, Tensor))
            if step.op.effect in _TAKE_ANYTHING and untouched:
                continue
            if operand.node and same and is_path(operand.node) and _is_tensor(flow.value(operand.node)):
                yield operand.node


def _holds_at(flow: Flow, node: cst.CSTNode, at: cst.CSTNode, avoid: Collection[cst.CSTNode]) -> bool:
    """Whether an expression would mean at `at` what it means where it stands."""
    here, there = flow.scope(node), flow.scope(at)
    sibling = flow.statement(node) is flow.statement(at) and _same_clause(flow, node, at)
    for name in (each for each in walk(node) if each in flow.frame.reads):
        sites = flow.frame.reads[name]
        if any(site in avoid for site in sites):
            return False
        if not sibling and flow.frame.function:
            a, b = here.get(dotted(name)), there.get(dotted(name))
            if not (a and b and a.sites == b.sites and sites <= a.sites) or {NOTHING, UNBOUND} & set(b.value):
                return False
    if sibling:
        return True
    plain = isinstance(node, cst.Name | cst.SimpleString) or bool(those(flow.value(node), DType))
    return flow.frame.function is not None and plain and _always_runs_with(flow, node, at)


def _same_clause(flow: Flow, a: cst.CSTNode, b: cst.CSTNode) -> bool:
    """Whether `a` is evaluated whenever `b` is, with the same names bound."""
    guard = flow.nearest(flow.parents.get(a), _is_guard)
    if guard is None:
        return True
    around_b = {b, *flow.ancestors(b)}
    return any(node in around_b for node in takewhile(lambda node: node is not guard, flow.ancestors(a)))


def _is_guard(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.IfExp | cst.BooleanOperation | cst.BaseComp)


def _is_block(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.BaseSuite | cst.IfExp)


def _always_runs_with(flow: Flow, use: cst.CSTNode, at: cst.CSTNode) -> bool:
    """An argument is known to be a tensor only on the paths that use it as one."""
    if not _may_be_no_tensor(flow, flow.value(use), flow.frame.reads.get(use, ())):
        return True
    block = flow.nearest(use, _is_block)
    if not isinstance(block, cst.BaseSuite) or block not in flow.ancestors(flow.statement(at)):
        return block is None
    first, last = (_places(block)[_line_of(flow, block, node)] for node in (at, use))
    between = block.body[first:last]
    return len(between) <= HORIZON and not any(isinstance(node, _EXITS) for line in between for node in walk(line))


@lru_cache(maxsize=16)
def _places(block: cst.BaseSuite) -> dict[cst.CSTNode, int]:
    return {line: index for index, line in enumerate(block.body)}


def _line_of(flow: Flow, block: cst.BaseSuite, node: cst.CSTNode) -> cst.CSTNode:
    statement = flow.statement(node)
    return next(each for each in (statement, *flow.ancestors(statement)) if flow.parents[each] is block)


def _may_be_no_tensor(flow: Flow, value: Value, sites: Iterable[cst.CSTNode]) -> bool:
    """A name that the function tests may be None or a list for other callers, whatever it is for this one."""
    return flow.is_tested(sites) or any("loose" in tensor.traits for tensor in those(value, Tensor))


def _half_names(flow: Flow, at: cst.CSTNode, avoid: Collection[cst.CSTNode]) -> Iterator[tuple[str, list[Tensor]]]:
    """The names in scope that surely hold a half tensor."""
    for name, binding in flow.scope(at).items():
        tensors = halves(binding.value)
        if (
            len(tensors) == len(binding.value)
            and _is_tensor(binding.value)
            and not any(s in avoid for s in binding.sites)
        ):
            uses = islice((use for site in binding.sites for use in flow.uses(site)), HORIZON)
            if not _may_be_no_tensor(flow, binding.value, binding.sites) or any(
                _shows_tensor(flow, u, at) for u in uses
            ):
                yield name, tensors
    parent = flow.frame.parent
    if parent and parent.function and flow.frame.function:
        outer = _half_names(flow_of(parent), flow.frame.function, ())
        yield from ((name, tensors) for name, tensors in outer if name not in flow.frame.env)


def _shows_tensor(flow: Flow, use: cst.CSTNode, at: cst.CSTNode) -> bool:
    parent, step = flow.parents.get(use), flow.consumer(use)
    as_tensor = (isinstance(parent, cst.Attribute) and parent.attr.value in ("shape", "dtype")) or (
        step is not None and step.op.effect not in (*_TAKE_ANYTHING, "move", "layer") and not step.op.takes_list
    )
    return as_tensor and _always_runs_with(flow, use, at)

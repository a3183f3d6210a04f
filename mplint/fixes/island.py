"""Keep a stretch of a function in float32, and cast back once its values are safe in half."""

from collections.abc import Callable
from enum import IntEnum

import libcst as cst

from mplint.analysis.flow import HORIZON, flow_of
from mplint.analysis.frames import Operand, Step
from mplint.analysis.syntax import dotted
from mplint.analysis.values import HALVES, Const, Plain, Seq, Tensor, halves, join, leaves, those
from mplint.fixes.editor import NoFixError
from mplint.fixes.witness import dtype_of
from mplint.fixes.writer import Writer
from mplint.frameworks.op import Effect


class Heat(IntEnum):
    COOL = 0  # safe in half: cast back at the first good place
    WARM = 1  # better in float32, but may be cast back where it leaves
    HOT = 2  # a cast back would bring the fault back


Cooling = Callable[[Step, cst.CSTNode, Heat], Heat]
BOUNDED: frozenset[Effect] = frozenset({"wave", "squash", "sigmoid", "softmax", "normalize", "sign", "log"})
_GROWING: frozenset[Effect] = frozenset({"sum", "square", "exp"})
_ENDS: frozenset[Effect] = frozenset({"cast", "shape", "layer", "loss", "store"})


def until_bounded(step: Step, operand: cst.CSTNode, heat: Heat) -> Heat:
    return Heat.COOL if step.op.effect in BOUNDED else heat


class Island:
    def __init__(self, writer: Writer, cooling: Cooling = until_bounded) -> None:
        self.writer, self.flow, self.cooling = writer, writer.flow, cooling
        self.longest = 8 * HORIZON  # steps
        self.heat: dict[cst.CSTNode, Heat] = {}  # the expressions and bindings that become float32
        self.steps: dict[Step, None] = {}  # those that then compute in float32
        self.exits: dict[cst.CSTNode, None] = {}
        self.sinks: list[Step] = []  # those that take float32 as it is
        self._seeds: list[cst.CSTNode] = []
        self._bound: dict[cst.CSTNode, list[cst.CSTNode]] = {}  # the uses of each expression that is given a name

    def cast_up(self, node: cst.CSTNode | None, heat: Heat) -> None:
        """Begin with a cast of this expression."""
        if node is None:
            raise NoFixError
        if node not in self.heat:
            self._seeds.append(node)
            self._follow(node, heat)

    def compute(self, step: Step, heat: Heat) -> None:
        """Begin with this step, whose half operands are cast up."""
        step = self.flow.frame.steps.get(step.node, step)  # as the last turn of a loop left it
        self.steps[step] = None
        if len(self.steps) > self.longest:
            raise NoFixError
        if _is_float(step):
            self._follow(step.node, heat)

    def _follow(self, node: cst.CSTNode, heat: Heat) -> None:
        if self.heat.get(node, -1) >= heat:
            return
        self.heat[node] = heat
        self.exits.pop(node, None)
        value = self.flow.value(node)
        castable = not those(value, Seq) and not any(t.dtype.startswith("complex") for t in those(value, Tensor))
        step, targets = self.flow.consumer(node), self.flow.targets(node)
        if step and step.op.effect in _ENDS and not _stores_half(step):
            if heat is Heat.HOT and (step.op.effect == "layer" or halves(step.result)):
                raise NoFixError
            self.sinks.append(step)
        elif step and step.op.effect not in (*_ENDS, "carry", "convert") and (not castable or _goes_on(step, heat)):
            self.compute(step, self.cooling(step, node, heat) if castable else heat)
        elif targets and not any(self.flow.has_hidden_uses(target.value) for target in targets):
            uses = [use for target in targets for use in self.flow.uses(target)]
            if heat is Heat.COOL and castable and len(uses) > 1:
                self.exits[node] = None
            else:
                self.heat.update(dict.fromkeys(targets, heat))
                for use in uses:
                    self._follow(use, heat)
                self._bound[node] = (
                    [use for use in uses if not self._ignores_dtype(use)] if castable and len(targets) == 1 else []
                )
        elif not castable and isinstance(parent := self.flow.parents.get(node), cst.Subscript) and parent.value is node:
            self._follow(parent, heat)
        elif not castable and those(value, Seq):
            raise NoFixError
        elif castable and not self._ignores_dtype(node):
            self.exits[node] = None

    def _ignores_dtype(self, node: cst.CSTNode) -> bool:
        parent = self.flow.parents.get(node)
        if isinstance(parent, cst.Attribute):
            return parent.attr.value in ("shape", "get_shape", "set_shape", "ndim")
        call = self.flow.parents.get(parent) if isinstance(parent, cst.Arg) else None
        sizes = (
            call is not None
            and bool(those(self.flow.value(call), Seq))
            and not halves(tuple(leaves(self.flow.value(call))))
        )
        return isinstance(parent, cst.Comparison | cst.Expr) or (sizes and "shape" in self.writer.tree.code(call.func))  # type: ignore[union-attr]

    def settle(self) -> None:
        """Let cooled values go on together where nothing half joins them, so that one cast serves all."""
        for node in list(self.exits):
            step = self.flow.consumer(node)
            if node in self.exits and step and step.op.effect not in (*_ENDS, "carry", "convert"):
                together = len(step.operands) > 1 and all(o.node in self.heat for o in step.operands)
                if step in self.steps or together:
                    del self.exits[node]
                    self.compute(step, Heat.COOL)
                    self.settle()

    def write(self, *, stay_wide: bool = False) -> frozenset[cst.CSTNode]:
        """Make the edits, and return the steps that they settle. With `stay_wide`, what leaves is not cast back."""
        self.settle()
        for node, uses in self._bound.items():  # where every use would cast back, one cast at the name does it
            if uses and all(use in self.exits and len(self.flow.frame.reads[use]) == 1 for use in uses):
                for each in (*uses, *self.flow.targets(node)):
                    self.exits.pop(each, None)
                    del self.heat[each]
                self.exits[node] = None
        writer, up = self.writer, [seed for seed in self._seeds if not self._comes_wide(seed)]
        for step in (pending := list(self.steps)):
            for operand in (o for o in step.operands if o.node not in self._seeds and self._needs_cast(o)):
                inner = self._maker(_node_of(operand))
                if inner and _has_grown(inner) and inner not in pending:
                    pending.append(inner)  # a cast after it would come too late
                    self.heat.update(dict.fromkeys(self.flow.targets(inner.node), Heat.WARM))
                else:
                    up.append(_node_of(operand))
        for node in dict.fromkeys(up):
            writer.cast(node, writer.float32, retype=True)
        for node in self.exits:
            parent = self.flow.parents.get(node)
            reads_dtype = isinstance(parent, cst.Attribute) and parent.attr.value == "dtype"
            if reads_dtype and any(ancestor in up for ancestor in self.flow.ancestors(node)):
                continue  # it makes something for the island
            if stay_wide and not reads_dtype:
                continue
            half = halves(self.flow.value(node))
            if not half or (self.heat[node] is Heat.HOT and not reads_dtype):
                raise NoFixError
            dtype = dtype_of(writer, half[0], node, node, avoid=self.heat.keys() - set(self._seeds)).text
            writer.replace(parent, dtype) if parent and reads_dtype else writer.call_on(node, "cast", dtype)
        return frozenset(step.node for step in pending)

    def _maker(self, node: cst.CSTNode) -> Step | None:
        """The step that computes an operand, also through a name that serves nothing else."""
        made = self.flow.sole_definition(node)
        if made is None or type(made) is cst.AugAssign or len(self.flow.targets(made)) != 1:
            return self.flow.frame.steps.get(node)
        others = self.flow.sharing(node) - {node}
        retyped = all(any(above in self._seeds for above in self.flow.ancestors(other)) for other in others)
        return self.flow.frame.steps.get(made) if retyped and not self.flow.has_hidden_uses(dotted(node)) else None

    def _comes_wide(self, node: cst.CSTNode) -> bool:
        """Whether the island already makes this expression float32 on every path."""
        if node in self.flow.frame.reads:
            return all(site in self.heat for site in self.flow.frame.reads[node])
        step = self.flow.frame.steps.get(node)
        return step in self.steps if step else node in self.heat and node not in self._seeds

    def _needs_cast(self, operand: Operand) -> bool:
        if operand.node in self.heat:
            return not self._comes_wide(_node_of(operand))
        # Another call of the function may bring another kind of value.
        runs = self.writer.facts.runs[self.flow.frame.function]
        value = join(operand.value, *(frame.values.get(operand.node, ()) for frame in runs if operand.node))
        settled = (Tensor, Const, Plain)
        return any(
            type(a) not in settled or (type(a) is Tensor and (a.dtype in (*HALVES, "unknown") or a.kind == "weight"))
            for a in leaves(value)
        )


def _node_of(operand: Operand) -> cst.CSTNode:
    if operand.node is None:
        raise NoFixError
    return operand.node


def _has_grown(step: Step) -> bool:
    scaling = flow_of(step.frame).upstream(step.node, lambda each: each.op.effect in ("multiply", "divide"))
    return any(each.op.effect in _GROWING for each in scaling)


def _is_float(step: Step) -> bool:
    return any(tensor.dtype not in ("bool", "int") for tensor in those(step.result, Tensor))


def _stores_half(step: Step) -> bool:
    return step.op.effect == "store" and bool(halves(step.result))


def _goes_on(step: Step, heat: Heat) -> bool:
    """Matrix products with weights are what half precision is for."""
    with_weight = any(tensor.kind == "weight" for o in step.operands for tensor in those(o.value, Tensor))
    return heat is Heat.HOT or (heat is Heat.WARM and not (step.op.effect == "product" and with_weight))

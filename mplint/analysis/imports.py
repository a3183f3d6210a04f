"""Names by scope and import, within the project and into the tables."""

import math
import sys
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import cast

import libcst as cst

from mplint.analysis.frames import Binding, Frame, Module
from mplint.analysis.machine import Machine
from mplint.analysis.syntax import bound_names, dotted, leftmost
from mplint.analysis.values import ANYTHING, NOTHING, UNBOUND, UNKNOWN, DType, Dtype, Ref, Value, const, join, those
from mplint.frameworks import OPS
from mplint.frameworks.layers import ROLES
from mplint.frameworks.names import CUSTOMARY_NAMES, DTYPE_NAMES, FRAMEWORKS, SETS_FLOAT16_POLICY, UNMISTAKABLE_NAMES
from mplint.source.roots import is_in_package
from mplint.source.tree import Tree, UncheckableError, tree_of

_NUMBERS = {"pi": math.pi, "e": math.e, "tau": math.tau, "inf": math.inf, "Inf": math.inf}
_NAMESPACES = frozenset({"tf", "keras", "keras.backend", "keras.ops", "keras.layers", "keras.random", "keras.Input"})
_SETTINGS = frozenset({"keras.backend.floatx", "keras.backend.epsilon", "keras.backend.standardize_dtype"})
_HELPERS = frozenset(
    {
        "keras.activations.get",
        "keras.backend.result_type",
        "keras.backend.promote_to_float_dtype",
        "keras.ops.shape",
        "keras.utils.losses_utils.cast_losses_to_common_dtype",
        "tf.Variable",
        "tf.cond",
        "tf.while_loop",
    }
)


def import_name(m: Machine, name: str) -> Ref:
    top, *rest = name.split(".")
    own = m.facts.module.path
    for root in m.roots if top not in sys.stdlib_module_names and top != "numpy" else ():
        place = root / top
        # A framework's source is read only when it is what is being checked.
        if (top not in FRAMEWORKS or (own and place in own.parents)) and _is_module(m, place):
            return Ref(name, place.joinpath(*rest))
    return Ref(name)


def import_relative(m: Machine, level: int, name: str) -> Ref:
    path = m.frame.module.path
    if path is None or level > len(path.parents):
        return Ref("." * level + name)
    place = path.parents[level - 1].joinpath(*name.split("."))
    inside = next((place.relative_to(root).parts for root in m.roots if root in place.parents), ())
    return Ref(".".join(inside) or "." + name, place)


@lru_cache(maxsize=4096)
def child(ref: Ref, name: str) -> Ref:
    return Ref(f"{ref.dotted}.{name}", ref.place and ref.place / name)


def resolve(m: Machine, ref: Ref) -> Value:
    """What an imported name stands for. The tables win over source on disk."""
    value = m.resolved.get(ref)
    if value is None:
        m.resolved[ref] = (ref,)  # what a cycle of imports gets
        value = m.resolved[ref] = _resolve(m, ref)
    return value


def _resolve(m: Machine, ref: Ref) -> Value:
    space, _, last = ref.name.rpartition(".")
    if space in ("tf", "numpy", "tf.experimental.numpy") and last in DTYPE_NAMES:
        return (DType(cast(Dtype, DTYPE_NAMES[last]), form="object" if space == "tf" else "any"),)
    if space in ("math", "numpy", "tf.experimental.numpy") and last in _NUMBERS:
        return const(_NUMBERS[last])
    if ref.name in ("tf.newaxis", "numpy.newaxis"):
        return (NOTHING,)
    if ref.name == "typing.TYPE_CHECKING":
        return const(False)
    if ref.place is None or _is_listed(ref.name) or _is_module(m, ref.place):
        return (ref,)
    return defined_in_parent(m, ref) or (ref,)


def defined_in_parent(m: Machine, ref: Ref) -> Value | None:
    module = ref.place and _load(m, ref.place.parent)
    return _global(m, module, ref.place.name) if module and ref.place else None


def _is_listed(name: str) -> bool:
    if name in OPS or name in _NAMESPACES or name in _SETTINGS or name in _HELPERS:
        return True
    return name.startswith("keras.") and any(pattern.match(name) for pattern, _ in ROLES)


def sets_policy(m: Machine, place: Path) -> bool:
    """Whether the module that holds an imported name turns on `mixed_float16`. Only training steps need to know."""
    if "GradientTape" not in m.facts.module.tree.text:
        return False
    paths = (each.with_name(f"{each.name}.py") for each in (place, place.parent) if each.name)
    return any(SETS_FLOAT16_POLICY.search(m.files.read(path) or "") for path in paths)


def is_missing(m: Machine, ref: Ref) -> bool:
    return ref.place is None or not _is_module(m, ref.place)


def _is_module(m: Machine, place: Path) -> bool:
    return m.files.exists(place) or (bool(place.name) and m.files.exists(place.with_name(place.name + ".py")))


def _load(m: Machine, place: Path) -> Module | None:
    for path in (place / "__init__.py", place.parent / f"{place.name}.py"):
        if path not in m.modules:
            text = m.files.read(path)
            parsed = _parse(text, path) if text is not None else None
            m.modules[path] = parsed and _imported(m, path, *parsed)
        if module := m.modules[path]:
            return module
    return None


def _imported(m: Machine, path: Path, tree: Tree, index: dict[str, list[cst.CSTNode]]) -> Module:
    module = Module(tree, path, False, is_in_package(path, m.files), {name: [*each] for name, each in index.items()})
    if "*" in index:
        earlier = set(takewhile(lambda statement: statement is not index["*"][0], tree.root.body))
        module.before_stars = {name for name, statements in index.items() if statements[-1] in earlier}
    return module


@lru_cache(maxsize=48)
def _parse(text: str, path: Path) -> tuple[Tree, dict[str, list[cst.CSTNode]]] | None:
    """An imported file's tree, and the top-level statements that bind or fill each name."""
    try:
        tree = tree_of(text, path)
    except UncheckableError:
        return None
    index: dict[str, list[cst.CSTNode]] = {}
    for statement in tree.root.body:
        names = set(bound_names(statement))
        match statement:
            case cst.SimpleStatementLine(body=[cst.Assign(targets=[cst.AssignTarget(target=cst.Subscript() as item)])]):
                names.add(dotted(leftmost(item)))
        for name in names:
            index.setdefault(name, []).append(statement)
    return tree, index


def _run_pending(m: Machine, module: Module, name: str) -> None:
    """An imported module is run only as far as the names that are asked of it."""
    for statement in module.pending.pop(name, ()):
        if statement in module.frame.scopes:
            continue
        frame = Frame(module, parent=module.frame)
        module.frame.scopes[statement] = frame.env
        with m.inside(frame, None):
            m.execute(statement)
        for bound, binding in frame.env.items():
            earlier = module.frame.env.get(bound) if UNBOUND in binding.value else None
            module.frame.env[bound] = binding._replace(value=join(binding.value, earlier.value)) if earlier else binding
        frame.env = {}


def _global(m: Machine, module: Module, name: str) -> Value | None:
    if name in module.pending:
        _run_pending(m, module, name)
    binding = module.frame.env.get(name)
    if binding is None or name in module.before_stars:
        return _from_stars(m, module, name) or (binding and _settled(m, binding))
    return _settled(m, binding)


def _from_stars(m: Machine, module: Module, name: str) -> Value | None:
    _run_pending(m, module, "*")
    if name.startswith("_") or (key := (module, name)) in m.memo:
        return None
    m.memo[key] = ()  # star imports may form a cycle
    try:
        for star in reversed(module.stars):
            ref = child(star, name)
            in_source = ref.place is not None and not _is_listed(ref.name)
            value = defined_in_parent(m, ref) if in_source else resolve(m, ref)
            if value and (in_source or value != (ref,) or _is_listed(ref.name) or ref.name in _CONSTANTS_AND_MODULES):
                return value
        return None
    finally:
        m.memo.pop(key, None)


_CONSTANTS_AND_MODULES = frozenset({"keras.models", "keras.losses", "keras.metrics", "keras.activations"})


def _settled(m: Machine, binding: Binding) -> Value:
    value = binding.value
    if len(value) == 1:
        return resolve(m, value[0]) if type(value[0]) is Ref else value
    return join(*(resolve(m, atom) if type(atom) is Ref else (atom,) for atom in value if atom is not UNBOUND))


def look_up(m: Machine, name: str) -> Value:
    frame: Frame | None = m.frame
    module = m.frame.module
    while frame and frame is not module.frame:
        if binding := frame.env.get(name):
            return _settled(m, binding)
        frame = frame.parent
    value = _global(m, module, name)
    if value and len(value) == 1 and module.aliases.get(name) is value[0]:
        return value
    if name in CUSTOMARY_NAMES and _is_injected(m, name, value):
        return (Ref(CUSTOMARY_NAMES[name]),)
    if value is None:
        return (Ref(f"builtins.{name}"),)
    if module.checked and (refs := those(value, Ref)) and refs[0].dotted.partition(".")[0] in FRAMEWORKS:
        module.aliases[name] = refs[0]
    return value or UNKNOWN


def _is_injected(m: Machine, name: str, value: Value | None) -> bool:
    if value is None or (NOTHING in value and all(atom in (NOTHING, ANYTHING) for atom in value)):
        return True
    handed_on = (type(atom) is Ref and atom.name.endswith(f".{name}") and is_missing(m, atom) for atom in value)
    return name in UNMISTAKABLE_NAMES and (value == UNKNOWN or all(handed_on))

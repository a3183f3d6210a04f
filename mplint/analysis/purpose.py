"""Whether a function is meant for a model's activations, when its callers are out of sight.

A script's functions all are. A package also holds geometry, physics and bookkeeping, which a mixed policy never
reaches, so there the signature has to say it.
"""

import re

import libcst as cst

from mplint.analysis.frames import Module
from mplint.analysis.functions import takes_predictions
from mplint.analysis.syntax import Scope, dotted, is_private, mentions, name_of, parameters, string_key, walk
from mplint.analysis.values import Class
from mplint.frameworks import conventions

_DICT_METHODS = frozenset({"keys", "values", "items", "get"})


def activation_parameters(function: Scope, owner: Class | None, module: Module) -> set[str]:
    """The parameters that may be given half."""
    params = [param for param in parameters(function) if param.name.value not in ("self", "cls")]
    names = [param.name.value for param in params]
    called_by_keras = (owner and owner.role != "plain") or takes_predictions(function)
    if called_by_keras or not module.in_package:
        return set(names)
    # A training loop that calls a loss of its own has cast the model's outputs up.
    own_loss = owner is not None and owner.node.name.value.endswith("Loss") and "__call__" in (owner.members or {})
    if own_loss or (is_private(function) and not is_named_again(function, module)):
        return set()
    floats = [name for name in names if not _holds_labels(name)]
    named = {name for name in floats if _is_named_as_operand(function, name)}
    if named.intersection(floats[:1]) or sum(param.default is None for param in params) == 1:
        return set(names)
    return named.union(filter(conventions.DTYPE_PARAMETER.search, names))


def _is_named_as_operand(function: Scope, name: str) -> bool:
    named = is_named_as_tensor(function, name) or conventions.OPERAND_PARAMETER.search(name)
    return bool(named) and not is_dict(function, name)


def _holds_labels(name: str) -> bool:
    return bool(conventions.LABEL_PARAMETER.match(name) or conventions.INTEGER_PARAMETER.search(name))


def is_named_again(function: Scope, module: Module) -> bool:
    return len(re.findall(rf"\b{name_of(function)}\b", module.tree.text)) > 1


def is_named_as_tensor(function: Scope, name: str) -> bool:
    attention = conventions.ATTENTION_PARAMETERS.intersection(p.name.value for p in parameters(function))
    return bool(conventions.TENSOR_PARAMETER.search(name)) or (name in attention and "query" in attention)


def is_dict(function: Scope, name: str) -> bool:
    keys: set[str] = set()
    for node in walk(function.body):
        if type(node) is cst.Attribute and node.attr.value in _DICT_METHODS and dotted(node.value) == name:
            return True
        if (type(node) is cst.For or type(node) is cst.CompFor) and dotted(node.iter) == name:
            keys.add(dotted(node.target))
        item = node if type(node) is cst.Subscript and dotted(node.value) == name else None
        if item and (string_key(item) is not None or keys & mentions(item.slice[0])):
            return True
    return False

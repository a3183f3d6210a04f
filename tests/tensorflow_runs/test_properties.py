"""What must hold for any small layer. conftest.py says how to search for longer."""

import ast
import re

import pytest
from generated_layers import DIALECTS, LOCALS, RUN, layers
from hypothesis import given, note
from hypothesis import strategies as st
from outcomes import HALF_POLICIES, TOLERANCE, brief, symptom

from mplint import fix_source, lint_source

RAISING_RULES = ("MP1", "MP202")
STEPS_OF_ROUNDING = 2  # a layer here is longer than a page's example
# Some of these would be evidence as the names of parameters.
NAMES = "mask loss eps ids dtype scale weights count positions logits y_true item float32 hidden tmp größe".split()  # noqa: SIM905


@pytest.mark.parametrize(("dialect", "keras"), [("tf", 2), ("tf", 3), ("backend", 2), ("ops", 3)])
@given(data=st.data())
def test_findings_are_true_and_fixes_are_right(workers, dialect, keras, data):
    layer = data.draw(layers(dialect))
    source, settings = layer.source(), {"keras": keras}
    found, fixed = lint_source(source, settings=settings), fix_source(source, settings=settings)
    note("\n".join([*(f"{each.row}: {each.code} {each.message}" for each in found), fixed]))

    def run(text, policy, traced):
        return workers[f"keras{keras}"].ask("programs.run", source=text + RUN, policy=policy, traced=traced)

    def faults(text):
        """Lazily, since the first is often enough."""
        for policy in HALF_POLICIES:
            for traced in (False, True):
                outcome = run(text, policy, traced)
                if how := symptom(outcome, expected, STEPS_OF_ROUNDING * TOLERANCE[policy], least_scale=1.0):
                    yield how, policy, traced, brief(outcome)

    expected = run(source, "float32", False)
    if any(each.code.startswith(RAISING_RULES) for each in found):
        assert any(how == "raises" for how, *_ in faults(source)), "a reported clash does not raise"
    if found and not layer.hazardous:
        assert any(faults(source)), "a layer that is right is reported"
    if not found:
        assert fixed == source
    assert run(fixed, "float32", False) == expected, "the fix changes float32 results"
    assert next(faults(fixed), None) is None, "a fault is left"
    assert lint_source(fixed, settings=settings) == []


def findings(source):
    """With the number of the statement in place of a position, which spelling moves."""
    starts = sorted(node.lineno for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt))
    found = lint_source(source, settings={"strict": True})
    return sorted((sum(start <= each.row for start in starts), each.code, each.severity) for each in found)


def exploded(source):
    """A line break and a comment after each opening bracket and each comma within brackets, and tabs to indent."""
    depth, parts = 0, []
    for part in re.findall(r'"[^"]*"|.|\n', source.replace("    ", "\t")):
        depth += (part in "([") - (part in ")]")
        parts.append(f"{part}  # note\n" if depth and part in "([," else part)
    return "".join(parts)


@pytest.mark.parametrize("dialect", DIALECTS)
@given(data=st.data())
def test_spelling_changes_no_finding(dialect, data):
    layer = data.draw(layers(dialect))
    expected = findings(layer.source())
    assert findings(layer.source(names=data.draw(st.permutations(NAMES))[:LOCALS])) == expected
    for alias in DIALECTS[dialect].aliases[1:]:
        assert findings(layer.source(alias=alias)) == expected
    assert findings(ast.unparse(ast.parse(layer.source()))) == expected
    assert findings(exploded(layer.source())) == expected

"""A custom training step omits loss scaling, or does half of it."""

from collections.abc import Iterator
from itertools import groupby

from mplint.analysis.facts import Event, Facts
from mplint.analysis.flow import flow_of
from mplint.analysis.syntax import mentions
from mplint.finding import Severity
from mplint.fixes.scaling import add_scaling
from mplint.frameworks.conventions import WEIGHTS_NAME
from mplint.frameworks.layers import SCALE_METHOD
from mplint.rules.report import Report

CODE = "MP501"


def check(facts: Facts) -> Iterator[Report]:
    if "float16" not in facts.world.halves:
        return
    wraps = any(event.kind == "wrap" for event in facts.events)
    in_use = wraps or facts.imports_policy or any(event.kind == "float16_policy" for event in facts.events)
    runs = {entry: list(events) for entry, events in groupby(facts.events, key=lambda event: event.entry)}
    for gradient in facts.events:
        if gradient.kind != "gradient" or not gradient.frame.module.checked:
            continue
        events = runs[gradient.entry]
        apply = next((event for event in events if event.kind == "apply" and event.frame is gradient.frame), None)
        words = mentions(flow_of(gradient.frame).root)
        scales = [event for event in events if event.kind == "scale"]
        unscales = any(event.kind == "unscale" for event in events)
        by_hand = not scales and any("loss_scal" in word for word in words)
        applied = apply or any(event.kind == "apply" and event.frame.module.checked for event in facts.events)
        if not applied or by_hand or not _is_for_weights(gradient):
            continue
        severity: Severity = "error"
        if scales and not unscales and SCALE_METHOD[2] in words:
            message = "the loss is scaled but the gradients are not unscaled, so each step is far too large"
        elif unscales and not scales:
            message = "the gradients are unscaled but the loss was not scaled, so each step is far too small"
        elif not scales:
            message = "this step does not scale its loss: under `mixed_float16` small gradients round to 0"
            message += ", and on Keras 3 a compiled optimizer divides each step by 32768" if 3 in facts.versions else ""
            severity = "error" if in_use else "note"
        else:
            continue
        fix = apply and add_scaling(facts, gradient, apply, scale=not scales, unscale=not unscales)
        advice = "wrap the optimizer in `LossScaleOptimizer`, and scale the loss with it"
        usable = wraps or gradient.frame.receiver is not None  # `compile` wraps a model's optimizer
        yield Report(gradient.node, severity, message, advice=advice, fix=fix if usable else None)


def _is_for_weights(gradient: Event) -> bool:
    """A gradient with respect to inputs, as in a gradient penalty, is no training step."""
    sources = gradient.args.get(1, "sources")
    return bool(sources and sources.node and any(map(WEIGHTS_NAME.search, mentions(sources.node))))

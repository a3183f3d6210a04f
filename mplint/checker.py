"""One text: analyse it and ask every rule."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import libcst as cst

from mplint.analysis import analyse
from mplint.analysis.facts import Facts
from mplint.catalogue import rules
from mplint.finding import Coverage, Finding, Related, Target
from mplint.rules import RULES
from mplint.rules.report import Report
from mplint.source.files import Files
from mplint.source.tree import Tree

_SUREST_FIRST = ("error", "warning", "note")


def check(text: str, path: Path | None, target: Target, files: Files, *, notes: bool) -> tuple[list[Finding], Coverage]:
    """Findings in source order. `path` is absolute; without one, imports of the project are not followed."""
    tree = Tree(text)
    worlds = analyse(tree, path, target, files, notes=notes)
    found: dict[cst.CSTNode, list[tuple[str, Report, Facts]]] = {}
    for facts in worlds:
        for code, report in _reports(facts):
            found.setdefault(report.node, []).append((code, report, facts))
    findings = [_finding(tree, *zip(*same, strict=True), len(worlds)) for same in found.values()]
    return sorted(findings, key=lambda finding: (finding.start, finding.end, finding.code)), _coverage(tree, worlds)


def _reports(facts: Facts) -> Iterator[tuple[str, Report]]:
    reports = [(rule.CODE, report) for rule in RULES for report in rule.check(facts)]
    settled: set[cst.CSTNode] = set()
    for code, report in sorted(reports, key=lambda pair: pair[1].severity == "note"):
        if report.step not in settled and (facts.notes or report.severity != "note"):
            settled |= report.settles
            yield code, report


def _finding(
    tree: Tree, codes: tuple[str, ...], reports: tuple[Report, ...], seen_in: tuple[Facts, ...], worlds: int
) -> Finding:
    """One finding for all that is reported at one node."""
    best = min(range(len(reports)), key=lambda index: _SUREST_FIRST.index(reports[index].severity))
    code, report = codes[best], reports[best]
    message = report.message
    if worlds > 1:
        versions = {version for facts in seen_in for version in facts.world.versions}
        if len(versions) < len(seen_in[0].versions):
            message += f" (on Keras {versions.pop()})"
        if all(facts.world.halves == ("bfloat16",) for facts in seen_in) and "bfloat16" not in message:
            message += " (in bfloat16)"
    finding = Finding(code, rules()[code].name, report.severity, message, *tree.span(report.node), report.label)
    related = tuple(Related(*tree.span(node), text) for node, text in report.related)
    return replace(finding, related=related, advice="" if report.fix else report.advice, fix=report.fix)


def _coverage(tree: Tree, worlds: list[Facts]) -> Coverage:
    if not worlds:
        return Coverage()
    frames = [frame for facts in worlds for frame in facts.frames]
    layers = {frame.owner.node for frame in frames if frame.owner and frame.owner.role in ("layer", "model")}
    gaps = tuple(Related(*tree.span(node), reason) for node, reason in worlds[0].gaps.items())
    return Coverage(len(layers), len({frame.function for frame in frames}), gaps)

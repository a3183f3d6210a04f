"""Any other clash, and float32 that is handed to an imported function which mixes it with half."""

from collections.abc import Iterator

from mplint.analysis.facts import Facts
from mplint.analysis.handover import handed_over
from mplint.rules.clashes import check_clashes, report_clash
from mplint.rules.report import Report

CODE = "MP106"
_OTHER_RULES = ("written", "converted", "default", "variable_dtype", "floatx")


def check(facts: Facts) -> Iterator[Report]:
    yield from check_clashes(facts, lambda why: why not in _OTHER_RULES)
    for clash in handed_over(facts):
        yield report_clash(facts, clash)

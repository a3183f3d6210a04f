"""Lint and fix the runnable cases, run them on TensorFlow before and after, and count what was found and repaired.

python benchmarks/judge.py [--only WORD] [--safe-only]
python benchmarks/judge.py --check-cases    # does each case fail, or work, as it claims?
"""

import argparse
import json
import math
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from findings import FIX_ALL, mplint

CASES = Path(__file__).resolve().with_name("cases")
# The largest error, as a share of the largest float32 value.
HALF_TOLERANCE = {"mixed_float16": 0.02, "mixed_bfloat16": 0.08}
FLOAT32_TOLERANCE = 1e-6
LONGEST_SPAN = 8  # a finding that spans a whole function has not located anything

Case = dict[str, Any]  # README.md has the keys
Outcome = dict[str, Any]  # as execute.py writes it
Runs = dict[int, dict[str, Outcome]]  # of one case, by Keras version and policy


def execute(cases: dict[str, Case], folder: Path) -> dict[str, Runs]:
    runs: dict[str, Runs] = {name: {} for name in cases}
    for keras in (2, 3):
        if paths := [str(folder / f"{name}.py") for name, case in cases.items() if keras in case["keras"]]:
            with tempfile.TemporaryDirectory() as scratch:
                output = Path(scratch, "outcomes.json")
                command = [sys.executable, "-B", str(CASES.with_name("execute.py")), str(keras), str(output), *paths]
                done = subprocess.run(command, capture_output=True, text=True, check=False)
                if done.returncode:
                    sys.exit(f"TensorFlow failed:\n{done.stderr[-2000:]}")
                for name, outcomes in json.loads(output.read_text(encoding="utf-8")).items():
                    runs[name][keras] = outcomes
    return runs


def symptom(case: Case, reference: Outcome, outcome: Outcome, tolerance: float) -> str | None:
    """How an outcome falls short of the float32 reference, if it does."""
    if "error" in outcome or "error" in reference:
        return f"crash: {outcome.get('error') or reference['error']}"
    if not all(math.isfinite(value) for values in outcome["values"] for value in values):
        return "not finite"
    if list(map(len, outcome["values"])) != list(map(len, reference["values"])):
        return "wrong shape"
    for wanted, got in () if case.get("random") else zip(reference["values"], outcome["values"], strict=True):
        scale = max(map(abs, wanted), default=0.0) or 1.0
        error = max((abs(a - b) for a, b in zip(wanted, got, strict=True)), default=0.0) / scale
        if error > tolerance:
            return f"off by {error:.2g} of the largest value"
    if case.get("float32_output") and set(outcome["dtypes"]) != {"float32"}:
        return "the output is half"
    if case.get("float32_activation") and outcome["rounded_to_half"]:
        return "the activation ran in half and was cast afterwards"
    if case.get("half_output") and tolerance > FLOAT32_TOLERANCE and "float32" in outcome["dtypes"]:
        return "the output is no longer half"
    return None


def half_symptoms(case: Case, before: Runs, after: Runs) -> Iterator[str]:
    for keras, outcomes in after.items():
        for policy, tolerance in HALF_TOLERANCE.items():
            if found := symptom(case, before[keras]["float32"], outcomes[policy], tolerance):
                yield f"Keras {keras} {policy}: {found}"


def harms(case: Case, before: Runs, after: Runs) -> Iterator[str]:
    """What no fix may do, whether or not it repairs the case."""
    for keras, outcomes in after.items():
        reference = before[keras]["float32"]
        if found := symptom(case | {"random": False}, reference, outcomes["float32"], FLOAT32_TOLERANCE):
            yield f"Keras {keras} float32: {found}"
        for policy, tolerance in HALF_TOLERANCE.items():
            if (
                "error" in before[keras][policy]
                and symptom(case, reference, outcomes[policy], tolerance) == "not finite"
            ):
                yield f"Keras {keras} {policy}: a crash became NaN or inf"
    if not case["lines"]:
        yield from half_symptoms(case, before, after)


def check_cases(cases: dict[str, Case]) -> bool:
    sound = 0
    for name, runs in execute(cases, CASES).items():
        case = cases[name]
        problems = list(harms(case, runs, runs))
        for keras, outcomes in runs.items() if case["lines"] else ():
            if not any(half_symptoms(case, runs, {keras: outcomes})):
                problems.append(f"does not fail on Keras {keras}")
        sound += not problems
        if problems:
            print(f"{name}: {problems[0]}")
    print(f"{sound} of {len(cases)} cases are what they claim")
    return sound == len(cases)


def check_mplint(cases: dict[str, Case], fix: tuple[str, ...]) -> bool:
    reported: dict[str, set[int]] = {name: set() for name in cases}
    with tempfile.TemporaryDirectory() as scratch:  # outside the checkout, whose dependencies would name a Keras
        copies = {name: shutil.copyfile(CASES / f"{name}.py", Path(scratch, f"{name}.py")) for name in cases}
        for finding in mplint([Path(scratch)]):
            reported[finding.path.stem].update(range(finding.line, finding.last_line + 1)[:LONGEST_SPAN])
        mplint([Path(scratch)], *fix)
        edited = {name: cases[name] for name, c in copies.items() if c.read_bytes() != (CASES / c.name).read_bytes()}
        before, after = execute(edited, CASES), execute(edited, Path(scratch))

    faulty = [name for name, case in cases.items() if case["lines"]]
    missed = {name: "missed" for name in faulty if not reported[name] & set(cases[name]["lines"])}
    alarms = {name: f"false alarm on line {min(at)}" for name, at in reported.items() if at and name not in faulty}
    broken, unrepaired = {}, {name: "not repaired: no edit" for name in faulty if name not in edited}
    for name, case in edited.items():
        if harm := next(harms(case, before[name], after[name]), None):
            broken[name] = f"BROKEN BY A FIX: {harm}"
        if name in faulty and (left := harm or next(half_symptoms(case, before[name], after[name]), None)):
            unrepaired[name] = f"not repaired: {left}"
    for name, remark in sorted([*missed.items(), *unrepaired.items(), *alarms.items(), *broken.items()]):
        print(f"{name}: {remark[:240]}")
    total = len(faulty)
    print(
        f"found {total - len(missed)}/{total}, repaired {total - len(unrepaired)}/{total}, "
        f"false alarms {len(alarms)}/{len(cases) - total}, broken by a fix {len(broken)}"
    )
    return not alarms and not broken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", metavar="WORD", help="the cases whose name holds this")
    parser.add_argument("--safe-only", action="store_true", help="fix without --unsafe-fixes")
    parser.add_argument("--check-cases", action="store_true", help="judge the cases, not mplint")
    arguments = parser.parse_args()
    listed = json.loads((CASES / "cases.json").read_text(encoding="utf-8"))
    cases = {name: case for name, case in listed.items() if arguments.only in name}
    if not cases:
        parser.error(f"no case has `{arguments.only}` in its name")
    fix = ("--fix",) if arguments.safe_only else FIX_ALL
    sys.exit(not (check_cases(cases) if arguments.check_cases else check_mplint(cases, fix)))


if __name__ == "__main__":
    main()

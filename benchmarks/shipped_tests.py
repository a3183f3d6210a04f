"""Fix a copy of tf-models-official, and run its own tests of the changed modules before and after.

python benchmarks/shipped_tests.py [--only WORD] [--limit SECONDS] [--keep FOLDER | --fixed FOLDER]
"""

import argparse
import hashlib
import importlib
import json
import multiprocessing
import os
import re
import shutil
import signal
import sys
import tempfile
import time
import unittest
from collections import Counter
from collections.abc import Callable, Iterator
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from findings import FIX_ALL, mplint
from releases import cache_folder, release

RELEASE = "tf-models-official-2.20.0"
KERASES = "keras", "tf_keras", "tf-keras"  # their versions are part of each key in the cache
PATIENCE = 4  # tests that finished on the original get this many times the limit when they are run again
WALL_SECONDS = 900  # the limit is on processor time, which a deadlock does not use

# "tests": name to "passed", "skipped" or the failure. "total" and "imported" (files), or "error" on import.
Run = dict[str, Any]


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def interleaved(tests: list[unittest.TestCase]) -> dict[str, unittest.TestCase]:
    """By name, with one variant of each parameterized test first, so that the limit cuts variants and not tests."""
    seen: Counter[tuple[type, str]] = Counter()
    ranked = []
    for test in tests:
        family = type(test), re.sub(r"(_test_.*|\d+)$", "", test._testMethodName)
        seen[family] += 1
        ranked.append((seen[family], f"{type(test).__name__}.{test._testMethodName}", test))
    return {name: test for _, name, test in sorted(ranked, key=lambda each: each[:2])}


def work(folder: Path, file: str, names: list[str] | None, limit: float, output: Path) -> None:
    """In a forked process, which may die: the output is replaced after each test. One test gets half the limit."""
    import tf_keras
    from absl import flags

    def save(**news: Any) -> None:
        run.update(news)
        output.with_suffix(".new").write_text(json.dumps(run), encoding="utf-8")
        output.with_suffix(".new").replace(output)

    run: Run = {"tests": {}}
    signal.alarm(WALL_SECONDS)
    os.chdir(output.parent)
    os.environ["TEST_TMPDIR"] = tempfile.tempdir = str(output.parent)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    sys.path.insert(0, str(folder))
    save(error="the process ended")
    try:
        module = importlib.import_module(file.removesuffix(".py").replace("/", "."))
    except Exception as error:
        return save(error=f"{type(error).__name__}: {str(error).splitlines()[0]}")
    del run["error"]
    flags.FLAGS(["test", f"--test_tmpdir={output.parent}"], known_only=True)
    tests = interleaved(list(flatten(unittest.defaultTestLoader.loadTestsFromModule(module))))
    imported = [name.replace(".", "/") + ".py" for name in sys.modules if name.startswith("official.")]
    save(total=len(tests), imported=imported)
    signal.signal(signal.SIGPROF, signal.default_int_handler)  # unittest lets a KeyboardInterrupt through
    deadline = time.process_time() + limit
    for name in tests if names is None else names:
        if time.process_time() > deadline:
            break
        tf_keras.mixed_precision.set_global_policy("float32")  # some tests leave theirs behind
        tf_keras.utils.set_random_seed(0)
        try:
            signal.setitimer(signal.ITIMER_PROF, limit / 2)
            result = unittest.TestSuite([tests[name]]).run(unittest.TestResult())
            signal.setitimer(signal.ITIMER_PROF, 0)
        except KeyboardInterrupt:
            continue
        failures = [" ".join(trace.split())[-300:] for _, trace in result.errors + result.failures]
        run["tests"][name] = failures[0] if failures else "skipped" if result.skipped else "passed"
        save()


def execute(folder: Path, file: str, names: list[str] | None, limit: float) -> Run:
    os.environ.update(TF_USE_LEGACY_KERAS="1", TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")
    os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1", OMP_NUM_THREADS="1")
    importlib.import_module("tf_keras")  # once, before the fork: it takes longer than most test files
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "run.json")
        process = multiprocessing.get_context("fork").Process(target=work, args=(folder, file, names, limit, output))
        process.start()
        process.join()
        return json.loads(output.read_text(encoding="utf-8"))


def cached(key: object, make: Callable[[], Run]) -> Run:
    """A failed import is not kept: the missing package may be there next time."""
    versions = sorted({(each.name, each.version) for each in distributions() if each.name in KERASES})
    path = cache_folder() / "shipped-tests" / hashlib.sha256(repr((RELEASE, versions, key)).encode()).hexdigest()
    if path.exists():
        return json.loads(path.read_text(encoding="utf-8"))
    run = make()
    if "error" not in run:
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(run), encoding="utf-8")
    return run


def compare(original: Path, fixed: Path, only: str, limit: float) -> bool:
    sources = sorted(path.relative_to(original).as_posix() for path in original.rglob("*.py"))
    changed = {name: new for name in sources if (new := (fixed / name).read_bytes()) != (original / name).read_bytes()}
    modules = [name for name in changed if only in name]
    files = [file for name in modules if (file := name.removesuffix(".py") + "_test.py") in sources]
    unimportable, cut, flaky, broken = [], [], [], []
    tally: Counter[str] = Counter()
    for file in files:
        before = cached((file, limit), lambda file=file: execute(original, file, None, limit))
        if "error" in before:
            unimportable.append(f"{file}: {before['error']}")
            print(f"{file}: cannot be imported", flush=True)
            continue
        names = list(before["tests"])
        key = file, names, [(name, text) for name, text in changed.items() if name in before["imported"]]
        after = cached(key, lambda file=file, names=names: execute(fixed, file, names, PATIENCE * limit))
        passed = [name for name in names if before["tests"][name] == "passed"]
        failing = [name for name in passed if after["tests"].get(name) != "passed"]
        for name in failing:
            old, new = (execute(folder, file, [name], PATIENCE * limit) for folder in (original, fixed))
            outcome = new["tests"].get(name) or new.get("error", "did not finish")
            steady = old["tests"].get(name) == "passed" and outcome != "passed"
            (broken if steady else flaky).append(f"{file} {name}: {after['tests'].get(name, outcome)}")
        if len(names) < before["total"]:
            cut.append(f"{file}: {len(names)} of {before['total']} tests finished")
        tally.update(outcome if outcome in ("passed", "skipped") else "failed" for outcome in before["tests"].values())
        print(f"{file}: {len(passed)} passed before, {len(passed) - len(failing)} of them after", flush=True)

    print(f"\n{len(modules)} modules changed, {len(files)} with tests")
    print(f"{len(unimportable)} test files cannot be imported", *unimportable, sep="\n  ")
    print(f"{len(cut)} test files hit the limit of {limit:g} s, or ended their process", *cut, sep="\n  ")
    print(f"{tally['passed']} tests passed before ({tally['failed']} failed, {tally['skipped']} were skipped)")
    print(f"{len(flaky)} failed after, but not when run again or on the original too", *flaky, sep="\n  ")
    print(f"{len(broken)} passed before and fail after", *broken, sep="\n  ")
    return tally["passed"] > 0 and not broken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", metavar="WORD", help="the modules whose path holds this")
    parser.add_argument("--limit", type=float, default=24.0, metavar="SECONDS", help="processor time for a test file")
    copy = parser.add_mutually_exclusive_group()
    copy.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the fixed copy in this new folder")
    copy.add_argument("--fixed", type=Path, metavar="FOLDER", help="test a kept copy, and do not fix")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        original = Path(shutil.copytree(release(RELEASE), Path(scratch, "original")))
        fixed = (arguments.fixed or arguments.keep or Path(scratch, "fixed")).resolve()
        if not arguments.fixed:
            mplint([Path(shutil.copytree(original, fixed))], *FIX_ALL)
        sys.exit(not compare(original, fixed, arguments.only, arguments.limit))


if __name__ == "__main__":
    main()

"""Fix a copy of transformers 4.2.2, and count the TensorFlow models that then run right under mixed_float16.

python benchmarks/zoo.py [--safe-only] [--only TFT5Model ...] [--keep FOLDER]
"""

import argparse
import json
import math
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from findings import FIX_ALL, mplint
from releases import release

# The largest error, as a share of the largest float32 output.
HALF_TOLERANCE = 0.02
FLOAT32_TOLERANCE = 1e-5

Output = list[float] | str  # the values, or the crash


def run(folder: Path, models: list[str]) -> tuple[dict[str, Output], dict[str, Output]]:
    """Each model's output in float32, and in half."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "outputs.json")
        command = [sys.executable, str(Path(__file__).with_name("zoo_models.py")), str(folder), str(output), *models]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"The models could not be run:\n{done.stderr[-2000:]}")
        results = json.loads(output.read_text(encoding="utf-8"))
    return results["float32"], results["mixed_float16"]


def symptom(output: Output, reference: Output, tolerance: float) -> str | None:
    if isinstance(reference, str):
        return f"in float32, {reference}"
    if isinstance(output, str):
        return output
    if not all(map(math.isfinite, [*output, *reference])):
        return "not finite"
    if len(output) != len(reference):
        return "wrong shape"
    error = max(abs(a - b) for a, b in zip(output, reference, strict=True)) / max(map(abs, reference))
    return f"off by {error:.2g} of the largest value" if error > tolerance else None


def half_symptom(half: Output, full: Output) -> str | None:
    return symptom(half, full, HALF_TOLERANCE) or ("never computes in half" if half == full else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--safe-only", action="store_true", help="fix without --unsafe-fixes")
    parser.add_argument("--only", nargs="+", default=[], metavar="MODEL", help="run these models only")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder in which to leave the fixed copy")
    arguments = parser.parse_args()
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists")
    original = release("transformers-4.2.2")
    full_before, half_before = run(original, arguments.only)
    with tempfile.TemporaryDirectory() as scratch:
        fixed = Path(shutil.copytree(original, Path(scratch, original.name)))
        mplint([fixed], *(("--fix",) if arguments.safe_only else FIX_ALL))
        full, half = run(fixed, arguments.only)
        if arguments.keep:
            shutil.copytree(fixed, arguments.keep)

    was_right = right = changed = 0
    for name in full:
        left, change = half_symptom(half[name], full[name]), symptom(full[name], full_before[name], FLOAT32_TOLERANCE)
        was_right += not half_symptom(half_before[name], full_before[name])
        right += not left
        changed += bool(change)
        print(f"{name:24} {left or 'right'}" + (f"; FLOAT32 CHANGED: {change}" if change else ""))
    print(f"{right} of {len(full)} models are right in half, {was_right} as released; float32 changed in {changed}")
    sys.exit(bool(changed))


if __name__ == "__main__":
    main()

"""Time mplint against its peers, and print the table of docs/performance.md. Needs Linux or macOS.

python benchmarks/speed.py                # all rows
python benchmarks/speed.py file editor    # some of them
"""

import argparse
import asyncio
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from releases import cache_folder, release

PEERS = {"flake8": "7.5.0", "fixit": "2.2.1", "ruff": "0.17.8"}
MPLINT = [str(Path(sys.executable).with_name("mplint")), "--output-format", "concise"]
LAYER_FILE = "tensorflow_addons/layers/normalizations.py"
MODEL_FILE = "transformers/models/albert/modeling_tf_albert.py"

Row = tuple[str, str, str, str]  # work, what was measured, result, target


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # of the largest process


def measure(command: list[str], folder: Path) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)  # the usage takes in the workers
    wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{' '.join(command)} exited {process.returncode} in {folder}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def peer(name: str) -> str:
    """Each has an environment of its own, so that none finds another's plugins."""
    environment = cache_folder() / "peers" / f"{name}-{PEERS[name]}"
    if not (environment / "bin" / name).exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "-qq", f"{name}=={PEERS[name]}"], check=True)
    return str(environment / "bin" / name)


class Benchmark:
    def __init__(self, runs: int, scratch: Path) -> None:
        self.runs, self.scratch = runs, scratch
        self.addons = release("tensorflow-addons-0.23.0")

    def compare(self, ours: list[str], theirs: list[str], folder: Path, cost: str = "wall") -> tuple[str, str]:
        """The two take turns, after one run each to warm the disk cache, so that drift touches both alike."""
        pairs = [[getattr(measure(c, folder), cost) for c in (ours, theirs)] for _ in range(self.runs + 1)][1:]
        first, second = (statistics.median(column) for column in zip(*pairs, strict=True))
        return f"{first:.2f} s against {second:.2f} s", f"{statistics.median(a / b for a, b in pairs):.2f}"

    def package(self) -> Iterator[Row]:
        ours, work = [*MPLINT, "--no-cache"], "tensorflow-addons 0.23.0 without the cache"
        yield f"{work}, to flake8", *self.compare(ours, [peer("flake8"), "."], self.addons), "1.25"
        yield f"{work}, to Fixit", *self.compare(ours, [peer("fixit"), "lint", "."], self.addons), "0.2"

    def file(self) -> Iterator[Row]:
        ours, theirs = [*MPLINT, "--no-cache", LAYER_FILE], [sys.executable, "-c", "import libcst"]
        yield "One layer file, to `import libcst`", *self.compare(ours, theirs, self.addons), "2.0"

    def large(self) -> Iterator[Row]:
        folder, ours = release("transformers-4.57.1"), [*MPLINT, "--cache-dir", str(self.scratch / "cache")]
        first = measure(ours, folder)
        yield "transformers 4.57.1, first run", f"{first.cpu:.0f} s of CPU", f"{first.wall:.0f} s", ""
        yield "The same, peak memory of a process", "", f"{first.megabytes:.0f} MB", "500 MB"
        theirs = [peer("ruff"), "check", "--no-cache", "--output-format", "concise"]
        yield "The same, run again, to ruff", *self.compare(ours, theirs, folder), "0.5"

    def growth(self) -> Iterator[Row]:
        layers = self.addons / "tensorflow_addons/layers"
        for copies in (1, 10):
            for copy in range(copies):
                shutil.copytree(layers, self.scratch / f"files{copies}" / f"layers{copy}")
            texts = [path.read_text(encoding="utf-8") for path in sorted(layers.glob("[a-n]*.py"))]
            (self.scratch / f"long{copies}.py").write_text("".join(texts) * copies, encoding="utf-8")
        ours = [*MPLINT, "--no-cache", "--jobs", "1"]
        for work, name in (("more files", "files{}"), ("one longer file", "long{}.py")):
            result = self.compare([*ours, name.format(10)], [*ours, name.format(1)], self.scratch, "cpu")
            yield f"Ten times the code as {work}, CPU time", *result, "11"

    def editor(self) -> Iterator[Row]:
        path = release("transformers-4.57.1") / MODEL_FILE
        text = path.read_text(encoding="utf-8")
        delay = statistics.median(asyncio.run(_edit_delays(path, text, self.runs)))
        yield "Language server, from an edit to its diagnostics", f"{text.count(chr(10)):,} lines", f"{delay:.2f} s", ""


async def _edit_delays(path: Path, text: str, runs: int) -> list[float]:
    from lsprotocol import types as lsp
    from pygls.lsp.client import LanguageClient

    client, uri, delays = LanguageClient("benchmark", "1"), path.as_uri(), []
    published: asyncio.Queue[object] = asyncio.Queue()
    client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params))
    await client.start_io(MPLINT[0], "--server")
    await client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities()))
    client.text_document_did_open(lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(uri, "python", 0, text)))
    await published.get()
    for version in range(1, runs + 1):
        change = lsp.TextDocumentContentChangeWholeDocument(f"{text}edit = {version}\n")
        document = lsp.VersionedTextDocumentIdentifier(version, uri)
        start = time.perf_counter()
        client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [change]))
        await published.get()
        delays.append(time.perf_counter() - start)
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return delays


def main() -> None:
    groups = ["package", "file", "large", "growth", "editor"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", help=f"any of: {', '.join(groups)}")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(groups):
        parser.error(f"there are no rows called {', '.join(unknown)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or an editable install is compiled at every run
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Work | Measured | Result | Target |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(arguments.runs, Path(scratch))
        for group in arguments.rows or groups:
            for row in getattr(benchmark, group)():
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "rules"))  # for `snippets`
pytest.register_assert_rewrite("snippets")


@pytest.fixture(autouse=True)
def outside_any_project(tmp_path, monkeypatch):
    """This project's own dependencies would settle the Keras version."""
    monkeypatch.chdir(tmp_path)

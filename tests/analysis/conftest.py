import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "rules"))  # for `snippets`
pytest.register_assert_rewrite("snippets")

"""Which functions are taken to get half when no caller is in sight, and what a caller that is in sight then hears."""

import pytest
from snippets import assert_reported, each

from mplint import fix_path, lint_path, lint_source

HEAD = "import tensorflow as tf\n"

ON_ACTIVATIONS = {
    "a first parameter that is named so": "def scale(inputs, gain):\n    return tf.abs(gain) * tf.ones([4])\n",
    "a later one": "def scale(gain, logits):\n    return tf.abs(logits) * tf.ones([4])\n",
    "after the labels": "def loss(labels, logits, gain):\n    return tf.abs(gain) * tf.ones([4])\n",
    "one required parameter": "def scale(speed, name=None):\n    return tf.abs(speed) * tf.ones([4])\n",
    "a dtype parameter": "def steps(first, last, dtype=None):\n    return tf.range(first, last, dtype=dtype)\n",
    "for compile": "class MyLoss:\n    def __call__(self, y_true, y_pred):\n        return y_pred * tf.ones([4])\n",
    "a private function that is handed on": "def _act(x):\n    return x * tf.ones([4])\nACTIVATIONS = [_act]\n",
}
ON_OTHER_THINGS = {
    "physics": "def delay(distance, speed):\n    return tf.abs(distance) / speed * tf.ones([4])\n",
    "the others beside a named one": "def scale(gain, logits):\n    return tf.abs(gain) * tf.ones([4])\n",
    "a loop's own loss": "class BoxLoss:\n    def __call__(self, logits):\n        return logits * tf.ones([4])\n",
    "a branch that its file never takes": (
        "def act(x, on):\n    return x * tf.ones([4]) if on else x\ndef plain(x):\n    return act(tf.abs(x), False)\n"
    ),
    "a private function that is never named": "def _act(x):\n    return x * tf.ones([4])\n",
}
DELAY = HEAD + ON_OTHER_THINGS["physics"]
LAYER = HEAD + "from .physics import delay\nclass Echo(tf.keras.layers.Layer):\n    def call(self, x):\n        return "
CACHE = """
class Cache(tf.keras.layers.Layer):
    def build(self, shape):
        self.last = self.add_weight(name="last", shape=(4,), trainable=False)
    def call(self, x):
        self.last.assign(x)
        return x
"""


def named(table):
    return pytest.mark.parametrize("text", table.values(), ids=table)


@pytest.fixture
def package(tmp_path):
    def write(**modules):
        (tmp_path / "net").mkdir(exist_ok=True)
        for name, text in {"__init__": "", **modules}.items():
            (tmp_path / "net" / f"{name}.py").write_text(text)
        return tmp_path / "net"

    return write


def summary(path, **settings):
    return [(found.path.stem, found.code, found.severity) for found in lint_path(path, settings=settings)]


@named(ON_ACTIVATIONS)
def test_a_package_function_on_activations_gets_half(text, package):
    assert [found.severity for found in lint_path(package(ops=HEAD + text))] == ["warning"]


@named(ON_OTHER_THINGS)
def test_any_other_gets_it_only_in_a_script(text, package):
    assert lint_path(package(ops=HEAD + text)) == []
    assert [found.severity for found in lint_source(HEAD + text)] == ["warning"]


def test_a_folder_without_an_init_file_belongs_to_the_package_above(package):
    folder = package() / "study" / "transforms"
    folder.mkdir(parents=True)
    (folder.parent / "physics.py").write_text(DELAY)
    (folder / "colour.py").write_text(HEAD + "def brighten(image):\n    return image * tf.ones([3])\n")
    assert lint_path(folder.parent) == []
    (folder.parent / "pyproject.toml").touch()
    assert len(lint_path(folder.parent)) == 2


def test_the_layer_that_does_pass_half_is_told_and_mended(package):
    folder = package(physics=DELAY, model=LAYER + "delay(x, 340.0)\n")
    assert summary(folder) == [("model", "MP106", "error")]
    assert fix_path(folder) == []
    widened = "tf.cast(delay(tf.cast(x, tf.float32), 340.0), self.compute_dtype)\n"
    assert (folder / "model.py").read_text() == LAYER + widened
    assert (folder / "physics.py").read_text() == DELAY


def test_a_call_that_float32_would_not_mend_has_no_fix(package):
    physics = HEAD + "def delay(distance, medium):\n    return medium(distance) * tf.ones([4])\n"
    (found,) = lint_path(package(physics=physics, model=LAYER + "delay(x, tf.keras.layers.Dense(4))\n"))
    assert (found.code, found.fix) == ("MP106", None)


def test_a_helper_that_is_reported_by_itself_is_not_reported_at_the_call(package):
    folder = package(physics=DELAY.replace("distance", "x"), model=LAYER + "delay(x, 340.0)\n")
    assert summary(folder) == [("physics", "MP104", "warning")]


def test_a_library_may_meet_a_keras_that_does_not_cast_on_assignment(package):
    folder = package(cache=HEAD + CACHE)
    assert summary(folder) == [("cache", "MP402", "warning")]
    assert summary(folder, keras=3) == []
    assert lint_source(HEAD + CACHE) == []
    assert fix_path(folder) == []
    assert "self.last.assign(tf.cast(x, self.last.dtype))" in (folder / "cache.py").read_text()
    assert summary(package(cache="import tf_keras\n" + CACHE.replace("tf.keras", "tf_keras"))) == []


CALLERS = """
## a path that the calls in sight leave out takes another caller
  def jitter(x, noisy=False):
      if noisy:
          return x + tf.random.normal([4])  # MP104 warning
      return x * tf.ones([4])  # MP104 error
  class Block(tf.keras.layers.Layer):
      def call(self, x):
          return jitter(x)
## a subclass is likely to make half of half
  def call(self, x):
      return self.step(x) + tf.ones([4])  # MP104 warning
  def step(self, x):
      raise NotImplementedError
## but may make anything of other things
  def call(self, x):
      return self.table(4) + tf.ones([4])
  def table(self, size):
      raise NotImplementedError
## a path that another function chooses
  def call(self, x, resize=False):
      return x + self.table(x, resize)  # MP106 warning
  def table(self, x, resize):
      return tf.image.resize(x, (4, 4)) if resize else tf.abs(x)
"""


@each(CALLERS)
def test_half_that_is_only_likely_makes_a_warning(case):
    assert_reported(case)


def test_a_finding_behind_another_says_so():
    first, second = lint_source(HEAD + "def f(x):\n    y = x * tf.ones([4])\n    return tf.abs(y) + tf.zeros([4])\n")
    assert "earlier clash" not in first.message
    assert second.message.endswith("once an earlier clash is mended")


def test_a_finding_says_when_the_clash_may_be_earlier():
    (found,) = lint_source(HEAD + "def f(x):\n    return tf.abs(x) + outside.table() * tf.ones([4])\n")
    assert found.message.endswith("unless an earlier step does")


def test_a_finding_says_when_only_some_paths_are_float32():
    (found,) = lint_source(HEAD + "def f(x, on):\n    return tf.abs(x) + (tf.ones([4]) if on else tf.abs(x))\n")
    assert "float32 on some paths" in found.message


@pytest.mark.parametrize(
    ("factor", "trigger"), [("tf.ones_like(x)", "fully masked"), ("(1 - mask)", "multiplied by 0")]
)
def test_a_mask_names_its_own_trigger(factor, trigger):
    (found,) = lint_source(HEAD + f"def f(x, keep):\n    mask = tf.cast(keep, x.dtype)\n    return {factor} * -1e9\n")
    assert trigger in found.message

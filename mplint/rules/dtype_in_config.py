"""`get_config` holds a `tf.DType`."""

from collections.abc import Iterator

from mplint.analysis.facts import Facts, Place
from mplint.analysis.flow import flow_of
from mplint.analysis.values import NOTHING
from mplint.finding import Fix
from mplint.fixes.editor import NoFixError, or_none
from mplint.fixes.writer import Writer
from mplint.rules.report import Report, quote

CODE = "MP404"


def check(facts: Facts) -> Iterator[Report]:
    for place in facts.config_dtypes:
        message = f"{quote(facts, place.node)} is a `tf.DType`: `json.dumps` raises on it, and it reloads as a string"
        yield Report(place.node, "warning", message, "not JSON", advice="store its name", fix=_by_name(facts, place))


@or_none
def _by_name(facts: Facts, place: Place) -> Fix:
    if NOTHING in flow_of(place.frame).value(place.node):
        raise NoFixError
    writer = Writer(facts, place.frame)
    # After a round trip the value is a string already, which has no `.name`.
    writer.wrap(place.node, f"{writer.function('as_dtype', 'tf')}(", ").name")
    return writer.finish("store its name")

import pytest

from weekcast.core.errors import UsageError
from weekcast.core.settings import parse_settings

EVENTS = {"source": "orders.csv", "customer": "customer", "time": "time"}


def parse(*audiences, **others):
    return parse_settings({"events": EVENTS, "audiences": audiences, **others})


@pytest.mark.parametrize(("written", "top"), [(1, 1), ("100%", 1.0), ("10%", 0.1), ("2000", 2000)])
def test_top_is_a_count_or_a_share_and_survives_run_json(written, top):
    settings = parse({"name": "a", "top": written})
    for read in (settings, type(settings).model_validate_json(settings.model_dump_json())):
        assert repr(read.audiences[0].top) == repr(top)


@pytest.mark.parametrize(
    ("audiences", "message"),
    [
        ([{"name": "a", "top": 0}], "neither a count"),
        ([{"name": "a", "top": 2.5}], "neither a count"),
        ([{"name": "a", "top": True}], "neither a count"),
        ([{"name": "a"}], "would hold everyone"),
        ([{"name": "..", "top": 1}], "cannot name a file"),
        ([{"name": "a", "top": 1}, {"name": "../A", "top": 1}], "share a file"),
        ([{"name": "a", "top": 1, "exclude": "b"}], "'b' is not an audience"),
        (
            [{"name": "a", "top": 1, "exclude": "b"}, {"name": "b", "top": 1, "exclude": "a"}],
            "circle",
        ),
        ([{"name": "a", "probability": {"min": 0.5, "max": 0.2}}], "must be below max"),
        ([{"name": "a", "top": 1, "holdout": "90%"}], "holdout"),
        ([{"name": "a", "top": 1, "hold_out": "9%"}], "Did you mean holdout"),
    ],
)
def test_wrong_audiences_are_refused(audiences, message):
    with pytest.raises(UsageError, match=message):
        parse(*audiences)


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ({"delivery": {"formats": "google"}}, "needs `contacts`"),
        ({"delivery": {"database": {"url": "postgresql://me:secret@db/shop"}}}, "holds a password"),
        ({"contacts": {"source": "c.csv", "customer": "id"}}, "name the column for email"),
        ({"suppression": {"source": "s.csv", "custmer": "id"}}, "Did you mean customer"),
    ],
)
def test_wrong_delivery_is_refused(others, message):
    with pytest.raises(UsageError, match=message):
        parse(**others)

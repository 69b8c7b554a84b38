import pytest

from ungarble.charsets.registry import BY_NAME
from ungarble.detection.plans import Plan
from ungarble.detection.policy import judge
from ungarble.detection.result import Detection, Odds


@pytest.mark.parametrize(("none_of_these", "is_settled"), [(0.1, True), (0.8, False)])
def test_siblings_do_not_settle_input_that_no_encoding_fits(none_of_these, is_settled):
    western, central = Plan(BY_NAME["cp1252"]), Plan(BY_NAME["cp1250"])
    share = 0.95 - none_of_these
    odds = Odds(((central, share), (western, 0.05)), none_of_these)
    found = Detection(central, share, "content", b"\xe8a \xf8a", None, odds)
    verdict = judge(found, siblings=[western.charset])
    assert (verdict.plan and verdict.plan.charset) is (western.charset if is_settled else None)

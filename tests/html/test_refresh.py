import pytest

from ungarble.html.redirects import Redirects

REFRESH = "<meta http-equiv=refresh content='0; url=/next'>"
SHORT_PAGE = "The library is closed on Monday. Please put your books in the box at the main door."


@pytest.mark.parametrize(
    ("head", "text", "target"),
    [
        (REFRESH, SHORT_PAGE, "/next"),
        (f"<noscript>{REFRESH}</noscript>", "Redirecting...", "/next"),
        (f"<noscript>{REFRESH}</noscript>", SHORT_PAGE, None),
    ],
)
def test_a_refresh_for_browsers_without_scripts_does_not_replace_a_page(head, text, target):
    assert Redirects(f"<head>{head}</head><p>{text}").refresh == target

"""Floors on third-party data that the model never saw."""

import pytest

from benchmarks import cases, long_tail
from benchmarks.detection import we_are_right

GROUPS = {
    "sentences": (lambda: cases.short_texts(), 99.94),
    "three words": (lambda: cases.short_texts(cases.three_words), 99.67),
    "DOS and Mac": (lambda: cases.short_texts(web_only=False), 99.8),
    "short UTF-8": (lambda: cases.short_utf8(), 99.99),
    "random labels": (lambda: cases.randomly_labelled(cases.short_texts()), 99.94),
    "true labels": (lambda: cases.truly_labelled(cases.short_texts(cases.three_words)), 99.97),
    "real files": (lambda: cases.real_files()[0], 99.8),
    "real files, undeclared": (lambda: list(map(cases.undeclared, cases.real_files()[0])), 99.8),
    "true labels on unusual text": (long_tail.truly_labelled, 99.5),
    "real UTF-8": (lambda: cases.real_files()[1], 100),
}


@pytest.mark.usefixtures("shared_data")
@pytest.mark.parametrize("name", GROUPS)
def test_percent_right(name):
    make, floor = GROUPS[name]
    group = make()
    assert 100 * sum(map(we_are_right, group)) / len(group) >= floor

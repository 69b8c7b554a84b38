"""From a header and a page's bytes to its text: `decode` beside w3lib and plain `bytes.decode`.

python -m benchmarks.pages
"""

from w3lib.encoding import html_to_unicode

import ungarble
from benchmarks import cases
from benchmarks.measuring import microseconds
from ungarble.charsets import labels


def declared(case):
    return case._replace(
        content_type=f"text/html; charset={labels.for_reading(case.encoding).label}"
    )


def main():
    legacy, utf8 = (
        [case for case in group if case.text and case.data.lstrip().startswith(b"<")]
        for group in cases.real_files()
    )
    groups = {
        "undeclared, legacy": [
            cases.undeclared(c)._replace(content_type="text/html") for c in legacy
        ],
        "declared, legacy": [declared(case) for case in legacy],
        "declared, UTF-8": [declared(case) for case in utf8],
    }
    print(f"{'µs a page':26}{'ungarble':>10}{'w3lib':>10}{'bytes.decode':>14}")
    for title, pages in groups.items():
        ours = microseconds(lambda c: ungarble.decode(c.data, content_type=c.content_type), pages)
        theirs = microseconds(lambda c: html_to_unicode(c.content_type, c.data), pages)
        plain = microseconds(lambda c: c.data.decode(c.encoding), pages)
        print(
            f"{title:20}{len(pages):6}{ours:10.1f}{theirs:10.1f}{plain:14.1f}"
            f"   {theirs / ours:.1f}x w3lib's speed, {ours / plain:.2f}x the plain time"
        )


if __name__ == "__main__":
    main()

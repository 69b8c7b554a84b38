"""Accuracy and time of `detect` beside every installed peer and `file -i`.

    python -m benchmarks.detection [--alone] [--chart FILE.svg]

A detector is right when its answer gives the expected text. Peers get the benefit of supersets;
ungarble is judged by `decode`. Times are mean CPU microseconds of one call.
"""

import argparse
import os
import time
from pathlib import Path

import ungarble
from benchmarks import cases, chart, peers
from benchmarks.measuring import microseconds

LONG_RUN = 500_000  # microseconds, after which a peer is not timed again


def our_answer(case):
    return ungarble.detect(case.data, content_type=case.content_type).encoding


def we_are_right(case):
    try:
        text = ungarble.decode(case.data, content_type=case.content_type)
    except ungarble.NotTextError:
        text = None
    return cases.same_text(text, case.text)


def compare(title, group, rivals):
    print(f"\n{title}: {len(group)} cases, {sum(len(c.data) for c in group) // len(group)} bytes")
    ours, rows = microseconds(our_answer, group), {}

    def row(name, right, spent):
        share = 100 * sum(right) / len(group)
        rows[name] = share, spent
        print(f"  {name:20}{share:7.2f}%{spent:10.1f} µs{spent / ours:8.1f}x")

    row("ungarble", map(we_are_right, group), ours)
    for name, call in rivals.items():
        call(group[0])  # which loads its models
        start = time.process_time()
        answers = list(map(call, group))
        spent = (time.process_time() - start) / len(group) * 1e6
        spent = spent if spent * len(group) > LONG_RUN else microseconds(call, group)
        row(name, map(peers.is_right, answers, group), spent)
    command, folder = peers.file_command(group) if rivals else (None, None)
    if command:
        with folder:
            start = sum(os.times()[2:4])
            answers = list(peers.file_answers(command))
            spent = (sum(os.times()[2:4]) - start) / len(group) * 1e6
            row("file -i", map(peers.is_right, answers, group), spent)
    return rows


def calibration(title, group):
    """The gap between confidence and accuracy, averaged over ten bins by their size."""
    judged = [
        (ungarble.detect(case.data, content_type=case.content_type).confidence, we_are_right(case))
        for case in group
    ]
    gaps = [0.0] * 10
    for confidence, right in judged:
        gaps[min(int(confidence * 10), 9)] += confidence - right
    sure = [right for confidence, right in judged if confidence >= 0.99]
    print(
        f"  {title:30}error {100 * sum(map(abs, gaps)) / len(judged):.2f}%;"
        f" {100 * len(sure) / len(judged):.1f}% reach 0.99,"
        f" {100 * sum(sure) / len(sure):.2f}% right"
    )


def languages(sentences):
    for title, encode in (("legacy", lambda c: c.data), ("UTF-8", lambda c: c.text.encode())):
        right = sum(ungarble.detect(encode(case)).language == case.language for case in sentences)
        print(f"  language of a sentence in {title}: {100 * right / len(sentences):.1f}%")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    parser.add_argument("--chart", type=Path, help="draw the README's chart into this file")
    flags = parser.parse_args()
    rivals = {} if flags.alone else peers.installed()
    sentences, words = cases.short_texts(), cases.short_texts(cases.three_words)
    legacy_files, utf8_files = cases.real_files()
    groups = {
        "Sentences": sentences,
        "Three words": words,
        "Sentences, with DOS and Mac": cases.short_texts(web_only=False),
        "Three words in UTF-8": cases.short_utf8(),
        "Pages under random labels": cases.randomly_labelled(sentences),
        "Three words, true label": cases.truly_labelled(words),
        "Real files, not UTF-8": legacy_files,
        "The same, labels struck out": [cases.undeclared(case) for case in legacy_files],
        "Real files, UTF-8": utf8_files,
    }
    results = {title: compare(title, group, rivals) for title, group in groups.items()}
    if flags.chart:
        rows = {name: row for name, row in results["Sentences"].items() if name != "file -i"}
        title = "One news sentence in a legacy encoding, 43 languages"
        flags.chart.write_text(chart.draw(title, rows), "utf-8")
    plain = microseconds(lambda case: case.data.decode(), utf8_files)
    print(
        f"  {'bytes.decode':28}{plain:10.1f} µs{plain / microseconds(our_answer, utf8_files):8.1f}x"
    )
    print("\nConfidence and language")
    for title in list(groups)[:6]:
        calibration(title, groups[title])
    languages(sentences)


if __name__ == "__main__":
    main()

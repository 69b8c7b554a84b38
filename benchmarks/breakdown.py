"""Where detection is weak: percent right text by language, by encoding and by length.

python -m benchmarks.breakdown
"""

from collections import defaultdict

from benchmarks import cases
from benchmarks.detection import we_are_right


def one_word(rng, line, language):
    words = cases.three_words(rng, line, language)
    return rng.choice(words.split()) if " " in words.strip() else words[: len(words) // 3]


LENGTHS = {
    "One word": one_word,
    "Three words": cases.three_words,
    "A sentence": None,
    "Ten sentences": cases.ten_sentences,
}


def main():
    judged = {
        length: [(case, we_are_right(case)) for case in cases.short_texts(piece, False, 400)]
        for length, piece in LENGTHS.items()
    }
    for field in ("language", "encoding"):
        rows = defaultdict(lambda: defaultdict(list))
        for length, results in judged.items():
            for case, right in results:
                rows[getattr(case, field)][length].append(right)
                rows["all"][length].append(right)
        print(f"\n| {field.capitalize()} | {' | '.join(LENGTHS)} |\n|---|{'--:|' * len(LENGTHS)}")
        for name in sorted(rows, key=lambda name: (name != "all", name)):
            shares = (
                f"{100 * sum(r) / len(r):.1f}" if (r := rows[name][n]) else "" for n in LENGTHS
            )
            print(f"| {name} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()

"""`ungarble convert` beside iconv and chardetect, and its accuracy on real files.

Each command runs as a process, start-up and detection included; iconv is told the encoding. Times
are user plus system CPU, the best of three. Output goes to the null device and then to a file,
and is first checked against iconv's. `check` runs beside `detect` and moreutils' isutf8.
Text and files come from ../shared/data; `safety` needs the clones of `benchmarks.wild`.

    python -m benchmarks.convert [large] [small] [check] [real] [safety CLONES]
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import wild
from ungarble.convert import convert_file

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
CONVERT = [sys.executable, "-m", "ungarble", "convert"]
LARGE = 200_000_000
SMALL_FILES = 10_000
SAMPLES = (("ru", "cp1251"), ("fr", "cp1252"), ("zh", "gb18030"), ("ja", "cp932"), ("ko", "cp949"))
# The peak of a process includes its parent's at the fork, so a small parent starts and times it.
TIMER = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
usage = os.wait4(child.pid, 0)[2]
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""
LABEL = re.compile(r"""(?i)((?:charset|coding|fenc)\s*[=:]?\s*["']?)[\w.:-]+""")
# Vendors map these signs of the Japanese and Chinese standards differently; either is right.
SAME_SIGNS = str.maketrans("～∥－￠￡￢―・", "〜‖−¢£¬—·")


def cost(command, runs=3, cwd=None):
    """CPU seconds, and peak resident megabytes."""
    timed = [sys.executable, "-S", "-c", TIMER, *map(str, command)]
    results = (subprocess.check_output(timed, cwd=cwd).split() for _ in range(runs))
    return min((float(seconds), float(peak)) for seconds, peak in results)


def digest_of(command):
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        return hashlib.file_digest(process.stdout, "sha1").digest()


def news(language, codec):
    return (DATA / "news" / f"{language}.txt").read_text("utf-8").encode(codec, "ignore")


def large(folder):
    print(
        "| 200 MB to UTF-8 | ungarble | iconv | Ratio | To a file | Peak |"
        + "\n"
        + "|---" * 6
        + "|"
    )
    path = folder / "large.txt"
    for language, codec in (*SAMPLES, ("ru", "utf-16-le")):
        text = news(language, codec)
        with path.open("wb") as file:
            file.writelines([text] * (LARGE // len(text)))
        ours = [*CONVERT, path]
        iconv = ["iconv", "-f", codec.replace("-le", "le"), "-t", "utf-8", path]
        assert digest_of(ours) == digest_of(iconv), codec
        (own, peak), (peer, _) = cost(ours), cost(iconv)
        own_file, peer_file = (to_a_file(command, folder / "out.txt") for command in (ours, iconv))
        print(f"| {codec} | {own:.2f} s | {peer:.2f} s | {peer / own:.1f}x", end=" ")
        print(f"| {peer_file / own_file:.1f}x | {peak:.0f} MB |")


def to_a_file(command, output):
    def once():
        output.unlink(missing_ok=True)
        return cost([*command, "-o", output], runs=1)[0]

    return min(once() for _ in range(3))


def small(folder):
    texts = [news(*sample).splitlines(keepends=True) for sample in SAMPLES]
    names = [f"{number}.txt" for number in range(SMALL_FILES)]
    for number, name in enumerate(names):
        lines = texts[number % len(texts)]
        start = number % (len(lines) - 10)
        (folder / name).write_bytes(b"".join(lines[start : start + 10]))
    own, _ = cost([*CONVERT, "--dry-run", "."], cwd=folder)
    peer, _ = cost([Path(sys.executable).with_name("chardetect"), *names], runs=1, cwd=folder)
    print(f"{SMALL_FILES:,} files of ten sentences: --dry-run {own:.2f} s,", end=" ")
    print(f"chardetect {peer:.1f} s, {peer / own:.1f}x")


def check(folder):
    """Clean trees: source code, a tenth of it with a sentence of news; then news alone."""
    texts = [path.read_text("utf-8").splitlines(True) for path in sorted(DATA.glob("news/*.txt"))]
    modules = sorted(Path(os.__file__).parent.glob("*.py"))
    code = [text[:8000] for path in modules if (text := path.read_text("utf-8")).isascii()]
    print("| 10,000 clean files | check | detect | isutf8 |\n|---|---|---|---|")
    for kind in ("code", "news"):
        names = [f"{kind}/{number // 100}/{number}.txt" for number in range(SMALL_FILES)]
        for number, name in enumerate(names):
            lines = texts[number % len(texts)]
            start = number % (len(lines) - 10)
            text = "".join(lines[start : start + 10])
            if kind == "code":
                text = code[number % len(code)] + lines[start] * (number % 10 == 0)
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")
        subprocess.run([*CONVERT[:-1], "check", "-q", kind], cwd=folder, check=True)
        commands = (
            [*CONVERT[:-1], "check", kind],
            [*CONVERT[:-1], "detect", kind],
            ["isutf8", *names],
        )
        print(f"| {kind} |", *(f"{cost(command, cwd=folder)[0]:.2f} s |" for command in commands))


def verdict(label, folder):
    source, output = DATA / "real" / label["file"], folder / label["file"]
    outcome = convert_file(source, output, backup=False)
    if label["encoding"] == "binary":
        is_safe = not outcome.ok or output.read_bytes() == source.read_bytes()
        return "binary, left alone" if is_safe else "binary, changed", outcome
    if not outcome.ok or outcome.status in ("binary", "skipped"):
        return "text, left alone", outcome
    expected = source.read_bytes().decode(label["encoding"])
    texts = {
        LABEL.sub(r"\1", text.removeprefix("\ufeff")).translate(SAME_SIGNS)
        for text in (expected, output.read_bytes().decode())
    }
    return "text, right" if len(texts) == 1 else "text, wrong", outcome


def real(folder):
    counts = Counter()
    for line in (DATA / "real.jsonl").read_text("utf-8").splitlines():
        label = json.loads(line)
        kind, outcome = verdict(label, folder)
        counts[kind] += 1
        if kind not in ("text, right", "binary, left alone"):
            found = (
                f"{outcome.status} as {outcome.encoding}: {outcome.reason or outcome.confidence}"
            )
            print(f"  {kind}: {label['file']} is {label['encoding']}; {found}")
    texts = sum(number for kind, number in counts.items() if kind.startswith("text"))
    print(f"Real files: {dict(counts)}; {counts['text, right'] / texts:.1%} of text files right")


def safety(folder):
    """How many wild files are still converted, and what the checks cost beside `--force`."""
    clones = Path(sys.argv[sys.argv.index("safety") + 1])
    for listing in (DATA / "wild.jsonl", Path(wild.__file__).with_suffix(".jsonl")):
        tree = Path(tempfile.mkdtemp(dir=folder))
        for row in wild.read_list(listing):
            if row["encoding"] != "binary":
                path = tree / row["repo"] / row["path"]
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(wild.git(clones, row["repo"], "cat-file", "blob", row["blob"]))
        command = [*CONVERT, tree, "--dry-run"]
        report = subprocess.run([*command, "--json"], capture_output=True, check=False).stdout
        rows = list(map(json.loads, report.splitlines()))
        counts = Counter(row["status"] for row in rows if "Visual Basic" not in str(row["reason"]))
        (own, _), (forced, _) = cost(command), cost([*command, "--force"])
        print(f"{listing}: {dict(counts)}; {counts['converted'] / counts.total():.1%} converted;")
        print(f"  {own:.2f} s, and {forced:.2f} s with --force")


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for part in (large, small, check, real, safety):
        if part.__name__ in sys.argv[1:] or not (sys.argv[1:] or part is safety):
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))

"""Detection on files drawn at random from public repositories.

    python -m benchmarks.wild CLONES [--list FILE] [--misses] [--alone]
    python -m benchmarks.wild CLONES [--list FILE] --draw [OWNER/NAME[@COMMIT] ...]

CLONES holds a git clone of each repository, in a folder named OWNER+NAME. Each line of a list
names a file's repository, commit, path, blob, kind and encoding. The encoding is a Python codec,
`iconv:NAME` for one that Python lacks, or `binary`.

`wild.jsonl` is held out: whoever tunes a model on its misses must draw a new list. `--draw` prints
the files to label, from the named repositories or else from those of the list.
"""

import argparse
import json
import subprocess
from collections import defaultdict
from pathlib import Path, PurePosixPath
from random import Random
from statistics import median

import ungarble
from benchmarks import detection, peers
from benchmarks.cases import Case
from benchmarks.measuring import microseconds

SEED = 2027
MAX_BYTES = 1_000_000
# So that neither one repository nor its build products rule the figure.
MAX_FILES, MAX_BINARY = 15, 3
SURE = 0.9  # `convert` acts on an answer from this confidence on
MEDIA_AND_ARCHIVES = """
    png jpg jpeg gif bmp ico cur tif tiff webp psd pcx tga pdf ttf otf woff woff2 eot
    wav mp3 ogg mid flac avi mp4 mov mpg flv swf wmv
    zip gz tgz bz2 xz 7z rar tar arj lzh cab jar sit docx xlsx pptx odt ods
"""


def git(clones, repo, *arguments):
    folder = clones / repo.replace("/", "+")
    if not folder.is_dir():
        raise SystemExit(f"{folder} is missing: clone {repo} into it")
    if (folder / "repo").is_dir():  # the clone may lie one level down
        folder /= "repo"
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=False)
    if done.returncode:
        raise SystemExit(f"{repo}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def shuffled_blobs(clones, repo, commit):
    """(blob, path) of each distinct small file, in an order that only the seed decides."""
    paths, left_out = {}, MEDIA_AND_ARCHIVES.split()
    for entry in git(clones, repo, "ls-tree", "-rlz", commit).split(b"\0")[:-1]:
        facts, path = entry.decode(errors="backslashreplace").split("\t", 1)
        _, _, blob, size = facts.split()
        small = size.isdigit() and int(size) <= MAX_BYTES
        if small and PurePosixPath(path).suffix[1:].lower() not in left_out:
            paths.setdefault(blob, path)
    blobs = sorted(paths.items())
    Random(f"{SEED} {repo}").shuffle(blobs)
    return blobs


def is_utf8(data):
    return data.decode(errors="ignore").encode() == data


def looks_binary(data):
    """For the quota only, never for a label. DOS text may have NULs after its end-of-file mark."""
    head, _, tail = data.rpartition(b"\x1a")
    body = head if len(tail) < min(len(head), 256) else data
    return b"\0" in body and not data.startswith((b"\xff\xfe", b"\xfe\xff"))


def draw(clones, repo, revision="HEAD"):
    """The unlabelled rows of one repository."""
    commit = git(clones, repo, "rev-parse", revision).decode().strip()
    rows, binaries = [], 0
    for blob, path in shuffled_blobs(clones, repo, commit):
        data = git(clones, repo, "cat-file", "blob", blob)
        binary = looks_binary(data)
        if is_utf8(data) or (binary and binaries == MAX_BINARY):
            continue
        binaries += binary
        rows.append({"repo": repo, "commit": commit, "path": path, "blob": blob})
        if len(rows) == MAX_FILES:
            break
    return rows


def read_list(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def load(clones, row):
    data, encoding = git(clones, row["repo"], "cat-file", "blob", row["blob"]), row["encoding"]
    if encoding.startswith("iconv:"):
        command = ["iconv", "-f", encoding.removeprefix("iconv:"), "-t", "utf-8"]
        text = subprocess.run(command, input=data, capture_output=True, check=True).stdout.decode()
    else:
        text = None if encoding == "binary" else data.decode(encoding)
    return Case(data, text, encoding)


def count_slow(cases):
    """Files that take longer than 20 median ones, plus three decodings by CPython."""

    def decoding(case):
        codec = "cp1252" if case.text is None or ":" in case.encoding else case.encoding
        return microseconds(lambda data: data.decode(codec, "replace"), [case.data])

    times = [microseconds(ungarble.detect, [case.data]) for case in cases]
    usual = 20 * median(times)
    return sum(time > usual + 3 * decoding(case) for time, case in zip(times, cases, strict=True))


def score(rows, cases, rivals, list_misses):
    detection.compare("Wild files", cases, rivals)
    detection.calibration("Confidence", cases)
    kinds, misses, doubted = defaultdict(list), [], 0
    for row, case in zip(rows, cases, strict=True):
        right = detection.we_are_right(case)
        kinds[row["kind"]].append(right)
        doubted += right and ungarble.detect(case.data).confidence < SURE
        if not right:
            misses.append((row, ungarble.detect(case.data)))
    sure = [result.encoding for _, result in misses if result.confidence >= SURE]
    harmless = sure.count(None)  # `convert` leaves binary files alone
    for title, count in (("Sure and wrong", len(sure)), ("of these, called binary", harmless)):
        print(f"  {title:30}{100 * count / len(cases):.2f}%, {count} files")
    print(f"  {'Right but doubted':30}{100 * doubted / len(cases):.2f}%, {doubted} files")
    slow = count_slow(cases)
    print(f"  {'Slow':30}{100 * slow / len(cases):.2f}%, {slow} files")
    print()
    for kind, right in sorted(kinds.items()):
        print(f"  {kind:20}{sum(right):5} of {len(right)}")
    for row, result in misses if list_misses else ():
        answer = f"{result.encoding or 'binary'} at {result.confidence:.3f}"
        print(f"{row['repo']} {row['path']!r}: {row['encoding']}, but {answer}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clones", type=Path)
    parser.add_argument("--list", type=Path, default=Path(__file__).with_suffix(".jsonl"))
    parser.add_argument("--misses", action="store_true", help="list ungarble's wrong answers")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    parser.add_argument("--draw", nargs="*", metavar="OWNER/NAME", help="print the files to label")
    flags = parser.parse_args()
    if flags.draw is None:
        rows = read_list(flags.list)
        cases = [load(flags.clones, row) for row in rows]
        score(rows, cases, {} if flags.alone else peers.installed(), flags.misses)
        return
    sources = flags.draw or [f"{row['repo']}@{row['commit']}" for row in read_list(flags.list)]
    for source in dict.fromkeys(sources):
        for row in draw(flags.clones, *source.split("@", 1)):
            print(json.dumps(row, ensure_ascii=False))


if __name__ == "__main__":
    main()

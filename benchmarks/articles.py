"""`--main` on scrapinghub/article-extraction-benchmark, scored by that project's own code.

python -m benchmarks.articles PATH_OF_A_CLONE
"""

import gzip
import json
import runpy
import sys
import time
from pathlib import Path

from ungarble.corpus import extract


def main():
    clone = Path(sys.argv[1])
    scoring = runpy.run_path(str(clone / "evaluate.py"))
    truths = json.loads((clone / "ground-truth.json").read_bytes())
    pages = [gzip.decompress((clone / "html" / f"{key}.html.gz").read_bytes()) for key in truths]
    started = time.process_time()
    texts = [extract(page, main=True, content_type="text/html").text for page in pages]
    milliseconds = 1000 * (time.process_time() - started) / len(pages)
    matches = [
        scoring["string_shingle_matching"](truth["articleBody"], text)
        for truth, text in zip(truths.values(), texts, strict=True)
    ]
    lost = sum(scoring["recall_score"](*match) < 0.5 for match in matches)
    print(
        f"F1 {scoring['metrics_from_tp_fp_fns'](matches)['f1']:.3f}; over half the article lost on "
        f"{lost} of {len(pages)} pages; {milliseconds:.0f} ms a page"
    )


if __name__ == "__main__":
    main()

"""Detection of input that is too large to weigh whole, or to keep."""

from __future__ import annotations

from ungarble.detection import digest
from ungarble.detection.blocks import blocks
from ungarble.detection.weighing import weigh
from ungarble.kernel.scans import NOT_UTF8, UNUSUAL, UTF8, survey

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import IO

    from ungarble.detection.blocks import ReadAt
    from ungarble.detection.priors import Priors
    from ungarble.detection.result import Detection

    Reopen = Callable[[], IO[bytes]]

# Of binary data and wide encodings, which excerpts would cut in the wrong places.
TELLING_HEAD = 1 << 15
TELLING_TAIL = 1 << 12  # shows lines that were appended in units of another width


def detect_large(read: ReadAt, priors: Priors | None, reopen: Reopen | None = None) -> Detection:
    """Damage is listed now, in a second pass, unless `reopen` allows that to wait."""
    sample, is_head = sample_of(read, priors)
    detection = weigh(sample, priors)
    if not is_head and survey(sample) < NOT_UTF8:
        return detection.knowing(damage=())
    if reopen is not None:
        return detection.knowing(reopen=reopen)
    from ungarble.detection.damage import find_damage

    return detection.knowing(damage=find_damage(read, detection.plan))


def sample_of(read: ReadAt, priors: Priors | None) -> tuple[bytes, bool]:
    """What to weigh in place of the input, and whether that is just its two ends."""
    head = read(0, TELLING_HEAD)
    if survey(head) & UNUSUAL:
        charset = weigh(head, priors).charset
        if charset is None or charset.is_wide:
            return head + read(-TELLING_TAIL, TELLING_TAIL), True
    sample, tail = digest.digest(blocks(read)), read(-TELLING_TAIL, TELLING_TAIL)
    return sample + b"\n" + tail if tail.endswith(b"\n\0") else sample, False


def sample_of_utf8(data: bytes) -> bytes | None:
    """The commonest large input needs no digest: it is settled, and sound, in one pass."""
    if survey(data) != UTF8:
        return None
    return digest.with_first_characters(digest.prose_sample(data), data)

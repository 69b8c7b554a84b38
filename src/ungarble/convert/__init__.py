"""Convert files and folders, and the transcoding that the proxy shares."""

from ungarble.convert.job import convert_file
from ungarble.convert.outcome import Outcome

__all__ = ["Outcome", "convert_file"]

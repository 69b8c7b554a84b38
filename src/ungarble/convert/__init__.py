"""Convert and check files and folders.

`tasks` settles what goes where, `batch` runs a `job` for each file, and `writing` puts the result
in place. Two rules hold throughout: a file in doubt stays as it is, and whatever is replaced can
be restored by `backups`. The names below are imported on first use, since every command that
takes a folder needs `walking` alone.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ungarble.convert.job import convert_file as convert_file
    from ungarble.convert.outcome import Outcome as Outcome

__all__ = ["Outcome", "convert_file"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.job", fromlist=[name]), name)

from ungarble.kernel.scans import *  # noqa: F403

ASCII: int
UTF8: int
FEW_UTF8: int
NOT_UTF8: int
UNUSUAL: int
NOGIL_SIZE: int

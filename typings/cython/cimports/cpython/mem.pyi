from typing import Any

def PyMem_Realloc(memory: Any, size: int) -> Any: ...  # noqa: N802
def PyMem_Free(memory: Any) -> None: ...  # noqa: N802

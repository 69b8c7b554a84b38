import pytest

from ungarble.charsets import decoding


@pytest.fixture(params=[0, float("inf")], ids=["table", "codecs"], scope="module")
def either_route(request):
    """CPython's multi-byte codecs hand over to tables after a while. Both must read alike."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ungarble.charsets.recovery.TABLE_PAYS_AFTER", request.param)
        patch.setattr(decoding, "_SHORT_TEXT", request.param)
        patch.setattr(decoding, "_schemes", {})
        patch.setattr(decoding, "_decoders", {})
        yield

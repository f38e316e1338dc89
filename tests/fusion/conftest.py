import pytest

from torch_ingot import _C


@pytest.fixture(autouse=True)
def _fusing():
    mode, failures = _C.fusion_mode(), _C.fusion_statistics()["failures"]
    _C.pause_poison(True)
    yield
    _C.pause_poison(False)
    _C.set_fusion_mode(mode)
    statistics = _C.fusion_statistics()
    assert statistics["failures"] == failures, statistics["last_error"]

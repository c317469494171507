import pytest

from neuroddx.io.files import atomic


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "result").write_text("old")
    with pytest.raises(OSError, match="full"), atomic(tmp_path / "result") as partial:
        partial.write_text("half")
        raise OSError("full")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"result": "old"}

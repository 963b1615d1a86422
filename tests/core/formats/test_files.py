from pathlib import Path

import pytest

from passlens.core.formats.files import atomic_write


def test_a_path_with_no_name_fails_as_any_other_folder_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(OSError, match=r"part"), atomic_write(Path()) as stream:
        stream.write(b"data")
    assert not list(tmp_path.iterdir())

import pytest

import passlens


@pytest.fixture
def stored(tmp_path):
    def store(content, name="model.tflite"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return store


@pytest.fixture
def load(stored):
    opened = []

    def opener(content, **options):
        opened.append(passlens.load(stored(content, f"model{len(opened)}.tflite"), **options))
        return opened[-1]

    yield opener
    for debugger in opened:
        debugger.close()


@pytest.fixture
def saved(tmp_path):
    def save(debugger):
        debugger.save(tmp_path / "saved.tflite")
        return tmp_path / "saved.tflite"

    return save

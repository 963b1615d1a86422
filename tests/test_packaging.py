import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import urllib.request
from pathlib import Path
from urllib.parse import urljoin

import pytest

ROOT = Path(__file__).parent.parent
FOLDERS = {"api": "passlens", "assets": "passlens.assets", "core": "passlens.core"}
FOLDERS["viewer"] = "passlens.viewer"


def test_every_package_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    present = {
        ".".join([package, *marker.parent.relative_to(ROOT / folder).parts])
        for folder, package in FOLDERS.items()
        for marker in (ROOT / folder).rglob("__init__.py")
    }
    assert set(listed) == present


def test_core_does_not_import_the_page():
    page = re.compile(r"^\s*(from|import) (dash|flask|passlens\.viewer)", re.MULTILINE)
    assert [path for path in (ROOT / "core").rglob("*.py") if page.search(path.read_text())] == []


@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_opens_the_tour_with_its_styles(source, tmp_path):
    def run(*words):
        subprocess.run(words, cwd=tmp_path / "source", check=True, capture_output=True)

    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, tmp_path / "source" / folder)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, tmp_path / "source")
    if source == "wheel":
        run("uv", "build", "--wheel")
        (requirement,) = (tmp_path / "source/dist").glob("*.whl")
    else:
        run("git", "init")
        run("git", "add", ".")
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "all")
        requirement = f"git+{(tmp_path / 'source').as_uri()}"
    run("uv", "venv", "--python", sys.executable, tmp_path / "env")
    run("uv", "pip", "install", "--python", tmp_path / "env", "--no-deps", requirement)
    # The dependencies are borrowed from this environment; its own link to passlens is not followed.
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    words = [tmp_path / "env/bin/passlens", "--no-browser", "--port", "0"]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stdout if (found := re.search(r"http\S+", line)))
            page = urllib.request.urlopen(url).read().decode()
            sheets = re.findall(r'href="([^"]+\.css[^"]*)"', page)
            served = b"".join(urllib.request.urlopen(urljoin(url, s)).read() for s in sheets)
            styles = [path.read_bytes() for path in (ROOT / "assets").glob("*.css")]
            assert styles
            assert all(style in served for style in styles)
            assert b"tour" in urllib.request.urlopen(urljoin(url, "_dash-layout")).read()
        finally:
            server.terminate()

import subprocess
import sys
from pathlib import Path

from passlens.viewer.features import registry


def test_every_folder_is_listed():
    folders = Path(registry.__file__).parent.glob("*/__init__.py")
    assert {path.parent.name for path in folders} == registry.FEATURES.keys()


def test_no_two_actions_share_a_name():
    assert len(registry.ACTIONS) == sum(map(len, registry.GROUPS.values()))


def test_state_and_actions_do_without_dash():
    code = f"import sys, {registry.__name__}; sys.exit('dash' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

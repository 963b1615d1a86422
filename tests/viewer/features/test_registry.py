import subprocess
import sys
from collections import Counter
from pathlib import Path

from passlens.viewer.features import registry
from passlens.viewer.features.commands.table import commands


def test_every_folder_is_listed():
    folders = Path(registry.__file__).parent.glob("*/__init__.py")
    assert {path.parent.name for path in folders} == registry.FEATURES.keys()


def test_no_two_actions_share_a_name():
    assert len(registry.ACTIONS) == sum(map(len, registry.GROUPS.values()))


def test_state_and_actions_do_without_dash():
    code = f"import sys, {registry.__name__}; sys.exit('dash' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_no_two_actions_share_a_key_and_no_two_commands_a_label():
    keys = [key for action in registry.ACTIONS.values() for key in action.keys]
    labels = [command.label for command in commands()]
    for names in (keys, labels):
        assert [name for name, count in Counter(names).items() if count > 1] == []

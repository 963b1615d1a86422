import pytest

from passlens.core.adapters.commands import _split


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (r"C:\tools\opt.exe {in}", [r"C:\tools\opt.exe", "{in}"]),
        (r'"C:\Program Files (x86)\$o\o.exe" -v', [r"C:\Program Files (x86)\$o\o.exe", "-v"]),
        (r"'C:\My tools\o.exe' -v", [r"C:\My tools\o.exe", "-v"]),
        (r".venv\Scripts\python ..\new\fix.py", [r".venv\Scripts\python", r"..\new\fix.py"]),
        (r'\\server\c$\o.exe "\\server\a b\c"', [r"\\server\c$\o.exe", r"\\server\a b\c"]),
        (r'o --in=D:\a\ "D:\b c\" -v', ["o", "--in=D:\\a\\", "D:\\b c\\", "-v"]),
        (r"my\ tool a\\b \; it\'s", ["my tool", r"a\b", ";", "it's"]),
        (r'python -c "print(\"a\n\", \"\\n\")"', ["python", "-c", r'print("a\n", "\n")']),
        (r'python -c "open(\"C:\a\")"', ["python", "-c", r'open("C:\a")']),
        (r'C:\\tools\\o.exe "..\\a b\\" -v', [r"C:\tools\o.exe", "..\\a b\\", "-v"]),
    ],
)
def test_a_windows_path_keeps_its_backslashes_and_escapes_still_work(command, words):
    assert _split(command) == words

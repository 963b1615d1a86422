from passlens.viewer.session.view import Mode
from tests.viewer.driving import act, session_on


def test_escape_uncovers_one_mode_after_another():
    session = session_on()
    act(session, "watch")
    act(session, "select", session.current.anchor)
    act(session, "why")
    act(session, "preview")
    modes = []
    for _ in range(4):
        modes.append(session.view.mode)
        act(session, "close")
    assert modes == [Mode.PREVIEWING, Mode.EXPLAINING, Mode.INFERRING, Mode.BROWSING]


def test_a_preview_and_a_comparison_take_each_others_place():
    session = session_on()
    act(session, "step")
    for action, mode in [("compare", Mode.COMPARING), ("preview", Mode.PREVIEWING)] * 2:
        act(session, action)
        assert [each for each in Mode if session.view.is_in(each)] == [mode, Mode.BROWSING]

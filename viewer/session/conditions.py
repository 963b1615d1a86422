"""When an action can act. The menus ask after every action, so each answer must be cheap."""

from passlens.viewer.session.session import Session


def is_idle(session: Session) -> bool:
    return session.running is None


def is_working(session: Session) -> bool:
    return bool(session.running or session.slow_task)


def has_steps(session: Session) -> bool:
    return is_idle(session) and bool(session.history.steps)


def has_steps_behind(session: Session) -> bool:
    return is_idle(session) and session.history.position > 0


def has_steps_ahead(session: Session) -> bool:
    return is_idle(session) and session.history.position < len(session.history.steps)


def has_pass(session: Session) -> bool:
    return is_idle(session) and session.pass_name is not None


def has_match(session: Session) -> bool:
    return is_idle(session) and session.current is not None


def has_node(session: Session) -> bool:
    return session.selected is not None


def inspects_node(session: Session) -> bool:
    """Even one that a step has removed."""
    return session.view.inspected is not None


def has_node_or_box(session: Session) -> bool:
    return has_node(session) or session.scene.folds.nest(session.view.picked_box) is not None


def has_breakpoints(session: Session) -> bool:
    points = session.debugger.breakpoints
    return bool(points.passes or points.nodes or points.lines)

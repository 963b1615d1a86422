from passlens.viewer.actions.action import Action

ACTIONS: tuple[Action, ...] = ()

from passlens.core.dialects.tensorflow.passes.waiting import stand_in
from passlens.core.dialects.traits import ops_of
from passlens.core.passes.cleaning.bypassing import pass_over_if_unread
from passlens.core.rewrite import Edit, Match, op, require, rule


@rule(op(["CheckNumerics", "CheckNumericsV2"], role="check"), formats=["tensorflow"])
def remove_check_numerics(m: Match, edit: Edit) -> None:
    """A CheckNumerics hands its input on, so its readers take that input.

    Every run that succeeded gives the same results. But a run that stopped here, on an infinity
    or a NaN, now goes on with that value. Leave this pass out to keep the checks. One that
    is itself an output stays.
    """
    check = m.root
    pass_over_if_unread(check)
    require(not check.output.is_output, f"{check.name} is an output, so the check is asked for")
    ops_of(check).check_merge(check)
    if check.control_outputs and check.input().producer.op == "Switch":
        # Only a node that reads the Switch can tell its followers which branch is taken.
        edit.replace(check, "Identity", check.input(), T=check.attr("T"))
        return
    for earlier in check.control_inputs:
        for follower in check.control_outputs:
            edit.set_control(earlier, follower, waits=True)
    stand_in(edit, check, check.input())
    edit.replace_uses(check, check.input())

"""Every known planning mistake."""

from rlref.checking.planning import (
    alternation_mistakes,
    backup_mistakes,
    choice_mistakes,
    loop_mistakes,
)

SLIPS = [
    *backup_mistakes.SLIPS,
    *choice_mistakes.SLIPS,
    *loop_mistakes.SLIPS,
    *alternation_mistakes.SLIPS,
]

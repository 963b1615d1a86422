"""How many visitors a class takes, and for how long."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Limits:
    """In a full class, a newcomer takes the place of one who has been idle for `grace_minutes`."""

    visitors: int = 64
    idle_minutes: int = 60
    grace_minutes: int = 5

    def __str__(self) -> str:
        return (
            f"Each visitor gets their own history: up to {self.visitors:,} at a time, "
            f"each dropped after {self.idle_minutes} idle minutes."
        )

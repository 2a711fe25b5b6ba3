"""What the runtime rules share."""

from typing import ClassVar

from jaxscan.rules.base import Rule


class RuntimeRule(Rule):
    remedy: ClassVar[str]
    confirms: ClassVar[tuple[str, ...]]  # the static rules whose faults can show up as this one

from jaxscan.checks.api import table
from jaxscan.checks.api.target import TargetChooser
from jaxscan.metadata.gathering import Metadata
from jaxscan.metadata.records import Declarations, Requirements, Role


def target_for(requirements, asked):
    """The target of a package that publishes these requirements."""
    published = Requirements("/p/pyproject.toml", Role.PUBLISHED, tuple(requirements or ()))
    nothing_else = Metadata({}, {}, (), (), ())
    return TargetChooser(table.load(), [Declarations((published,))], nothing_else, "/p").choose(
        asked
    )

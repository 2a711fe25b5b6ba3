from importlib.metadata import version

from packaging.version import Version

from jaxscan.checks.api import table
from jaxscan.checks.api.target import Request, TargetChooser
from jaxscan.metadata.gathering import Metadata
from jaxscan.metadata.records import Declarations, Requirements, Role
from jaxscan.packages import JAX


def installed_release(package):
    return Version(version(package.distribution))


def target_for(requirements, asked, package=JAX):
    """The target of a project that publishes these requirements."""
    published = Requirements("/p/pyproject.toml", Role.PUBLISHED, tuple(requirements or ()))
    nothing_else = Metadata({}, {}, (), (), ())
    chooser = TargetChooser(table.load(package), [Declarations((published,))], nothing_else, "/p")
    return chooser.choose(asked and Request(str(asked), "jax-version"))

"""The plain data that every packaging format is read into."""

from enum import Enum
from typing import NamedTuple


class Role(Enum):
    """What a list of requirements is for."""

    PUBLISHED = "what every user of the package gets"
    INSTALLED = "one environment, such as a requirements file, an extra or an image"
    # A test matrix pins the oldest release that is supported, not the one that people work with.
    TESTED = "a job of CI, or a shell script"


class Requirements(NamedTuple):
    """Requirements that hold together. Python itself is among them, as `python>=3.11`."""

    file: str
    role: Role
    lines: tuple[str, ...]  # as PEP 508 writes them


class Lock(NamedTuple):
    """A lock file. It may be large, so it is parsed only when a version is asked for."""

    file: str
    checksum: int


class Environment(NamedTuple):
    name: str  # how a message calls it
    packages: str  # the folder that they are installed in
    distributions: tuple[str, ...]  # the names of the metadata folders there
    is_isolated: bool = False  # it can import nothing else
    stamp: int = 0  # changes when a package is installed again, perhaps from another folder
    python: str = ""  # its version, as in `3.11`, where the files show it


class Declarations(NamedTuple):
    """What one folder says about the code in and below it, or one script about itself."""

    requirements: tuple[Requirements, ...] = ()
    locks: tuple[Lock, ...] = ()
    environments: tuple[Environment, ...] = ()
    unreadable: tuple[tuple[str, str], ...] = ()  # files, each with the cause
    is_script: bool = False

"""Asks git for the files of a work tree, in a way that lets the repository start no program."""

import hashlib
import os
import re
import shutil
import subprocess
from typing import NamedTuple

_LINK_MODE, _SUBMODULE_MODE = "120000", "160000"
_SHA1_DIGITS = 40
_UNOPENED = re.compile(r"^warning: could not open directory '(.*)/': (.*)$", re.MULTILINE)
# git sets these for a hook. They name the hook's repository, which need not be the one to list.
_INHERITED = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)")


class GitUnavailable(Exception):
    """git is missing, or refuses the repository. The message says which."""


class GitFiles(NamedTuple):
    """Paths start from the listed folder, and are written with `/`."""

    tracked: list[str]  # some may have been deleted since
    untracked: list[str]  # without the ignored ones
    repositories: list[str]  # submodules, and other work trees inside this one
    links: list[str]  # those among the tracked files
    unreadable: dict[str, str]  # folders, each with the cause


def _executable() -> str:
    # Windows would also look in the working directory, where a checkout can put its own git.exe.
    name = "git.exe" if os.name == "nt" else "git"
    places = (os.path.join(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder))
    if found := next(filter(shutil.which, places), None):
        return found
    raise GitUnavailable("it is not installed")


def _run(top: str, folder: str, *arguments: str) -> tuple[str, str]:
    environment = {key: value for key, value in os.environ.items() if not _INHERITED.fullmatch(key)}
    environment |= {
        # A partial clone would fetch a missing ignore file, through a command of its own choosing.
        "GIT_ALLOW_PROTOCOL": "none",
        "GIT_CEILING_DIRECTORIES": os.path.dirname(top),
        "LC_ALL": "C",
    }
    # The value is empty because git before 2.36 takes `false` for the name of a program.
    command = [_executable(), "-c", "core.fsmonitor=", f"--work-tree={top}", *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError as error:
        raise GitUnavailable(error.strerror) from error
    complaints = os.fsdecode(done.stderr)
    if done.returncode and (complaints or done.returncode != 1):  # a quiet 1 means "no"
        raise GitUnavailable(complaints.strip().partition("\n")[0].removeprefix("fatal: "))
    return os.fsdecode(done.stdout), complaints


def list_files(top: str, folder: str) -> GitFiles:
    """What git sees under `folder`, which lies in the work tree at `top`."""
    options = "-z", "-t", "--stage", "--others", "--exclude-standard"
    listed, complaints = _run(top, folder, "ls-files", *options)
    files = GitFiles([], [], [], [], dict(_UNOPENED.findall(complaints)))
    for entry in filter(None, listed.split("\0")):
        tag, _, rest = entry.partition(" ")
        if tag == "?":
            (files.repositories if rest.endswith("/") else files.untracked).append(rest.rstrip("/"))
        else:
            details, _, name = rest.partition("\t")
            is_submodule = details.startswith(_SUBMODULE_MODE)
            (files.repositories if is_submodule else files.tracked).append(name)
            if details.startswith(_LINK_MODE):
                files.links.append(name)
    return files


def is_ignored(top: str, folder: str) -> bool:
    return bool(_run(top, top, "check-ignore", "--", os.path.join(folder, ""))[0])


def committed_files(top: str, revision: str) -> dict[str, str]:
    """The object name of each file in a revision, by its path from `top`."""
    if revision.startswith("-"):
        raise GitUnavailable("a revision cannot start with `-`")
    listed, _ = _run(top, top, "ls-tree", "-r", "-z", "--full-tree", revision, "--")
    entries = (entry.partition("\t") for entry in listed.split("\0") if entry)
    return {name: details.rpartition(" ")[2] for details, _, name in entries}


def is_content_of(object_name: str, data: bytes) -> bool:
    """As it is, or before git gave it Windows's line ends.

    `git diff` would tell this too, but it runs the filter programs that the repository names.
    """
    algorithm = "sha1" if len(object_name) == _SHA1_DIGITS else "sha256"
    blobs = (b"blob %d\0%b" % (len(one), one) for one in (data, data.replace(b"\r\n", b"\n")))
    return any(hashlib.new(algorithm, blob).hexdigest() == object_name for blob in blobs)

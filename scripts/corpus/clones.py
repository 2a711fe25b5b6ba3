"""The public projects that jaxscan is measured on, from a folder of clones that is only read."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from corpus import JAXSCAN, parsed_output

# The figures for these two families come from the libraries.
_REPORT = "report", "--jobs", "1", "--ignore", "self,api", "--output-format", "json"


def table(name: str) -> list[dict[str, str]]:
    with Path(__file__).with_name(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, dialect="excel-tab"))


class Checkout:
    """One repository's Python files, at one commit after another, in a scratch folder."""

    def __init__(self, clones: Path, repository: str, scratch: Path) -> None:
        name = repository.replace("/", "+")
        places = (clones / name / inner for inner in (".git", "repo", ""))
        found = next((place for place in places if (place / "HEAD").is_file()), None)
        if found is None:
            sys.exit(f"Clone https://github.com/{repository} to {clones / name} first.")
        self._git_folder, self._home = found.resolve(), scratch / name
        self.folder = self._home / "files"

    def _git(self, *arguments: str, given: bytes = b"", may_fail: bool = False) -> bytes:
        """With an index of its own, git writes nothing to the clone."""
        places = {
            "DIR": self._git_folder,
            "WORK_TREE": self.folder,
            "INDEX_FILE": self._home / "index",
        }
        variables = os.environ | {f"GIT_{name}": str(place) for name, place in places.items()}
        done = subprocess.run(
            ["git", *arguments], cwd=self.folder, env=variables, input=given, stdout=subprocess.PIPE
        )
        if done.returncode and not may_fail:
            sys.exit(f"git {arguments[0]} failed for {self._git_folder}")
        return done.stdout

    def switch(self, commit: str) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        self._git("read-tree", commit)
        paths = self._git("ls-files", "-z", "*.py", "*pyproject.toml")
        # A partial clone lacks its largest files. git names each one, and writes the others.
        self._git("checkout-index", "-z", "--stdin", given=paths, may_fail=True)
        (self.folder / "pyproject.toml").touch()  # marks the root

    def findings(self, path: str = ".") -> list[dict[str, Any]]:
        """Of the default rules outside `self` and `api`. A file that does not parse is skipped."""
        if not (self.folder / path).exists():
            return []
        variables = os.environ | {"JAXSCAN_CACHE_DIR": str(self._home / "cache")}
        command = [*JAXSCAN, *_REPORT, path]
        done = subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True
        )
        return list(parsed_output(done, self.folder)["findings"])

"""A throwaway project, and jaxscan run on it: in process for speed, or through the real CLI."""

import json
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from jaxscan.config import Configuration
from jaxscan.engine import checking, fixing
from jaxscan.engine.analysing import Analysis
from jaxscan.engine.planning import plan
from jaxscan.engine.snapshot import Session, Snapshot

REPOSITORY = Path(__file__).parent.parent
FIXTURES = REPOSITORY / "fixtures"
EXPECTATION = re.compile(r"# expect: ([\w-]+(?:, [\w-]+)*)")


class Workspace:
    def __init__(self, folder):
        self.folder = Path(folder)

    def write(self, files):
        """Takes one module's source, or a dict of paths and sources. Text is dedented."""
        for name, source in (files if isinstance(files, dict) else {"module.py": files}).items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            is_text = isinstance(source, str)
            path.write_bytes(textwrap.dedent(source).lstrip("\n").encode() if is_text else source)
        return self

    def copy(self, fixture):
        if fixture.is_dir():
            shutil.copytree(fixture, self.folder, dirs_exist_ok=True)
        else:
            shutil.copyfile(fixture, self.folder / f"module{fixture.suffix}")
        return self

    def read(self, name="module.py"):
        return (self.folder / name).read_bytes().decode()

    def _plan(self, paths, settings):
        if isinstance(settings.get("select"), str):
            settings["select"] = tuple(settings["select"].split(","))
        configuration = Configuration(str(self.folder), None, settings)
        return plan([str(self.folder / path) for path in paths or [""]], configuration)

    def snapshot(self):
        (batch,) = self._plan((), {}).batches
        return Snapshot(batch, Session())

    def project(self):
        return Analysis(self.snapshot()).project

    def report(self, *paths, session=None, **settings):
        report = checking.check(self._plan(paths, settings), session or Session())
        assert not report.problems
        return report

    def findings(self, *paths, **settings):
        """Keywords are settings, such as `select="pytree"`."""
        return self.report(*paths, **settings).findings

    def census(self, session=None, **settings):
        return checking.census(self._plan((), settings), session or Session())

    def fix(self, *paths, **settings):
        """Fixes the files on disk, and checks that a second run would change nothing."""
        made = self._plan(paths, settings)
        outcomes = []
        for _ in range(2):
            session = Session()
            outcomes.append(fixing.fix(made, session, lambda at=session: checking.check(made, at)))
            assert not outcomes[-1].left.problems
            assert not fixing.write(outcomes[-1])
        assert not outcomes[1].changes
        return outcomes[0]

    def expected(self):
        """The file, line and rule of each `# expect: rule, rule` mark."""
        return sorted(
            (str(path), number, rule)
            for path in self.folder.rglob("*.py*")
            if path.suffix != ".pyc"
            for number, line in enumerate(path.read_bytes().splitlines(), 1)
            if (mark := EXPECTATION.search(line.decode(errors="replace")))
            for rule in mark[1].split(", ")
        )

    def assert_as_marked(self, **settings):
        """Each mark has its finding, no other line has one, and the cheap passes change nothing."""
        findings = self.findings(**settings)
        found = sorted({(at.location.path, at.location.line, at.rule) for at in findings})
        assert found == self.expected(), [(at.location.line, at.message) for at in findings]
        assert self.findings(session=Session(use_filters=False), **settings) == findings
        return findings

    def run(self, *arguments, limits="", **options):
        """`limits` is Python that restricts the process. `preexec_fn` is unsafe beside JAX."""
        launch = f"import os, sys\n{limits}\nos.execv(sys.executable, sys.argv[1:])"
        launcher = [sys.executable, "-c", launch] if limits else []
        command = [*launcher, sys.executable, "-P", "-m", "jaxscan", *arguments]
        options = {"capture_output": True, "text": True, "cwd": self.folder, **options}
        done = subprocess.run(command, **options)
        assert "Traceback" not in str(done.stderr), done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--output-format", "json", **options).stdout)

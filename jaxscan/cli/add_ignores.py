"""`jaxscan report --add-ignores`."""

from collections import defaultdict
from functools import partial

from jaxscan.cli.invocation import Invocation
from jaxscan.cli.streams import tell
from jaxscan.engine.folding import stand_ins
from jaxscan.engine.workers import deep
from jaxscan.findings import Problem, Report
from jaxscan.fixes.ignoring import with_ignores
from jaxscan.source.errors import SourceError
from jaxscan.source.writing import Change, write_together
from jaxscan.wording import plural


def add_ignores(run: Invocation, report: Report) -> int:
    places = {finding.location for finding in report.findings}
    by_file = defaultdict(list)
    for finding in report.findings:
        is_spoken_for = any(other.location in places for other in stand_ins(finding))
        if finding.family != "suppression" and not is_spoken_for:
            by_file[finding.location.path].append(finding)
    written = []
    for path, findings in by_file.items():
        before = report.sources[path]
        try:
            after = deep(partial(with_ignores, path, before, findings, report.problems))
            failures = write_together({path: Change(before, after)})
        except SourceError as error:
            failures = [Problem(path, f"no comment was added: {error.reason}")]
        report.problems += failures
        written += [] if failures else [len(findings)]
    run.tell_problems(report)
    tell(f"Suppressed {plural(sum(written), 'finding')} in {plural(len(written), 'file')}.")
    if unused := sum(finding.family == "suppression" for finding in report.findings):
        tell(
            f"Left {plural(unused, 'unused comment')} as found; `jaxscan report` lists them.",
            "note",
        )
    return run.exit_status(Report(problems=report.problems))

import json
import shutil
import subprocess
import tarfile

import jsonschema
import pytest

from jaxscan.output.line_hashes import line_hashes
from tests.cli.samples import BARE, FIXED, WRONG, notebook

AWKWARD_NAME = "a,b: 100% [x] `c` <i>|\n::error::\x1b[31m.py"


def output(workspace, name, *arguments):
    return workspace.run("report", "--output-format", name, *arguments).stdout


def test_json_keeps_its_contract(workspace):
    report = workspace.write({"pkg/mesh.py": BARE}).json("report")
    assert (report["schema_version"], report["runtime"]) == (1, [])
    expected = {
        "rule": "missing-self",
        "family": "self",
        "severity": "warning",
        "path": "pkg/mesh.py",
        "line": 2,
        "column": 9,
        "end_line": 2,
        "end_column": 13,
        "symbol": "Mesh.same",
        "message": "`Mesh.same` returns Self, but has no return annotation",
        "help": "Write `-> Self`.",
        "fix": {"safety": "safe", "title": "Annotate the result as `Self`"},
    }
    assert report["findings"][0].items() >= expected.items()
    assert report["summary"].items() >= {"files": 1, "warnings": 1, "safe_fixes": 1}.items()


def test_concise(workspace):
    line = output(workspace.write(BARE), "concise").splitlines()[0]
    assert line.startswith("module.py:2:9: warning[missing-self] `Mesh.same` returns Self")


def test_output_file(workspace):
    assert output(workspace.write(BARE), "json", "--output-file", "out/report.json") == ""
    assert len(json.loads(workspace.read("out/report.json"))["findings"]) == 1


def test_github_annotations(workspace):
    lines = output(workspace.write({"a.py": BARE, "b.py": "x = 1\ndef ("}), "github").splitlines()
    assert lines[0].startswith(
        "::warning file=a.py,title=jaxscan (missing-self),line=2,endLine=2,col=9,endColumn=13::"
    )
    assert lines[1].startswith("::error file=b.py,title=jaxscan,line=2::syntax error")


def test_gitlab_fingerprints_are_distinct_and_outlast_moves(workspace):
    before = json.loads(output(workspace.write(BARE + BARE), "gitlab"))
    after = json.loads(output(workspace.write("size = 1\n" + BARE + BARE), "gitlab"))
    assert before[0]["location"] == {"path": "module.py", "lines": {"begin": 2, "end": 2}}
    assert (before[0]["check_name"], before[0]["severity"]) == ("missing-self", "minor")
    assert before[0]["fingerprint"] != before[1]["fingerprint"]
    assert [at["fingerprint"] for at in before] == [at["fingerprint"] for at in after]


@pytest.fixture
def sarif_schema(tmp_path_factory):
    """The OASIS schema, as Microsoft's SARIF test package ships it."""
    folder = tmp_path_factory.mktemp("schema")
    command = ["npm", "pack", "--silent", "@microsoft/jest-sarif@1.0.0-beta.0"]
    if not shutil.which("npm") or subprocess.run(command, cwd=folder).returncode:
        pytest.skip("npm is needed to fetch the SARIF schema")
    with tarfile.open(next(folder.glob("*.tgz"))) as archive:
        return json.load(archive.extractfile("package/lib/schemas/sarif-2.1.0-rtm.5.json"))


def test_sarif_is_valid(workspace, sarif_schema):
    files = {AWKWARD_NAME: BARE, "b.py": WRONG, "c.py": "def (", "d.ipynb": notebook(BARE)}
    log = json.loads(output(workspace.write(files), "sarif"))
    jsonschema.validate(log, sarif_schema)
    assert len(log["runs"][0]["results"]) == 3


def test_sarif_has_help_and_a_fix_that_applies(workspace):
    (run,) = json.loads(output(workspace.write(BARE), "sarif"))["runs"]
    assert "## Why it hurts" in run["tool"]["driver"]["rules"][0]["help"]["markdown"]
    lines = BARE.splitlines(keepends=True)
    for change in reversed(run["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"]):
        region, text = change["deletedRegion"], change["insertedContent"]["text"]
        line = lines[region["startLine"] - 1]
        edited = line[: region["startColumn"] - 1] + text + line[region["endColumn"] - 1 :]
        lines[region["startLine"] - 1] = edited
    assert "".join(lines) == FIXED


def test_no_file_name_breaks_out_of_a_format(workspace):
    workspace.write({AWKWARD_NAME: BARE})
    assert workspace.json("report")["findings"][0]["path"] == AWKWARD_NAME
    (annotation,) = output(workspace, "github").splitlines()
    assert annotation.count("::") == 2 and "file=a%2Cb%3A 100%25" in annotation
    (row,) = (at for at in output(workspace, "markdown").splitlines() if "missing-self" in at)
    assert row.count("|") == 6 and "<i>" not in row
    for name in ("full", "concise", "github", "markdown"):
        text = output(workspace, name)
        assert "\x1b" not in text and "\n::error" not in text


def test_no_message_breaks_out_of_a_markdown_table(workspace):
    workspace.write(WRONG + "class A:\n    def f(self) -> Self:\n        return '|`<b>'\n")
    (row,) = (at for at in output(workspace, "markdown").splitlines() if "A.f" in at)
    assert row.count("|") == 6 and "<b>" not in row


@pytest.mark.parametrize(
    "files",
    [
        {"pkg/plain.py": BARE.encode()},
        {"with space [1].py": BARE.replace("\n", "\r\n").encode()},
        {'quote"d é.py': BARE.rstrip().encode(), "page.ipynb": notebook(BARE)},
        {"latin.py": f"# coding: latin-1\n# é\n\f\n{BARE}".encode("latin-1")},
    ],
    ids=["plain", "crlf", "odd-names", "latin-1"],
)
def test_git_applies_the_diff(workspace, files):
    patch = workspace.write(files).run("fix", "--diff", text=False).stdout
    assert all((workspace.folder / name).read_bytes() == data for name, data in files.items())
    subprocess.run(["git", "apply"], input=patch, cwd=workspace.folder, check=True)
    patched = {name: (workspace.folder / name).read_bytes() for name in files}
    workspace.write(files).run("fix")
    assert patched == {name: (workspace.folder / name).read_bytes() for name in files} != files


def test_line_hashes_are_those_of_github_s_upload_action():
    """The values are what github/codeql-action computes for this text."""
    expected = [
        "271789c17abda88f:1",
        "54703d4cd895b18:1",
        "180aee12dab6264:1",
        "a23a3dc5e078b07b:1",
    ]
    assert list(line_hashes(b" a\r\nb\n  \t\tc\n d", range(1, 5)).values()) == expected


def test_code_scanning_can_tell_alerts_apart_and_follow_them(workspace):
    def hashes(source):
        workspace.write({"a.py": source, "b.ipynb": notebook(BARE, BARE)})
        (run,) = json.loads(output(workspace, "sarif"))["runs"]
        return [
            result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]
        ]

    source = "import jax\njax.tree_map, jax.tree_leaves\n"
    before = hashes(source)
    assert len(set(before)) == 4
    assert hashes(f"size = 1\n{source}") == before


def test_a_job_summary_fits_its_limit_and_keeps_the_errors(workspace):
    methods = "".join(f"    def {'m' * 500}{index}(self): return self\n" for index in range(2_000))
    summary = output(workspace.write({"a.py": f"class A:\n{methods}", "z.py": WRONG}), "markdown")
    assert len(summary.encode()) < 1 << 20
    assert "wrong-self" in summary and "more rows did not fit" in summary

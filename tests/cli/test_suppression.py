import pytest

from tests.cli.samples import BARE

HEADER = "    def same(self):"


def rules(workspace, source, *flags):
    return [at["rule"] for at in workspace.write(source).json("report", *flags)["findings"]]


@pytest.mark.parametrize(
    "header",
    [
        HEADER + "  # jaxscan: ignore[missing-self]",
        HEADER + "  # jaxscan: ignore[self] callers rely on Any",
        HEADER + "  # jaxscan: ignore",
        HEADER + "  # jaxscan: ignore for now",
        HEADER + "  # noqa: D102  #jaxscan:ignore[ missing-self ]",
        "    # jaxscan: ignore[missing-self]\n" + HEADER,
        "    def same(\n        self,\n    ):  # jaxscan: ignore[missing-self]",
        "    # jaxscan: ignore-file[missing-self]\n    size = 1\n" + HEADER,
    ],
)
def test_comment_hides_the_finding_and_its_fix(workspace, header):
    source = BARE.replace(HEADER, header)
    assert workspace.write(source).run("fix").returncode == 0
    assert workspace.read() == source


def test_text_in_a_string_is_no_comment(workspace):
    source = BARE.replace("(self)", '(self, note="# jaxscan: ignore")')
    assert rules(workspace, source) == ["missing-self"]


@pytest.mark.parametrize("name", ["wrong-self", "missing-slef"])
def test_comment_for_another_rule_is_unused(workspace, name):
    source = BARE.replace(HEADER, f"{HEADER}  # jaxscan: ignore[{name}]")
    assert rules(workspace, source) == ["missing-self", "unused-suppression"]


def test_comment_for_a_rule_that_did_not_run_is_not_unused(workspace):
    source = "size = 4  # jaxscan: ignore[missing-self, round-trip-changes]\n"
    assert rules(workspace, source, "--ignore", "self") == []


def test_unsafe_fix_removes_only_the_unused_comment(workspace):
    workspace.write("a = 1  # jaxscan: ignore[self] old\n# jaxscan: ignore-file\nb = 2  # kept\n")
    assert workspace.run("fix", "--unsafe-fixes").returncode == 0
    assert workspace.read() == "a = 1\nb = 2  # kept\n"

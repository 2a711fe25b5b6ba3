import ast
import sys
from pathlib import Path

import pytest

from jaxscan.runtime import probe
from jaxscan.runtime.interpreter import choose_interpreter
from jaxscan.source.errors import UsageError


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV"):
        monkeypatch.delenv(name, raising=False)


def environment(folder):
    python = folder / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.touch(0o755)
    return python


def test_each_choice_outranks_the_one_before(tmp_path, monkeypatch):
    assert choose_interpreter(None, tmp_path) == Path(sys.executable)
    assert environment(tmp_path / ".venv") == choose_interpreter(None, tmp_path)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    assert environment(tmp_path / "active") == choose_interpreter(None, tmp_path)
    named = environment(tmp_path / "named")
    assert choose_interpreter(str(named), tmp_path) == named
    assert choose_interpreter(str(tmp_path / "named"), tmp_path) == named


@pytest.mark.parametrize(("name", "winner"), [("base", ".venv"), ("lab", "conda")])
def test_condas_base_environment_does_not_count(tmp_path, monkeypatch, name, winner):
    pythons = {folder: environment(tmp_path / folder) for folder in (".venv", "conda")}
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    monkeypatch.setenv("CONDA_DEFAULT_ENV", name)
    assert choose_interpreter(None, tmp_path) == pythons[winner]


def test_a_missing_interpreter_is_named(tmp_path):
    with pytest.raises(UsageError, match="no-such-python"):
        choose_interpreter("no-such-python", tmp_path)


def test_the_probe_needs_only_python_3_10_and_jax():
    folder = Path(probe.__file__).parent
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes(), feature_version=(3, 10))):
            if isinstance(node, ast.ImportFrom) and node.level:
                assert node.level <= len(path.relative_to(folder).parts), path
            elif isinstance(node, ast.Import | ast.ImportFrom):
                name = getattr(node, "module", node.names[0].name).partition(".")[0]
                assert name in {*sys.stdlib_module_names, "jax", "numpy"}, path

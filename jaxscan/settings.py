"""The settings in force for a file, with their defaults. A key is a field's name with dashes."""

from typing import NamedTuple

OUTPUT_FORMATS = ("full", "concise", "json", "github", "gitlab", "sarif", "markdown")
SERVICE_FORMATS = ("github", "gitlab", "sarif")  # their paths start at the repository's root
FAIL_LEVELS = ("warning", "error")


class Settings(NamedTuple):
    # No keys: where the settings come from, and where their patterns start.
    file: str | None = None
    folder: str = ""

    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    per_file_ignores: tuple[tuple[str, tuple[str, ...]], ...] = ()
    exclude: tuple[str, ...] = ()
    force_exclude: bool = False
    output_format: str = "full"
    output_file: str | None = None
    show_all: bool = False
    jobs: int | None = None
    no_cache: bool = False
    exit_zero: bool = False
    fail_on: str = "warning"
    baseline: str | None = None
    unsafe_fixes: bool = False
    self_import: str | None = None
    constructors: tuple[str, ...] = ("tree_unflatten", "fromdense")
    traced: tuple[str, ...] = ()
    jax_version: str | None = None
    library_versions: tuple[tuple[str, str], ...] = ()
    factories: tuple[tuple[str, str], ...] = ()
    runtime_timeout: float = 30.0

    def for_rules(self) -> "Settings":
        """With only what a rule may depend on, so that other options outdate no cached result."""
        return Settings(
            self_import=self.self_import,
            constructors=self.constructors,
            traced=self.traced,
            jax_version=self.jax_version,
            library_versions=self.library_versions,
        )

"""The rules' pages as files, which a diagnostic can link to without a network."""

from functools import cache

from jaxscan.engine.cache import folder
from jaxscan.rules.catalog import all_rules
from jaxscan.source.writing import replace_file


@cache
def write_page(rule: str) -> str | None:
    """Its address, or None if the cache cannot be written."""
    path = folder() / "rules" / f"{rule}.md"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(str(path), all_rules()[rule].titled_page().encode(), durable=False)
    except OSError:
        return None
    return path.as_uri()

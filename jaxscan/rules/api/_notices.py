"""What a run says of the releases that it checked names against."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from jaxscan.checks.api.target import Asked, Target
from jaxscan.wording import joined


def target_notices(targets: Sequence[Target], asked: Asked) -> Iterator[str]:
    """Targets that have the same reason share a notice."""
    by_reason: dict[str, list[Target]] = defaultdict(list)
    for target in targets:
        by_reason[target.reason].append(target)
    for reason, alike in by_reason.items():
        releases = joined(f"{each.package.title} {each.release}" for each in alike)
        notice = f"Names were checked against {releases}, {reason}."
        if any(
            each.package not in dict(asked) and each.release < each.table.releases[-1]
            for each in alike
        ):
            notice += " `--jax-version latest` shows what an upgrade would break."
        yield notice
    for target in targets:
        for file, cause in target.unreadable:
            title = target.package.title
            yield f"{file} could not be read ({cause}), so fixes allow for any release of {title}."

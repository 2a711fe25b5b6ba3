"""Whether putting a replacement in a stale name's place can change or break anything."""

import re

from packaging.version import Version

from jaxscan.checks.api.misfits import shape_of
from jaxscan.checks.api.names import EXTEND, is_extension, links
from jaxscan.checks.api.reflection import Reflection
from jaxscan.checks.api.renames import first_mismatch
from jaxscan.checks.api.replacements import Kind
from jaxscan.checks.api.signatures import CallShape
from jaxscan.checks.api.target import Target
from jaxscan.checks.api.uses import Use
from jaxscan.checks.api.version_checks import called_word
from jaxscan.models import ecosystem
from jaxscan.models.python import PARTIAL
from jaxscan.packages import package_of
from jaxscan.semantic.bindings import bound_name
from jaxscan.semantic.dependents import Dependents
from jaxscan.semantic.scopes import Scope
from jaxscan.syntax import nodes as n

_ECHO = re.compile(r"[\s)]*=(?!=)")


def doubt(use: Use) -> str | None:
    """Why the rename is not safe, or None if it is."""
    if not is_equivalent(use):
        return "it may not behave the same here"
    inherited = next(filter(None, (doubt(dependent) for dependent in use.dependents)), None)
    return inherited or _release_doubt(use) or _project_doubt(use)


def is_equivalent(use: Use) -> bool:
    """Whether this kind of replacement can stand in at this kind of place."""
    assert use.replacement is not None
    kind = use.replacement.kind
    if kind is Kind.SAME:
        return True
    if use.is_import:
        # Its dependents decide, unless the name is there for other modules to import.
        return kind is Kind.SAME_TYPE or (kind is not Kind.SIMILAR and not _is_exported(use))
    if kind is Kind.SAME_TYPE:
        return use.call is None and not isinstance(use.parent, n.ClassDef)
    return kind is Kind.WIDER_TYPE and use.in_annotation


def _is_exported(use: Use) -> bool:
    module = use.scope.module
    if not use.dependents or "__init__." in module.path:
        return True
    is_imported = module.project.analysis(Dependents).is_imported_elsewhere
    return isinstance(use.node, n.Alias) and is_imported(module, bound_name(use.node))


def _release_doubt(use: Use) -> str | None:
    assert use.replacement is not None
    new, target = use.replacement.name, use.target
    # Code that uses the old name never ran on a release from before that name.
    first = use.stale.history.first_release
    releases = [release for release in target.supported if release >= first]
    if lacking := target.lacking(new, releases):
        return release_doubt(target, lacking[-1], "which lacks it")
    if not package_of(new) or _is_only_a_type(use):
        return None
    mismatch = first_mismatch(target.table, use.name, new, _shape(use), releases[::-1])
    if mismatch is None or (use.is_import and not _is_exported(use)):
        return None
    if mismatch == releases[-1]:
        return "the new name may take other arguments, or have other members"
    return release_doubt(target, mismatch, "where it may take other arguments")


def release_doubt(target: Target, release: Version, fault: str) -> str:
    title, distribution = target.package.title, target.package.distribution
    if target.has_floor:
        return f"the project may run on {title} {release}, {fault}"
    later = (known for known in target.table.releases if release < known < target.release)
    floor = f"{distribution}>={next(later, target.release)}"
    return f"no requirement such as `{floor}` rules out {title} {release}, {fault}"


def _is_only_a_type(use: Use) -> bool:
    holder = next((node for node in use.surroundings() if not isinstance(node, n.Tuple)), None)
    is_tested = isinstance(holder, n.Call) and called_word(holder) in ("isinstance", "issubclass")
    return use.in_annotation or is_tested or isinstance(holder, n.Handler)


def _shape(use: Use) -> CallShape | str | None:
    """How the name is used, as `first_mismatch` takes it."""
    if call := use.call:
        return shape_of(call)
    if isinstance(use.parent, n.Definition) and use.node in use.parent.decorators:
        return CallShape(1)
    return use.parent.attr if isinstance(use.parent, n.Attribute) else None


def rewrite_doubt(use: Use, *names: str) -> str | None:
    """What the project's own code does that any other spelling of the use would upset."""
    project, package = use.scope.project, use.target.package
    if _is_echoed(use):
        return "an f-string prints its spelling"
    if project.analysis(Dependents).fakes(package.name):
        return f"the project also runs with a stand-in for {package.title} in `sys.modules`"
    if swapped := _swapped_head(use):
        return f"the project also puts something else in place of this module's `{swapped}`"
    for spelt in use.name, *names:
        name = spelt.partition("(")[0]  # for a keyword, its function
        if package_of(name) and project.analysis(Reflection).is_reached_by_string(name):
            return f"the project also patches `{name}`, or looks it up by a string"
    return None


def _project_doubt(use: Use) -> str | None:
    """What the project's own code does that a rename would upset."""
    assert use.replacement is not None
    reflection = use.scope.project.analysis(Reflection)
    if found := rewrite_doubt(use, use.replacement.name):
        return found
    is_wider = use.replacement.kind is Kind.WIDER_TYPE
    if is_wider and (_may_dispatch(use) or reflection.is_compared(use.name)):
        return "the project may dispatch on that type"
    if isinstance(use.parent, n.ImportFrom) and reflection.needs_loading(use.parent.module):
        return f"other code may rely on this import to load `{use.parent.module}`"
    if (
        use.is_import
        and not is_extension(use.replacement.name)
        and reflection.loads_others(use.name)
    ):
        return f"other code may rely on this import to load `{EXTEND}`"
    return None


def _swapped_head(use: Use) -> str | None:
    """The name that the use starts from, if other code replaces it with a fake or with NumPy."""
    chain = use.node
    if isinstance(chain, n.Keyword) and isinstance(use.parent, n.Call):
        chain = use.parent.func
    head = links(chain)[0] if isinstance(chain, n.Expr) else None
    is_swapped = use.scope.project.analysis(Dependents).is_swapped
    return head.id if isinstance(head, n.Name) and is_swapped(use.scope.module, head.id) else None


def _is_echoed(use: Use) -> bool:
    """As in `f"{x=}"`."""
    fields = (
        field
        for string in use.surroundings()
        if isinstance(string, n.FormattedString)
        for field in string.values
        if field.start <= use.node.start < field.end
    )
    return any(_ECHO.match(use.scope.module.text, field.end) for field in fields)


def _may_dispatch(use: Use) -> bool:
    """Whether it annotates a function that may be registered under its parameters' types."""
    holder = next((node for node in use.surroundings() if isinstance(node, n.Stmt)), None)
    if not isinstance(holder, n.Definition):
        return False
    if holder.name in use.scope.project.analysis(Reflection).registered:
        return True
    return not all(_never_dispatches(use.scope, decorator) for decorator in holder.decorators)


def _never_dispatches(scope: Scope, decorator: n.Expr) -> bool:
    if isinstance(decorator, n.Call):
        is_partial = decorator.args and scope.which(decorator.func, PARTIAL)
        return _never_dispatches(scope, decorator.args[0] if is_partial else decorator.func)
    name = scope.resolve(decorator).external or ""
    return name.partition(".")[0] in ecosystem.NEVER_DISPATCH and not name.endswith(".register")

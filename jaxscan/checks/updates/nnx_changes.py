"""What in a project may keep a change to an NNX object from being lost."""

from jaxscan.infer.declared import may_hold_refs
from jaxscan.infer.events import Mutated
from jaxscan.infer.records import Records
from jaxscan.infer.values import Wrapped
from jaxscan.models import naming, nnx
from jaxscan.semantic.index import calls_anywhere, is_spelt_anywhere
from jaxscan.syntax import nodes as n


def may_be_kept(event: Mutated, origin: Wrapped) -> bool:
    project = event.scope.project
    has_references = is_spelt_anywhere(project, nnx.REFERENCE_SWITCHES)
    if has_references or may_hold_refs(origin.scope.module) or naming.is_test(origin.scope):
        return True
    switches = (call for word in nnx.MODE_SWITCHES for _, call in calls_anywhere(project, word))
    option = nnx.CHANGED_BY_CALLS.get(event.layer)
    is_set = option and project.analysis(Records).may_be_patched(option)
    return bool(option) and bool(
        is_set or any(isinstance(call.func, n.Attribute) for call in switches)
    )

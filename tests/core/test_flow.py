"""The shared walker and the memo for recursion, on values of their own."""

import itertools
import random
import textwrap

import pytest

from jaxscan.flow.summaries import Reachability, Summaries
from jaxscan.flow.variables import Variables, joined
from jaxscan.flow.walker import Walker
from jaxscan.syntax import nodes as n

pytestmark = pytest.mark.quick


class Constants(Walker):
    """Which constants `x` may hold at each `return`."""

    def __init__(self):
        super().__init__()
        self.returned = set()

    def execute(self, statement, state):
        if isinstance(statement, n.Assign):
            state.assign("x", frozenset({statement.value.value}))
        elif isinstance(statement, n.Return):
            self.returned |= state["x"]
        return True

    def test(self, statement, state):
        return statement.test.value if isinstance(statement.test, n.Constant) else None

    def fork(self, state, arm=None):
        return state.fork()

    def join(self, states):
        return joined(states, lambda name: frozenset().union(*(state[name] for state in states)))

    def repeat(self, loop, head, end, passes):
        widened = self.join([head, end])
        return widened, widened != head


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if c: x = 1\nreturn", {0, 1}),
        ("if True: x = 1\nelse: x = 2\nreturn", {1}),
        ("if c:\n x = 1\n raise E\nreturn", {0}),
        ("for _ in c:\n if c: return\n x = 1", {0, 1}),
        ("for _ in c:\n x = 1\n break\nelse: x = 2\nreturn", {1, 2}),
        ("for _ in c:\n x = 1\n if c: continue\n x = 2\nreturn", {0, 1, 2}),
        ("while True:\n x = 1\n if c: break\n x = 2\nreturn", {1}),
        ("try:\n x = 1\n f()\n x = 2\nexcept E: return", {0, 1}),
        ("try: f()\nexcept E: x = 1\nelse: x = 2\nreturn", {1, 2}),
        ("for _ in c:\n try: break\n finally: x = 1\nreturn", {0, 1}),
        ("try:\n x = 1\n raise E\nfinally: return", {0, 1}),
        ("try:\n with c: x = 1\nexcept E: return", {0, 1}),
        ("for _ in c:\n try:\n  x = 1\n  break\n except E: return", {0}),
        ("match c:\n case 1: x = 1\nreturn", {0, 1}),
        ("match c:\n case 1: x = 1\n case _: x = 2\nreturn", {1, 2}),
        ("assert False\nreturn", set()),
    ],
)
def test_walker_takes_the_paths_that_python_can(workspace, body, expected):
    workspace.write(f"def f(c):\n{textwrap.indent(body, ' ')}\n")
    (module,) = workspace.project().modules.values()
    walker = Constants()
    walker.run(module.definitions[0].body, Variables(x=frozenset({0})))
    assert walker.returned == expected


def random_graph(seed):
    choose = random.Random(seed)
    return {node: choose.sample(range(7), choose.randint(0, 2)) for node in range(7)}


@pytest.mark.parametrize("seed", range(20))
def test_summaries_do_not_depend_on_the_order_of_the_questions(seed):
    graph = random_graph(seed)

    def answers(order):
        summaries = Summaries(lambda node: (node, *(summaries.get(other) for other in graph[node])))
        return {node: summaries.get(node) for node in order}

    expected = answers(graph)
    orders = itertools.islice(itertools.permutations(graph), 0, None, 199)
    assert all(answers(order) == expected for order in orders)


@pytest.mark.parametrize("seed", range(20))
def test_reachability_agrees_with_a_plain_search(seed):
    graph, reaching = random_graph(seed), {0}
    for _ in graph:
        reaching |= {node for node in graph if reaching.intersection(graph[node])}
    reaches = Reachability(lambda node: graph[node] if node else None)
    assert {node for node in reversed(graph) if reaches(node)} == reaching

"""What the names that people choose suggest.

This is the only place where such a name counts. A hint may bring a fault to light, or settle a
question that the code leaves open, such as how often callers that are out of sight call a function.
It never overrules what the code shows.
"""

import re
from pathlib import PurePath

from jaxscan.packages import PACKAGES
from jaxscan.semantic.reads import memoised
from jaxscan.semantic.scopes import Class, Function, Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, walk

# Hints that find more.
FLAG = re.compile(r"(is|use|do|has|should|apply)_\w+|train(ing)?|deterministic|verbose|flag|done")
SINGLE_KEY = re.compile(r"(?i)(?:key|rng)$")
KEY_PARTS = frozenset({"key", "keys", "subkey", "subkeys", "rng", "rngs", "prng", "seed"})
# Unlike `key` or `rng` alone, these mean neither a dict's key nor a generator with a state.
RANDOM_KEY = re.compile(r"(?i)(?:\w*_)?(?:p?rng|random)_?key(?:s|Array|T)?|KeyArray")
ARRAY_TYPE = re.compile("[aA]rray")  # an alias such as `Int` often stands for Python's numbers too
SHAPE = re.compile(r"(^|_)shape$")
COUNTER = re.compile(
    r"(?:^|_)(?:step|count|counter|pos|position|ptr|pointer|cursor|idx|index|iter|iteration|epoch|time|t)$|^(?:n|num)_(?:steps|updates|calls|seen)$"
)
DIMENSION = re.compile(
    r"dim|rank|axis|axes|shape|order|degree|depth|level"
)  # of an array or a formula
CHILDREN = re.compile(r"child|lea[fv]|array|dynamic|values")
AUX_DATA = re.compile(r"aux|static|meta|context|^_$")
INITIALIZER = re.compile("init", re.IGNORECASE)
# The next value of the variable whose name is the first or the second group.
NEXT = "next"  # unlike a new value, the next one is no mere trial
SUCCESSOR_PARTS = ("new", NEXT, "updated")
SUCCESSOR = re.compile(r"(?:new|next|updated)_(\w+)|(\w+)_(?:new|next|updated)")
CARRIED = re.compile(
    r"opt\w*_state|carry|hidden|stats|_h$|lstm|rnn"
)  # from each pass of a loop to the next
EPOCH = re.compile("epoch")  # a function that is one stretch of a longer training
TINY = re.compile(r"(?i)(?:^|_)(?:eps|epsilon|tiny|tol)(?:_|$)")

# How a function is used, where no call of it is in sight.
RUNS_ONCE = re.compile(
    r"(?:^|_)(?:init\w*|new|setup|create|build|make|load|restore|main|compile|warmup|bench\w*"
    r"|profile|export)(?:_|$)|^(?:fit|run|train)$"
)
WARMS_UP = re.compile(r"warm_?up|bench|compile|profil|(?:^|_)tim(?:e|ing|eit)(?:_|$)")
RUNS_OFTEN = re.compile(r"__call__|(?:^|_)(?:step|update)$")
STARTS_OVER = re.compile(r"(?:^|_)(?:init\w*|reset|setup|build|create|fit)(?:_|$)")
FINISHES_CONSTRUCTION = re.compile(
    r"(?:^|_)(?:init|set_?up|build|compile|prepare|precompute|configure)"
)
# A class that nothing in sight instantiates, and that may be meant only as a base.
BASE_CLASS = re.compile(r"Mixin|Base|Abstract")
MIXIN = re.compile(r"Mixin$")

# What a value or a callee is, where it cannot be resolved.
MUTABLE_REFERENCE = re.compile(r"(?<![a-z])refs?(?![a-z])")
FIELD_SPECIFIER = re.compile("field|static", re.IGNORECASE)
REGISTRAR = re.compile("regist")
SEEDER = re.compile("seed")
# It is handed a key only to move, show or keep it.
KEY_HANDLER = re.compile(
    r"(?:^|_)(?:log\w*|print|write|save|restore|dump|put|(?:un|re)?shard\w*|(?:un)?replicate\w*|device"
    r"|broadcast|reshape|append|extend|add|insert|get|pop|assert\w*|check\w*|fold\w*|is|shape|to|lower|trace|callback\w*|hook\w*)(?:_|$)"
)
# It may well fold a counter of its own into the key that it is given.
TRAINING_STEP = re.compile(r"train|update|learn|_step|step_")
EVALUATION = re.compile(r"eval|test|valid|predict|infer|determin")
# Keywords that turn a network's randomness off, each with the value that does so.
WITHOUT_NOISE = {"train": False, "training": False, "is_training": False, "deterministic": True}
EAGER_SWITCH = re.compile(
    r"jit|eager|debug|verbose|compile|unroll|numpy|check|validat|initializing", re.I
)
SHARED_KEY = re.compile(r"fixed|dummy|fake|unused|shared|common|same")
WHOLE_RUNS = ("run", "fit", "train", "solve", "optimize")
POPULATION = re.compile(r"pop|genotype|candidate|offspring|member")
DRAWING = re.compile(r"reset|^step$|sample|rand|noise|drop")
TAKES_KEY_FIRST = re.compile(r"(?i)init|^(?:reset|step|sample)$")
HOST_METHOD = re.compile(
    r"(?:^|_)(?:to|render|plot|show|draw|save|print|log|fit|summary|generate)(?:_|$)"
)
TARGET_NETWORK = re.compile(r"targ|(?:^|_)ema(?:_|$)|teacher|slow")
REPORTER = re.compile(r"print|warnings\.warn|(?i:[\w.]*log\w*)\.(?:debug|info|warning|error)")
CLASS_VARIABLE = re.compile(r"cls\w*|klass|__class__|_?[A-Z]\w*")
# An attribute that only describes its object, so that no computation depends on it.
DESCRIPTION = re.compile(
    r"name|label|symbol|title|doc|descr|comment|note|debug|verbose|source|trace|info|"
    r"^_*(u?u?id|tag)$"
)
PACKAGE = re.compile("|".join([*PACKAGES, "xla"]), re.IGNORECASE)
PACKAGE_WORDS = frozenset({*PACKAGES, "eqx", "hk", "jnp", "lax", "nnx"})
VERSION = re.compile(r"version|(^|_)(ver|v?\d+_\d+)(_|$)", re.IGNORECASE)

# The conventions by which test runners find tests.
_TEST_FILE = re.compile(r"(?:.*_)?test_.*|.*_tests?|conftest|tests?")
_TEST_FUNCTION = re.compile(r"_?test(_|[A-Z]|$)")
_EXPECTS_ERROR = re.compile(r"raises(?:_regex\w*)?|_?(?:assert|expect)\w*[rR]aises\w*")


def only_handles_keys(callee: str) -> bool:
    return KEY_HANDLER.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", callee).lower()) is not None


def is_key_name(name: str) -> bool:
    return not KEY_PARTS.isdisjoint(name.split("_"))


def is_eager_switch(test: n.Node) -> bool:
    """Whether the condition may choose between code for a trace and code that needs values."""
    parts = (node for node in walk([test]) if isinstance(node, n.Name | n.Attribute))
    return any(EAGER_SWITCH.search(last_word(part) or "") for part in parts)


@memoised
def is_test(scope: Scope) -> bool:
    path = PurePath(scope.module.path).with_suffix("")
    root = scope.project.root.folder
    parts = path.relative_to(root).parts if path.is_relative_to(root) else [path.name]
    names = scope.qualname.split(".")
    return (
        any(map(_TEST_FILE.fullmatch, parts))
        or any(map(_TEST_FUNCTION.match, names))
        or _is_in_test_class(scope)
    )


def _is_in_test_class(scope: Scope) -> bool:
    """The name alone is not enough, as `TestTimeAdapter` shows."""
    if isinstance(scope, Class) and scope.name.startswith("Test"):
        return any(_TEST_FUNCTION.match(method.name) for method in scope.methods)
    return scope.parent is not None and _is_in_test_class(scope.parent)


def expects_error(manager: n.Expr) -> bool:
    """As `pytest.raises` and `self.assertRaises` do, where a test shows a failure on purpose."""
    word = last_word(manager.func) if isinstance(manager, n.Call) else None
    return _EXPECTS_ERROR.fullmatch(word or "") is not None


@memoised
def is_memoised(scope: Function | Class) -> bool:
    """Whether a decorator of it is named like `functools.cache`."""
    parts = (node for node in walk(scope.decorators) if isinstance(node, n.Name | n.Attribute))
    return any("cache" in (last_word(part) or "") for part in parts)

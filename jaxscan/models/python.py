"""Python's builtins and standard library."""

import sys

from jaxscan.models.library import Copier, Library, Update, words
from jaxscan.semantic.hierarchy import NAMED_TUPLES

PARTIAL = words("functools.partial")
MEMOISERS = words("functools.cache functools.lru_cache")
DATACLASS = "dataclasses.dataclass"
DICT_MAKERS = words(
    """builtins.dict builtins.set collections.defaultdict collections.OrderedDict
    types.SimpleNamespace"""
)
LIST_MAKERS = words("builtins.list collections.deque")
# Keywords of a `replace` that works in place: pathlib's, and those of pandas.
IN_PLACE_KEYWORDS = words("target inplace to_replace")
ENUMS = words("enum.Enum enum.StrEnum enum.Flag")
# Besides `type`, the functions that make a class: where they take its bases, and its members.
CLASS_MAKERS = {
    "types.new_class": ((1, "bases"), (3, "exec_body")),
    "dataclasses.make_dataclass": ((None, "bases"), (None, "namespace")),
}
METACLASSES = words("builtins.type abc.ABCMeta enum.EnumMeta enum.EnumType")
NUMERIC_BASES = words("enum.IntEnum enum.IntFlag builtins.int builtins.float")
# The methods that put their argument into a container.
INSERTERS = words("append appendleft extend insert add update setdefault")
# The methods that always change the length of a list.
RESIZERS = words("append insert pop remove")
MATH_CONVERTERS = words(
    """acos asin atan atan2 ceil cos cosh degrees erf exp expm1 fabs factorial floor gamma hypot
    isclose isfinite isinf isnan lgamma log log10 log1p log2 pow radians sin sinh sqrt tan tanh""",
    "math.",
)
CLOCKS = (
    words("time time_ns monotonic monotonic_ns perf_counter perf_counter_ns process_time", "time.")
    | words("datetime.now datetime.utcnow datetime.today date.today", "datetime.")
    | words("timeit.default_timer uuid.uuid1 uuid.uuid4 os.urandom")
)
# Host randomness, NumPy's included: generators, their methods, and the global ones.
GENERATORS = words("numpy.random.default_rng numpy.random.RandomState random.Random")
DRAWS = words(
    """bernoulli beta betavariate binomial bytes chisquare choice choices dirichlet exponential
    expovariate gamma gammavariate gauss geometric getrandbits gumbel integers laplace logistic
    lognormal lognormvariate multinomial multivariate_normal normal normalvariate permutation
    poisson rand randbelow randbits randint randn random random_sample randrange sample shuffle
    standard_cauchy standard_exponential standard_gamma standard_normal standard_t triangular
    uniform"""
)
RANDOM_MODULES = words("numpy.random random secrets")
SEEDERS = words("numpy.random.seed random.seed")

LIBRARY = Library(
    partials=PARTIAL,
    updates=dict.fromkeys(words("dataclasses.replace copy.replace"), Update(0, "obj")),
    update_methods={"_replace": ""},
    passes_arguments=words(
        """builtins.staticmethod builtins.classmethod builtins.property abc.abstractmethod
        typing.final typing.override typing.no_type_check functools.wraps
        functools.cached_property"""
    )
    | MEMOISERS,
    keeps_result=words(
        """abc.abstractmethod typing.final typing.override typing.no_type_check typing.deprecated
        warnings.deprecated typing.runtime_checkable typing.dataclass_transform functools.cache
        functools.lru_cache functools.wraps functools.total_ordering dataclasses.dataclass
        enum.unique"""
    ),
    types={
        "number": words("builtins.float builtins.complex numbers.Number numbers.Real"),
        "int": words("builtins.int numbers.Integral"),
        "bool": words("builtins.bool"),
        "str": words("builtins.str builtins.bytes pathlib.Path"),
        "function": words("typing.Callable collections.abc.Callable types.FunctionType"),
        "sequence": words(
            """builtins.list builtins.tuple typing.List typing.Tuple typing.Sequence typing.Iterable
            collections.abc.Sequence collections.abc.Iterable"""
        ),
        "mapping": words("builtins.dict typing.Dict typing.Mapping collections.abc.Mapping"),
        "set": words(
            "builtins.set builtins.frozenset typing.Set typing.FrozenSet collections.abc.Set"
        ),
    },
    dataclass_makers=words(DATACLASS),
    pytree_bases=dict.fromkeys(NAMED_TUPLES, "tuple"),
    empty_bases=NAMED_TUPLES | words("abc.ABC typing.Generic typing.Protocol"),
    field_specifiers={"dataclasses.field": None},
    keyless_packages=frozenset(sys.stdlib_module_names),
    inert_packages=frozenset(sys.stdlib_module_names),
    self_methods=dict.fromkeys(NAMED_TUPLES, words("_replace")),
    self_classmethods=dict.fromkeys(NAMED_TUPLES, words("_make")),
    copiers={
        "copy.copy": Copier("copy", "__copy__"),
        "copy.deepcopy": Copier("copy", "__deepcopy__"),
        "copy.replace": Copier("replace", "__replace__"),
        "dataclasses.replace": Copier("replace", "__new__"),
    },
)

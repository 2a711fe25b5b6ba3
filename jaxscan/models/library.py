"""The tables that describe one library. Every name in them is a public, dotted name."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from jaxscan.semantic.arguments import Slot

# What the instances of a type are, as far as JAX cares.
Kind = Literal[
    "array", "number", "int", "bool", "str", "function", "dtype", "enum", "sequence", "mapping",
    "set", "object",
]  # fmt: skip
# Where a pytree's flatten and unflatten come from.
Style = Literal[
    "methods", "functions", "static", "dataclass", "flax", "chex", "jdc", "equinox", "nnx", "tuple"
]
# The ways to call a field static: the metadata keys `static` and `pytree_node`, and `jdc.Static`.
Marker = Literal["static", "pytree_node", "jdc"]
# "jit" compiles and caches, "stage" traces without a cache, "map" traces the arguments that
# `in_axes` maps, "grad" those in `argnums`, and "flow" is described by a `ControlFlow`. "custom"
# traces nothing itself, and gives a function rules for its derivative.
TraceKind = Literal["jit", "stage", "map", "grad", "flow", "custom"]
Names = frozenset[str]

COUNTER, OPERANDS = "#", "*"


def words(text: str, prefix: str = "") -> Names:
    return frozenset(prefix + word for word in text.split())


class ControlFlow(NamedTuple):
    """A function such as `lax.scan`, which calls the functions that it is given straight away."""

    parameters: tuple[str, ...]  # its own, in order
    # For each parameter that takes a function, the parameters whose values that function receives.
    # `COUNTER` stands for a loop's index, and `OPERANDS` for all arguments past `parameters`.
    bodies: dict[str, tuple[str, ...]]
    carry: str | None = None  # the parameter with the state that a loop hands from pass to pass
    is_loop: bool = True
    gives_pair: bool = False  # its body returns the carry together with an output

    @property
    def slots(self) -> list[Slot]:
        """Its parameters, as the argument binder takes them."""
        return [Slot(name) for name in self.parameters]


@dataclass(frozen=True, eq=False)
class Transformation:
    """A function or decorator that makes another function run on tracers."""

    name: str
    kind: TraceKind
    options: tuple[str, ...] = ()  # those that may follow the function by position, in order
    function_keywords: tuple[str, ...] = ("fun", "f")  # the function comes first, or under these
    static_numbers: str = "static_argnums"  # the option that makes arguments static by position
    static_names: str = "static_argnames"  # and by name
    axes: str = "in_axes"  # the option in which None leaves an argument unmapped
    flow: ControlFlow | None = None
    is_immediate: bool = False  # it calls the function at once, and traces the arguments after it
    # Set for a contract, which says what kind of code users expect to be able to compile.
    expects: str = ""
    # What shows that a function under the contract is meant to run eagerly after all: the ways in
    # which Python may need a tracer's value, or the operations that need it.
    eager_signs: Names = frozenset()
    is_filtered: bool = False  # it traces arrays only, and takes the rest as static
    is_lifted: bool = False  # its function's first argument is a Linen module
    has_axes: bool = False  # `in_axes` chooses what it traces, though it is no "map"
    caches_by_wrapper: bool = False  # wrapping one function twice compiles it twice
    is_parallel: bool = False  # it spreads the work over devices
    # Set where the function must give one number: whether the result has that beside the gradient.
    gives: Literal["", "gradient", "value and gradient"] = ""
    shares_state: bool = False  # what the function changes in an argument reaches the caller

    def __post_init__(self) -> None:
        """Refuses a faulty row, which would lose findings or invent them without a word."""
        if self.kind not in get_args(TraceKind):
            raise ValueError(f"{self.name}: the kind must be one of {get_args(TraceKind)}")
        if self.static_numbers == self.static_names:
            raise ValueError(f"{self.name}: `static_numbers` and `static_names` must differ")
        if (self.kind == "flow") != (self.flow is not None):
            raise ValueError(f'{self.name}: the kind "flow" and `flow=` go together')
        if self.flow:
            received = (name for names in self.flow.bodies.values() for name in names)
            used = {*self.flow.bodies, *received, self.flow.carry}
            if unknown := used - {*self.flow.parameters, COUNTER, OPERANDS, None}:
                raise ValueError(f"{self.name}: {unknown} is not among its parameters")

    @property
    def stages(self) -> bool:
        """Whether operations on constants give tracers too."""
        return self.kind in ("jit", "stage", "flow")

    @property
    def is_map(self) -> bool:
        """Whether it runs the function along an axis, to which it can give a name."""
        return self.kind == "map" or self.is_parallel

    @property
    def is_plain(self) -> bool:
        """Whether it is JAX's own, and so takes arrays only and knows of no module."""
        return self.name.startswith("jax.") and not self.expects

    @property
    def label(self) -> str:
        """What a message calls it."""
        return self.name.removeprefix("flax.").replace("jax.lax.", "lax.")


class Callback(NamedTuple):
    """A parameter of a library's function, for a function that is later run on tracers."""

    position: int | None
    keyword: str
    transform: Transformation
    # Which of that function's arguments are traced. "arrays" leaves flags and settings alone.
    traces: Literal["all", "arrays", "none"] = "all"


class Entry(NamedTuple):
    """A method such as `apply`, which calls the user's function with the rest of its arguments."""

    leading: tuple[str, ...]  # its own first parameters
    options: Names = frozenset()  # and its own keywords
    gives: Literal["output", "variables", "both"] = "output"


class Network(NamedTuple):
    """A base class for neural networks, whose methods are expected to compile."""

    contract: Transformation
    methods: Names  # those that the contract covers, besides the decorated ones
    decorators: Names = frozenset()
    entries: dict[str, Entry] | None = None  # the methods that it gives each subclass
    key_parameter: str = ""  # the name under which its methods take a random key


class Registrar(NamedTuple):
    """A function or decorator that makes a class a pytree."""

    style: Style
    params: tuple[str, ...]  # the class comes first
    makes_dataclass: bool = False


class Copier(NamedTuple):
    """A function that returns a new instance of its first argument's class."""

    form: str  # its name in the census
    hook: str  # the method through which a class can change what it returns


class Update(NamedTuple):
    """The argument of which a function gives an updated copy."""

    position: int
    keyword: str


@dataclass(frozen=True)
class Library:
    # Its public modules, by which its functions are recognised where it is itself the project.
    namespaces: Names = frozenset()
    transformations: tuple[Transformation, ...] = ()
    partials: Names = frozenset()  # they bind arguments, as `functools.partial` does
    tree_maps: Names = frozenset()  # they call `f` on each leaf of `tree`, the second argument
    # Decorators, bare or called, that change neither the arguments nor when the function runs.
    passes_arguments: Names = frozenset()
    keeps_result: Names = frozenset()  # decorators that leave what a function or class gives alone
    # They give their first argument back, as far as its structure and its functions go.
    identities: Names = frozenset()
    updates: dict[str, Update] = field(default_factory=dict)  # they change nothing in place
    # Functions that split a pytree, with the position of the result that holds no arrays.
    static_parts: dict[str, int] = field(default_factory=dict)
    # Methods that give an updated copy of their object, each with the keyword that it needs, if
    # any. They take keywords only, unlike their namesakes such as `str.replace`.
    update_methods: dict[str, str] = field(default_factory=dict)

    networks: dict[str, Network] = field(default_factory=dict)  # by base class
    callbacks: dict[str, tuple[Callback, ...]] = field(default_factory=dict)
    # Functions that make an immutable object of their arguments, with its positional fields.
    records: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Functions that turn the user's function into an object with these methods.
    purifiers: dict[str, dict[str, Entry]] = field(default_factory=dict)
    array_functions: Names = frozenset()  # beyond JAX's own, those that give one JAX array
    tree_functions: Names = frozenset()  # given traced arrays, they give a pytree of such
    layer_namespaces: Names = frozenset()  # calling an instance of a class in one does the same
    array_layers: Names = frozenset()  # parts of the names of those classes that give one array
    noisy_layers: Names = frozenset()  # parts of the names of those classes that draw from a key

    types: dict[Kind, Names] = field(default_factory=dict)  # for annotations and `isinstance`
    jax_arrays: Names = frozenset()  # array types that no NumPy array is an instance of
    numpy_arrays: Names = frozenset()
    array_tests: Names = frozenset()  # functions that tell whether their argument is an array
    # Functions, types and whole modules that deal in mutable references, which look like arrays.
    mutable_references: Names = frozenset()

    key_consumers: Names = frozenset()  # they draw from their first argument, `key`
    keyed_namespaces: Names = frozenset()  # all in them draw from the keyword argument `key`
    key_makers: Names = frozenset()  # they give a key, or an array of keys
    key_types: Names = frozenset()
    key_streams: Names = frozenset()  # classes that hand out a new key each time
    # Methods that draw from a key, whatever their object, with the keywords that take it.
    sampling_methods: dict[str, Names] = field(default_factory=dict)
    distribution_namespaces: Names = frozenset()  # whose classes have those methods
    # Packages that use no key but those above, though they may be handed one.
    keyless_packages: Names = frozenset()

    registrars: dict[str, Registrar] = field(default_factory=dict)
    dataclass_makers: Names = frozenset()  # class decorators that make fields and no pytree
    pytree_bases: dict[str, Style] = field(default_factory=dict)  # each subclass is a pytree
    # Bases that bring no field, constructor or equality that a subclass's analysis must know of.
    empty_bases: Names = frozenset()
    # Functions that declare a field, each with the way in which it makes the field static.
    field_specifiers: dict[str, Marker | None] = field(default_factory=dict)
    unread_packages: Names = frozenset()  # whose source would say no more than these tables do
    inert_packages: Names = frozenset()  # whose decorators and bases register no pytree

    self_methods: dict[str, Names] = field(default_factory=dict)  # by base: those that give Self
    self_classmethods: dict[str, Names] = field(default_factory=dict)
    copiers: dict[str, Copier] = field(default_factory=dict)
    adds_replace: Names = frozenset()  # class decorators that add a `replace` method

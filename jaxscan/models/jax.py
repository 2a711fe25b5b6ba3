"""JAX: its transformations, array functions, random keys and pytree registration."""

import math
from dataclasses import replace
from typing import Any

from jaxscan.models.library import (
    COUNTER,
    OPERANDS,
    ControlFlow,
    Library,
    Registrar,
    Transformation,
    Update,
    words,
)

_LAX, _NUMPY = "jax.lax.", "jax.numpy."
ARRAY_NAMESPACES = words(
    """jax.numpy jax.lax jax.random jax.nn jax.numpy.linalg jax.numpy.fft jax.scipy.special
    jax.scipy.linalg jax.scipy.signal jax.scipy.ndimage jax.image jax.ops"""
)
DISTRIBUTIONS = "jax.scipy.stats."  # each has a namespace of array functions below this
# In the array namespaces, but they give no array, or hand a constant through.
NOT_ARRAYS = words(
    """array_repr array_str broadcast_shapes can_cast dtype einsum_path finfo fromfile fromiter
    frompyfunc get_printoptions iinfo iscomplexobj isdtype isrealobj isscalar issubdtype issubsctype
    iterable load ndim printoptions promote_types result_type save savez set_printoptions shape size
    ufunc vectorize ndarray key_dtype key_impl get_scaled_dot_general_config axis_size composite
    conv_dimension_numbers conv_general_permutations conv_general_shape_tuple conv_shape_tuple
    conv_transpose_shape_tuple padtype_to_pads reduce_window_shape_tuple platform_dependent
    custom_root custom_linear_solve create_token after_all"""
)
# They give, or may give, several arrays.
SEVERAL_ARRAYS = words(
    """array_split atleast_1d atleast_2d atleast_3d average broadcast_arrays diag_indices
    diag_indices_from divmod dsplit frexp gradient histogram histogram2d histogramdd hsplit indices
    intersect1d ix_ mask_indices meshgrid modf nonzero polydiv polyfit split tril_indices
    tril_indices_from triu_indices triu_indices_from unique unique_all unique_counts unique_inverse
    unravel_index unstack vsplit eig eigh lstsq qr slogdet svd lu lu_factor cho_factor schur polar
    top_k approx_max_k approx_min_k sort_key_val"""
)
MASKS = words(
    """equal not_equal greater greater_equal less less_equal isclose isfinite isin isinf isnan
    logical_and logical_not logical_or logical_xor all any allclose array_equal isneginf isposinf
    signbit""",
    "jax.numpy.",
) | {"jax.random.bernoulli"}
# As functions or methods, they give a mask if they are given masks.
REARRANGING = words(
    """array asarray broadcast_to concatenate expand_dims flatten flip hstack ravel repeat reshape
    roll squeeze stack swapaxes take tile transpose tril triu vstack"""
)
BOOLEAN_TYPES = words("builtins.bool jax.numpy.bool jax.numpy.bool_ numpy.bool numpy.bool_")
# Their result surely depends on the argument's gradient.
SMOOTH = words(
    """abs add array asarray concatenate cos dot einsum exp log log1p logsumexp matmul max maximum
    mean min minimum multiply norm power prod relu reshape sigmoid sin softmax softplus sqrt square
    stack std subtract sum tanh transpose var"""
)
CONSTANTS = {f"{_NUMPY}{name}": getattr(math, name) for name in ("e", "inf", "nan", "pi")}
NEW_AXIS = "jax.numpy.newaxis"
ARRAY_ATTRIBUTES = words("T mT real imag")
STATIC_ATTRIBUTES = words("shape ndim size dtype itemsize nbytes sharding device weak_type aval")
ARRAY_METHODS = words(
    """all any argmax argmin argsort astype clip conj cumprod cumsum dot flatten max mean min prod
    ravel repeat reshape round squeeze std sum swapaxes take transpose var"""
)
# Their histories are in the tables of the `api` family.
FORMER_MEMBERS = words(
    """block_host_until_ready broadcast broadcast_in_dim device device_buffer device_buffers split
    tile to_py xla_shape"""
)
HOST_METHODS = words("item tolist tobytes")
UPDATES = words("set add subtract multiply mul divide power min max apply")
# The position and keyword of the arguments that must be concrete.
_SHAPE_FIRST = words("zeros ones empty full", "jax.numpy.")
_SHAPE_SECOND = words("reshape broadcast_to", "jax.numpy.") | words(
    "normal uniform bits exponential gumbel laplace logistic cauchy rademacher randint",
    "jax.random.",
)
_AXIS_SECOND = words(
    "all any argmax argmin concatenate cumsum expand_dims max mean min prod stack std sum var",
    "jax.numpy.",
)
SHAPE_ARGUMENTS: dict[str, tuple[tuple[int, str], ...]] = {
    **dict.fromkeys(_SHAPE_FIRST, ((0, "shape"),)),
    **dict.fromkeys(_SHAPE_SECOND, ((1, "shape"),)),
    **dict.fromkeys(_AXIS_SECOND, ((1, "axis"),)),
    "jax.numpy.arange": ((0, "start"), (1, "stop"), (2, "step")),
    "jax.numpy.eye": ((0, "N"), (1, "M")),
    "jax.numpy.identity": ((0, "n"),),
    "jax.numpy.linspace": ((2, "num"),),
    "jax.numpy.logspace": ((2, "num"),),
    "jax.numpy.pad": ((1, "pad_width"),),
    "jax.numpy.repeat": ((1, "repeats"),),
    **dict.fromkeys(words("split array_split", "jax.numpy."), ((1, "indices_or_sections"),)),
    "jax.numpy.tile": ((1, "reps"),),
    "jax.nn.one_hot": ((1, "num_classes"),),
    "jax.lax.dynamic_slice": ((2, "slice_sizes"),),
    "jax.lax.dynamic_slice_in_dim": ((2, "slice_size"),),
    "jax.lax.slice": ((1, "start_indices"), (2, "limit_indices")),
    "jax.lax.slice_in_dim": ((1, "start_index"), (2, "limit_index")),
    "jax.lax.top_k": ((1, "k"),),
    "jax.random.bernoulli": ((2, "shape"),),
    "jax.random.split": ((1, "num"),),
}
# The size of their result depends on the data, unless this keyword gives it.
DATA_DEPENDENT = {
    **dict.fromkeys(words("argwhere flatnonzero nonzero unique where", "jax.numpy."), "size"),
    "jax.numpy.bincount": "length",
}

# How many of their first arguments must not be a list or a tuple.
REJECTS_SEQUENCES = dict.fromkeys(
    words(
        """abs absolute all amax amin any arccos arcsin arctan argmax argmin argsort average ceil
        clip cos cosh count_nonzero cov cumprod cumsum diag diff exp expand_dims expm1 flip floor
        isfinite isinf isnan linalg.norm log log10 log1p log2 logical_not max mean median min
        nan_to_num nanmax nanmean nanmin nanstd nansum nonzero ones_like percentile prod quantile
        ravel repeat reshape roll round sign sin sinh sort sqrt square squeeze std sum tan tanh
        transpose unique var zeros_like""",
        _NUMPY,
    ),
    1,
) | dict.fromkeys(
    words(
        """add allclose append divide dot equal inner isclose isin kron logical_and logical_or
        matmul maximum minimum multiply outer power searchsorted subtract vdot""",
        _NUMPY,
    ),
    2,
)
# What kind of number their result holds, unless a `dtype` says otherwise.
GIVE_FLOATS = words(
    """cos divide exp eye linspace log log1p log_softmax logsumexp mean norm normal ones sigmoid sin
    softmax softplus sqrt std tanh uniform var zeros"""
)
GIVE_INTEGERS = words("argmax argmin argsort categorical count_nonzero randint")
KEEP_DTYPE = words(
    "abs copy expand_dims flatten max min ones_like ravel reshape squeeze sum transpose zeros_like"
)
# The position of an argument whose shape the result has.
KEEP_SHAPE = dict.fromkeys(
    words("abs clip cos exp flip maximum minimum nan_to_num roll sin sqrt tanh", _NUMPY), 0
) | {"jax.numpy.where": 2}
DTYPE_POSITIONS = {
    **dict.fromkeys(words("array asarray empty ones ones_like zeros zeros_like"), 1),
    **dict.fromkeys(words("full full_like"), 2),
}
ADD_RESULTS = words("retstep return_sign")  # keywords that make the result a tuple
FLOAT_TYPES = words("float float16 bfloat16 float32 float64")
INTEGER_TYPES = words("int int8 int16 int32 int64 uint8 uint16 uint32 uint64")
# They name the axis of a map around them, at this position or as `axis_name`.
COLLECTIVES = dict.fromkeys(
    words("all_gather all_to_all pmax pmean pmin ppermute pshuffle psum psum_scatter", _LAX), 1
) | dict.fromkeys(words("axis_index axis_size", _LAX), 0)
JOINERS = words("append concatenate hstack vstack", _NUMPY)
REDUCTIONS = words("mean sum", _NUMPY)
MESH_MAKERS = words("jax.make_mesh jax.sharding.Mesh")
DONATING = ("donate_argnums", "donate_argnames")
VMAP, KEY, STACK, TOP_K = "jax.vmap", "jax.random.key", "jax.numpy.stack", "jax.lax.top_k"
FORWARD_MODE = words("jax.jacfwd jax.linearize")
NAN_CLEANERS = words("nan_to_num zero_nans")
SPLIT, SELECT, PRODUCT = "jax.random.split", "jax.lax.select", "jax.numpy.prod"
RANDOM = "jax.random."
SELECTORS = frozenset({SELECT, "jax.numpy.where"})
# The methods that give a custom derivative its rules.
RULE_SETTERS = words("defvjp defjvp")
# As functions or methods, their result has a zero gradient wherever it has one.
FLAT = words(
    """all any argmax argmin argsort bernoulli categorical ceil count_nonzero digitize equal floor
    greater greater_equal int32 isclose isfinite isnan less less_equal not_equal one_hot ones_like
    rint round searchsorted sign stop_gradient trunc zeros_like"""
)
# These may be there to move a value away from zero, or cut the gradient off where it is zero.
CLAMPS = words("clip maximum relu select where")
AVOID_ZERO = CLAMPS | words("exp sigmoid softplus")
# Their derivative is infinite at zero.
STEEP_AT_ZERO = words("log log2 log10 sqrt reciprocal linalg.norm", _NUMPY) | words(
    "log sqrt rsqrt", _LAX
)

DTYPES = words(
    "bool_ int8 int16 int32 int64 uint8 uint32 bfloat16 float16 float32 float64 complex64"
)
PARTITION_SPECS = words("jax.sharding.PartitionSpec jax.P jax.experimental.PartitionSpec")
TREE_LEAVES = words("jax.tree.leaves jax.tree_util.tree_leaves jax.tree_leaves")
TREE_FLATTENERS = words("jax.tree.flatten jax.tree_util.tree_flatten")
# The functions and methods, by their last word, whose result is longer or shorter than their input.
RESIZERS = words(
    "append concat concatenate delete expand_dims hstack pad reshape squeeze stack vstack"
)
TREE_UNFLATTENERS = words("jax.tree.unflatten jax.tree_util.tree_unflatten")
# Only code that is written to be compiled has a reason to branch with these.
BRANCHES = words("jax.lax.cond jax.lax.switch jax.lax.select")
CACHE_CLEARERS = words("clear_cache clear_caches _clear_cache")
SEEDERS = words("jax.random.key jax.random.PRNGKey")
KEY_COPIERS = words("tile repeat broadcast_to", "jax.numpy.")
# They give the keys that they are given, in another shape.
KEY_ARRANGERS = words("array asarray expand_dims reshape stack", "jax.numpy.")
# The initializers that draw from their key have one of these in their names.
RANDOM_INITIALIZERS = ("normal", "uniform", "orthogonal", "variance_scaling")
# Inside these context managers, operations on constants give values and no tracers.
EAGER_CONTEXTS = words("ensure_compile_time_eval eval_context disable_jit")
# What a misused tracer raises, and the bases of those errors.
TRACER_ERRORS = words(
    """BaseException Exception TypeError IndexError JAXTypeError ConcretizationTypeError
    TracerArrayConversionError TracerBoolConversionError TracerIntegerConversionError"""
)
# The methods that no Python number or container has.
ONLY_ARRAY_METHODS = words(
    "all any argmax argmin astype max mean min ravel reshape squeeze sum swapaxes"
)
# What a first argument must be for these.
TAKE_LISTS = frozenset(f"jax.numpy.{name}" for name in words("concatenate stack hstack vstack"))
TAKE_NUMBERS = frozenset(
    f"jax.numpy.{name}" for name in SMOOTH - words("array asarray concatenate stack")
)
SHAPE_ATTRIBUTES = ("shape", "ndim")
SHAPERS = words("reshape broadcast_to expand_dims zeros ones eye full")
# The position from which their arguments are sizes.
SIZE_POSITIONS = {
    **dict.fromkeys(words("zeros ones empty eye arange"), 0),
    **dict.fromkeys(words("reshape broadcast_to rot90 tile"), 1),
}
SIZE_KEYWORDS = ("axis", "shape", "length")
# By their last word: those that change a value anew each time, and those that only convert it.
CUMULATIVE = words(
    "log log2 log10 log1p exp expm1 sqrt square tanh sigmoid softplus softmax cumsum cumprod "
    "deg2rad rad2deg radians degrees cholesky inv transpose negative reciprocal flip expand_dims "
    "pad sin cos logit multiply divide add subtract"
)
CONVERTING = words(
    "asarray array astype float int complex float32 float64 int32 device_put atleast_1d "
    "atleast_2d broadcast_to"
)
# The methods that compute an array from an array.
REDUCING_METHODS = words("sum mean std var max min prod dot argmax argmin any all")
COMPUTING_METHODS = REDUCING_METHODS | words(
    "astype reshape ravel flatten squeeze transpose swapaxes cumsum clip conj round"
)
INDEX_MAKERS = frozenset(
    {"jax.ops.index", "jax.numpy.index_exp", "jax.numpy.s_", "numpy.index_exp", "numpy.s_"}
)
ARRAY_MAKERS = frozenset(
    f"jax.numpy.{name}"
    for stem in ("zeros", "ones", "full", "empty")
    for name in (stem, f"{stem}_like", "array", "asarray", "arange", "eye")
)
NUMERIC_MODULES = ("jax.numpy", "jax.lax", "jax.nn", "jax.random", "jax.scipy", "jax._src.numpy")
INITIALIZERS = "jax.nn.initializers"
# Each call gives an object that equals only itself.
WRAPPERS = words(
    "jax.jit jax.vmap jax.pmap jax.grad jax.value_and_grad jax.jacfwd jax.jacrev jax.checkpoint "
    f"jax.tree_util.Partial jax.numpy.vectorize operator.itemgetter {INITIALIZERS}"
)

REGISTER_CLASS = "jax.tree_util.register_pytree_node_class"
REGISTER_KEYED_CLASS = "jax.tree_util.register_pytree_with_keys_class"
REGISTER_STATIC = "jax.tree_util.register_static"
# A class with one of these is meant to pass for an array or a pytree.
ARRAY_OR_TREE_METHODS = words("__jax_array__ __array__ aval tree_flatten tree_flatten_with_keys")
PATH_KEYS = words("GetAttrKey DictKey SequenceKey", "jax.tree_util.")
PATH_TREE_MAPS = words("jax.tree.map_with_path jax.tree_util.tree_map_with_path")
# JAX looks inside these, but not inside their subclasses.
CONTAINERS = words(
    """builtins.dict builtins.list builtins.tuple collections.OrderedDict collections.defaultdict
    typing.Dict typing.List"""
)

CONTROL_FLOW = {
    "scan": ControlFlow(("f", "init", "xs"), {"f": ("init", "xs")}, "init", gives_pair=True),
    "map": ControlFlow(("f", "xs"), {"f": ("xs",)}),
    "fori_loop": ControlFlow(
        ("lower", "upper", "body_fun", "init_val"), {"body_fun": (COUNTER, "init_val")}, "init_val"
    ),
    "while_loop": ControlFlow(
        ("cond_fun", "body_fun", "init_val"),
        {"cond_fun": ("init_val",), "body_fun": ("init_val",)},
        "init_val",
    ),
    "cond": ControlFlow(
        ("pred", "true_fun", "false_fun"),
        {"true_fun": (OPERANDS,), "false_fun": (OPERANDS,)},
        is_loop=False,
    ),
    "switch": ControlFlow(("index", "branches"), {"branches": (OPERANDS,)}, is_loop=False),
}
_FETCHING = words("cast count host index mask size text while") | {"a slice"}
DERIVATIVE_RULE = Transformation(
    "jax.custom_vjp",
    "stage",
    static_numbers="nondiff_argnums",
    static_names="nondiff_argnames",
    expects="a function with a custom derivative",
    eager_signs=_FETCHING,
)
PYTREE_METHOD = Transformation(
    "jax.tree_util", "map", expects="a method of a pytree", eager_signs=_FETCHING
)
STATIC_EQUALITY = Transformation("jax.tree_util", "stage", expects="the equality of static data")
BRANCHING = Transformation(
    "jax.lax.cond", "stage", expects="code that branches with `jax.lax`", eager_signs=_FETCHING
)
OVERRIDE = Transformation(
    "jax.jit",
    "stage",
    expects="an override of a method that traced code calls",
    eager_signs=words("host text while"),
)
SIZING = Transformation("jax.numpy", "stage", expects="code that computes with arrays")
_JACOBIANS = ("jacfwd", "jacrev", "jacobian", "hessian")
_GRADIENT_OPTIONS = ("argnums", "has_aux")


def gradients(prefix: str, **options: Any) -> tuple[Transformation, ...]:
    """The rows for `grad` and `value_and_grad`, of which several libraries have their own."""
    plain = Transformation(f"{prefix}grad", "grad", _GRADIENT_OPTIONS, gives="gradient", **options)
    return plain, replace(plain, name=f"{prefix}value_and_grad", gives="value and gradient")


LIBRARY = Library(
    namespaces=ARRAY_NAMESPACES | words("jax jax.tree jax.tree_util"),
    transformations=(
        *(
            Transformation(f"jax.lax.{name}", "flow", flow=flow)
            for name, flow in CONTROL_FLOW.items()
        ),
        *gradients("jax."),
        *(Transformation(f"jax.{name}", "grad", _GRADIENT_OPTIONS) for name in _JACOBIANS),
        Transformation("jax.jit", "jit"),
        Transformation("jax.experimental.pjit.pjit", "jit"),
        Transformation(
            "jax.pmap",
            "jit",
            ("axis_name",),
            static_numbers="static_broadcasted_argnums",
            is_parallel=True,
        ),
        Transformation("jax.checkpoint", "stage"),
        Transformation("jax.remat", "stage"),
        Transformation("jax.ad_checkpoint.checkpoint", "stage"),
        Transformation("jax.vmap", "map", ("in_axes", "out_axes", "axis_name")),
        Transformation("jax.shard_map", "map", axes="in_specs"),
        Transformation(
            "jax.experimental.shard_map.shard_map",
            "map",
            ("mesh", "in_specs", "out_specs"),
            axes="in_specs",
        ),
        Transformation(
            "jax.numpy.vectorize", "map", function_keywords=("pyfunc",), static_numbers="excluded"
        ),
        Transformation("jax.eval_shape", "stage", is_immediate=True),
        Transformation("jax.vjp", "grad", is_immediate=True),
        Transformation("jax.linearize", "grad", is_immediate=True),
        *(
            Transformation(
                f"jax.custom_{mode}",
                "custom",
                ("nondiff_argnums",),
                static_numbers="nondiff_argnums",
                static_names="nondiff_argnames",
            )
            for mode in ("jvp", "vjp")
        ),
    ),
    partials=words("jax.tree_util.Partial"),
    tree_maps=words("jax.tree.map jax.tree_util.tree_map jax.tree_map"),
    passes_arguments=words("jax.named_call jax.named_scope jax.profiler.annotate_function"),
    identities=words("jax.named_call jax.device_put jax.block_until_ready jax.lax.stop_gradient"),
    static_parts=dict.fromkeys(TREE_FLATTENERS | {"jax.flatten_util.ravel_pytree"}, 1),
    updates=dict.fromkeys(
        words("dynamic_update_slice dynamic_update_slice_in_dim dynamic_update_index_in_dim", _LAX),
        Update(0, "operand"),
    ),
    keeps_result=words("jax.named_call jax.named_scope jax.tree_util.register_dataclass")
    | {REGISTER_CLASS, REGISTER_KEYED_CLASS, REGISTER_STATIC},
    types={
        "array": words("jax.Array jax.numpy.ndarray jax.numpy.DeviceArray jax.core.Tracer"),
        "number": words("jax.typing.ArrayLike"),
        "dtype": words("jax.numpy.dtype jax.typing.DTypeLike"),
    },
    jax_arrays=words("jax.Array jax.numpy.ndarray"),
    mutable_references=words(
        """jax.new_ref jax.array_ref jax.empty_ref jax.Ref jax.ArrayRef jax.ref
        jax.experimental.mutable_array jax.experimental.MutableArray jax.experimental.pallas
        jax._src.pallas jax._src.state jax._src.core.mutable_array jax._src.core.new_ref"""
    ),
    key_consumers=words(
        """ball bernoulli beta binomial bits categorical cauchy chisquare choice dirichlet
    double_sided_maxwell exponential f gamma generalized_normal geometric gumbel laplace loggamma
    logistic lognormal maxwell multinomial multivariate_normal normal orthogonal pareto permutation
    poisson rademacher randint rayleigh shuffle split t triangular truncated_normal uniform wald
    weibull_min""",
        "jax.random.",
    ),
    key_makers=SEEDERS | words("split fold_in clone wrap_key_data", "jax.random."),
    key_types=words("jax.random.PRNGKey jax.random.KeyArray jax.random.PRNGKeyArray"),
    array_tests=words("jax.core.valid_jaxtype jax.extend.core.valid_jaxtype"),
    unread_packages=words("jax jaxlib"),
    keyless_packages=words("jax"),
    registrars={
        "jax.tree_util.register_pytree_node": Registrar(
            "functions", ("nodetype", "flatten_func", "unflatten_func", "flatten_with_keys_func")
        ),
        "jax.tree_util.register_pytree_with_keys": Registrar(
            "functions", ("nodetype", "flatten_with_keys", "unflatten_func", "flatten_func")
        ),
        REGISTER_CLASS: Registrar("methods", ("cls",)),
        REGISTER_KEYED_CLASS: Registrar("methods", ("cls",)),
        REGISTER_STATIC: Registrar("static", ("cls",)),
        "jax.tree_util.register_dataclass": Registrar(
            "dataclass", ("nodetype", "data_fields", "meta_fields", "drop_fields")
        ),
    },
    field_specifiers={"jax.tree.static": "static"},
)

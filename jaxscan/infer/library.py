"""What the functions of JAX, NumPy and the standard library do with tracers."""


def words(text: str, prefix: str = "") -> frozenset[str]:
    return frozenset(prefix + word for word in text.split())


ARRAY_NAMESPACES = words(
    """jax.numpy jax.lax jax.random jax.nn jax.numpy.linalg jax.numpy.fft jax.scipy.special
    jax.scipy.linalg"""
)
ARRAY_TYPES = words("jax.Array jax.numpy.ndarray jaxtyping.Array chex.ArrayDevice")
SCALAR_TYPES = words("bool int float complex", "builtins.") | words(
    "jax.typing.ArrayLike jaxtyping.ArrayLike jaxtyping.Scalar chex.Array chex.Numeric chex.Scalar"
)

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
    logical_and logical_not logical_or logical_xor""",
    "jax.numpy.",
)
# Their result surely depends on the argument's gradient.
SMOOTH = words(
    """abs add array asarray concatenate cos dot einsum exp log log1p logsumexp matmul max maximum
    mean min minimum multiply norm power prod relu reshape sigmoid sin softmax softplus sqrt square
    stack std subtract sum tanh transpose var"""
)
ARRAY_ATTRIBUTES = words("T mT real imag")
ARRAY_METHODS = words(
    """all any argmax argmin argsort astype clip conj cumprod cumsum dot flatten max mean min prod
    ravel reshape round squeeze std sum swapaxes transpose var"""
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
    "jax.numpy.split": ((1, "indices_or_sections"),),
    "jax.numpy.tile": ((1, "reps"),),
    "jax.nn.one_hot": ((1, "num_classes"),),
    "jax.lax.dynamic_slice": ((2, "slice_sizes"),),
    "jax.lax.top_k": ((1, "k"),),
    "jax.random.bernoulli": ((2, "shape"),),
    "jax.random.split": ((1, "num"),),
}
# The size of their result depends on the data, unless this keyword gives it.
DATA_DEPENDENT = {
    **dict.fromkeys(words("argwhere flatnonzero nonzero unique where", "jax.numpy."), "size"),
    "jax.numpy.bincount": "length",
}

# These convert their arguments. Others, such as `numpy.sum`, call the tracer's own method.
NUMPY_CONVERTERS = words(
    """abs absolute add allclose angle append arange arccos arccosh arcsin arcsinh arctan arctan2
    arctanh argwhere array asanyarray asarray ascontiguousarray atleast_1d atleast_2d average
    bincount broadcast_to cbrt ceil clip column_stack concatenate conj convolve copy corrcoef
    correlate cos cosh count_nonzero cov cross deg2rad degrees diag diff digitize divide dot einsum
    equal exp exp2 expand_dims expm1 fabs flatnonzero float32 float64 floor floor_divide full
    full_like gradient greater histogram hstack hypot inner int32 int64 interp isclose isfinite isin
    isinf isnan kron less linspace log log10 log1p log2 logaddexp logical_and logical_not logical_or
    matmul maximum median meshgrid minimum mod multiply nan_to_num nanmax nanmean nanmin nansum
    negative ones_like outer pad percentile polyval power quantile rad2deg radians ravel reciprocal
    rint roll sign sin sinc sinh sort sqrt square stack subtract tan tanh tensordot trace tril triu
    trunc unique vdot vstack where zeros_like linalg.cholesky linalg.det linalg.eig linalg.eigh
    linalg.inv linalg.norm linalg.pinv linalg.qr linalg.solve linalg.svd fft.fft fft.ifft
    fft.rfft""",
    "numpy.",
)
NUMPY_SIZED = words("zeros ones empty eye", "numpy.")
NUMPY_MAKERS = NUMPY_SIZED | words(
    "arange array asarray concatenate cumsum full linspace loadtxt logspace stack", "numpy."
)
SCIPY_MODULES = words("scipy.special scipy.linalg")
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

KEY_CONSUMERS = words(
    """ball bernoulli beta binomial bits categorical cauchy chisquare choice dirichlet
    double_sided_maxwell exponential f gamma generalized_normal geometric gumbel laplace loggamma
    logistic lognormal maxwell multinomial multivariate_normal normal orthogonal pareto permutation
    poisson rademacher randint rayleigh shuffle split t triangular truncated_normal uniform wald
    weibull_min""",
    "jax.random.",
)

# Decorators, bare or called, that change neither the arguments nor when the function runs.
TRANSPARENT = words(
    """builtins.staticmethod builtins.classmethod builtins.property abc.abstractmethod typing.final
    typing.override typing.no_type_check functools.wraps jax.named_call jax.named_scope
    jax.profiler.annotate_function jaxtyping.jaxtyped beartype.beartype typeguard.typechecked
    flax.linen.compact flax.linen.nowrap chex.assert_max_traces equinox.debug.assert_max_traces"""
)
MUTATORS = words("append appendleft extend insert add update setdefault")

"""NumPy and SciPy: which of their functions need the value of a tracer, and which give arrays."""

from jaxscan.models.library import Library, words

# These convert their arguments. Others, such as `numpy.sum`, call the tracer's own method.
CONVERTERS = words(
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
SIZED = words("zeros ones empty eye", "numpy.")
MAKERS = SIZED | words(
    "arange array asarray concatenate cumsum full linspace loadtxt logspace stack", "numpy."
)
SCIPY_MODULES = words("scipy.special scipy.linalg")
# These describe their argument and do not give an array.
DESCRIBERS = words(
    "shape ndim size dtype result_type promote_types issubdtype finfo iinfo isscalar iscomplexobj "
    "broadcast_shapes can_cast conv_dimension_numbers padtype_to_pads axis_size key_impl "
    "einsum_path array_repr array_str"
)
# NumPy's other functions may give a scalar.
NEVER_SCALAR = words(
    "array asarray zeros ones full empty eye identity arange linspace logspace geomspace stack "
    "concatenate hstack vstack zeros_like ones_like atleast_1d atleast_2d cumsum cumprod argsort "
    "sort tile repeat diag tril triu tril_indices triu_indices meshgrid nonzero flatnonzero "
    "unique outer pad diff permutation hanning hamming fftfreq"
)
ELEMENTWISE = words(
    "sin cos tan tanh exp log log1p sqrt square abs floor ceil round clip where maximum minimum "
    "power sign reshape transpose roll flip"
)
CONSTANTS = words("pi e inf nan newaxis euler_gamma")

LIBRARY = Library(
    types={
        "array": words("numpy.ndarray numpy.typing.NDArray"),
        "number": words("numpy.generic"),
        "dtype": words("numpy.dtype numpy.typing.DTypeLike"),
    },
    numpy_arrays=words("numpy.ndarray numpy.typing.NDArray"),
    keyless_packages=words("numpy"),
    inert_packages=words("numpy"),
)

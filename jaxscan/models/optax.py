"""Optax."""

from jaxscan.models.library import Callback, Library, Transformation, Update, words

CHAIN = "optax.chain"
_UPDATE = Transformation(
    "optax.GradientTransformation", "stage", expects="the update of an Optax transformation"
)
_SCHEDULE = Transformation("optax.Schedule", "stage", expects="an Optax schedule")
_PAIRS = words("optax.GradientTransformation optax.GradientTransformationExtraArgs")
OPTIMISERS = words(
    """adabelief adadelta adafactor adagrad adam adamax adamaxw adamw amsgrad lamb lars lion nadam
    nadamw novograd radam rmsprop sgd yogi scale_by_learning_rate""",
    "optax.",
)
APPLY = "optax.apply_updates"
APPLY_UPDATES = frozenset({APPLY, "equinox.apply_updates"})
SGD = "optax.sgd"  # it has a state only with momentum or a schedule
NEED_PARAMS = words(
    """adadelta adafactor adamaxw adamw adan adaptive_grad_clip add_decayed_weights fromage lamb
    lars lion nadamw novograd scale_by_trust_ratio""",
    "optax.",
)
STATELESS = words(
    """adaptive_grad_clip add_decayed_weights centralize clip clip_by_block_rms clip_by_global_norm
    fromage identity scale scale_by_trust_ratio set_to_zero""",
    "optax.",
)
STATEFUL = words(
    """adabelief adadelta adafactor adagrad adam adamax adamaxw adamw adan amsgrad lamb lars lion
    nadam nadamw novograd radam rmsprop scale_by_adam scale_by_rms scale_by_schedule trace yogi""",
    "optax.",
)
SCHEDULES = words(
    """cosine_decay_schedule exponential_decay join_schedules linear_schedule
    piecewise_constant_schedule polynomial_schedule warmup_cosine_decay_schedule""",
    "optax.",
)
# They hand `params` on to the optimiser that they are given, or to each in a dict.
WRAPPERS = words("optax.MultiSteps optax.apply_if_finite optax.masked")
PARTITIONS = words("optax.multi_transform optax.partition")
INJECT_HYPERPARAMS = "optax.inject_hyperparams"

LIBRARY = Library(
    namespaces=words("optax"),
    callbacks={
        **dict.fromkeys(_PAIRS, (Callback(1, "update", _UPDATE),)),
        **dict.fromkeys(OPTIMISERS, (Callback(0, "learning_rate", _SCHEDULE),)),
        "optax.scale_by_schedule": (Callback(0, "step_size_fn", _SCHEDULE),),
    },
    updates={
        "optax.apply_updates": Update(0, "params"),
        "optax.incremental_update": Update(1, "old_tensors"),
        "optax.periodic_update": Update(1, "old_tensors"),
    },
    records=dict.fromkeys(_PAIRS, ("init", "update")),
    array_functions=words(
        """cosine_distance cosine_similarity global_norm huber_loss l2_loss safe_increment
        safe_int32_increment safe_norm sigmoid_binary_cross_entropy softmax_cross_entropy
        softmax_cross_entropy_with_integer_labels squared_error""",
        "optax.",
    ),
    tree_functions=words("apply_updates incremental_update periodic_update", "optax."),
    keyless_packages=words("optax"),
)

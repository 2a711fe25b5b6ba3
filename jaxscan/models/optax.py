"""Optax."""

from jaxscan.models.library import Callback, Library, Transformation, words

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

LIBRARY = Library(
    namespaces=words("optax"),
    callbacks={
        **dict.fromkeys(_PAIRS, (Callback(1, "update", _UPDATE),)),
        **dict.fromkeys(OPTIMISERS, (Callback(0, "learning_rate", _SCHEDULE),)),
        "optax.scale_by_schedule": (Callback(0, "step_size_fn", _SCHEDULE),),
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

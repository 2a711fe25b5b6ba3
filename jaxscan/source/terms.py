"""The terms of the identifier index. A plain word is a term; these say how code uses one."""

COMPUTED_NAME = "<sets an attribute under a computed name, and not on self>"
COMPREHENSION_OR_WALRUS = "<binds in an expression>"
DERIVES = "<a class has a base>"
IMPORT = "<import>"
INNER_DEF = "<def>"
LAMBDA = "<lambda>"
LIST_INDEX = "<may index with a list>"
MAKES_CLASS = "<a call has three arguments, and may be that of a metaclass>"
MUTATED_ITEM = "<drops the result of a method of an item>"
NO_PARAMETERS = "<takes no parameters>"
NONLOCAL = "<nonlocal or global>"
RESULT = "<returns a value>"
STORE = "<stores in an attribute, or inside one>"
TYPED_RECEIVER = "<annotates the first parameter>"
YIELD = "<yield>"
# These are about the whole file, and may be in a comment or a docstring.
CODE_IN_PROSE = "<may have a doctest, or a magic in a comment>"
INSTALLS = "<may install a pinned JAX or library>"
SCRIPT_BLOCK = "<may have script metadata>"

# The methods that change a list, dict, set, deque or NumPy array in place.
MUTATORS = frozenset({
    "add", "append", "appendleft", "clear", "discard", "extend", "fill", "insert", "pop", "popitem",
    "popleft", "remove", "reverse", "setdefault", "sort", "update",
})  # fmt: skip


def binds(name: str) -> str:
    """A module or a class body binds the name. A star import binds `*`."""
    return f"bind:{name}"


def calls(word: str) -> str:
    return f"call:{word}"


def calls_by_keyword(word: str) -> str:
    """A call has keyword arguments, and no others."""
    return f"by-keyword:{word}"


def calls_with(word: str, count: int) -> str:
    """A call has this many positional arguments."""
    return f"call:{word}/{count}"


def changes(word: str) -> str:
    """A container whose spelling ends in the word may be changed in place."""
    return f"change:{word}"


def derives_from(word: str) -> str:
    """A class has a base whose spelling ends in the word."""
    return f"base:{word}"


def discards(word: str) -> str:
    """A statement drops the result of a chain of calls that has this attribute on its way."""
    return f"drop:{word}"


def gives_sequence(word: str) -> str:
    """One of the first two arguments of a call may be a list or a tuple."""
    return f"sequence:{word}"


def names_with(part: str) -> str:
    """A variable or a parameter has this part between the underscores of its name."""
    return f"part:{part}"


def passes(keyword: str) -> str:
    return f"keyword:{keyword}"


def patches(attribute: str) -> str:
    """It is set on something other than `self`."""
    return f"patch:{attribute}"


def quotes(word: str) -> str:
    """A string is this word and nothing else."""
    return f"quote:{word}"


def renames(word: str) -> str:
    """An import or an assignment gives it another name."""
    return f"alias:{word}"


def sets(attribute: str) -> str:
    return f"set:{attribute}"

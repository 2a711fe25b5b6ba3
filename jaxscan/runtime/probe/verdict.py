"""Builds one class, examines the instances, and keeps only what no bad guess explains."""

import contextlib
import hashlib
import inspect
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax

from . import examine, objects, trees, unfinished
from .checks import dense, registration, round_trip
from .guess import local_classes
from .guess.builder import Builder
from .guess.recipe import Recipe, Scope
from .guess.search import Clock, NotBuilt
from .guess.thorough import ThoroughBuilder
from .subject import Check, Problem, Subject, run

Reply = dict[str, Any]

# The fullest and the plainest instance get every check; `fromdense` is the same for both.
_FULL_CHECKS = (examine.ALL, tuple(c for c in examine.ALL if c is not dense.gives_input_back))
_MAX_RECIPES = 30
_MAX_NEEDS = 12
_MAX_NEIGHBOURS = 12
_MAX_SECOND_GUESSES = 150


class Terms(NamedTuple):
    """From `certainty` on, these are the fields of the driver's `Target`."""

    clock: Clock
    has_stand_ins: bool
    """Arguments may be of the wrong kind, so a failed check proves nothing."""
    certainty: str
    is_traced: bool
    registrar: str | None
    deferred_call: str | None


def judge_local(excerpt: dict[str, Any], builder: ThoroughBuilder, terms: Terms) -> Reply:
    try:
        cls, is_guessed = local_classes.define(builder, **excerpt)
    except NotBuilt as failure:
        reason = f"it is defined inside a function, and defining it apart failed: {failure}"
        return _not_built(reason, builder)
    return judge(cls, builder, terms._replace(has_stand_ins=terms.has_stand_ins or is_guessed))


def judge(cls: type, builder: Builder, terms: Terms) -> Reply:
    _, _, certainty, is_traced, registrar, deferred_call = terms
    if objects.is_abstract(cls) or _is_framework_base(cls):
        return {"status": "skipped"}
    is_suspect = is_traced or (certainty == "unknown" and registration.looks_registered(cls))
    if not (_is_registered(cls) or certainty == "registered" or is_suspect):
        return {"status": "skipped"}
    if registrar not in (None, cls.__module__):
        builder.scope.setup.append(f"__import__({registrar!r})  # registers the class")
    if registrar and deferred_call and not trees.is_registered(cls):
        trial = run(registration.with_imports(deferred_call, registrar))
        if trial.error is None:
            builder.scope.setup.append(trial.code)
        elif isinstance(trial.error, AttributeError | TypeError | ValueError):
            message, remedy = f"cannot be registered: {trial.reason}", "Correct the registration."
            return unregistered(Problem("not-a-pytree", message, trial.code, remedy=remedy))
    try:
        recipes = builder.recipes(cls)[:_MAX_RECIPES]
    except NotBuilt as failure:
        return _not_built(str(failure), builder)
    first = builder.scope.evaluate(recipes[0].source)
    if certainty == "registered" and trees.is_leaf(first):
        reason = "importing its module does not register it"
        return {"status": "inconclusive", "reason": reason, "advice": "assert"}
    if unfinished.is_left_to_subclasses(first):
        return {"status": "skipped"}
    if inspect.getattr_static(cls, "__init__") is object.__init__:  # calling it gives a blank
        made = ((recipe, builder.scope.evaluate(recipe.source)) for recipe in recipes)
        recipes = [recipe for recipe, obj in made if not unfinished.awaits_setup(obj)] or recipes
    return _Judge(builder, terms).judge(cls, recipes)


def _not_built(reason: str, builder: Builder) -> Reply:
    """With what the driver should seek evidence about."""
    classes = [
        objects.dotted_name(wanted) for wanted in builder.asked_for if isinstance(wanted, type)
    ]
    parameters = [wanted for wanted in builder.asked_for if isinstance(wanted, str)]
    needs = {"classes": classes[:_MAX_NEEDS], "parameters": parameters[-_MAX_NEEDS:]}
    return {"status": "not-built", "reason": reason, "advice": "factory", **needs}


def unregistered(problem: Problem) -> Reply:
    """The verdict on a class whose registration went wrong, which needs no instance."""
    return {"status": "failed", "problems": [problem.plain(Scope().program(problem.code))]}


def _is_framework_base(cls: type) -> bool:
    """It sets up its subclasses, and has no constructor for itself."""
    has_constructor = any("__init__" in vars(base) for base in cls.__mro__[:-1])
    return "__init_subclass__" in vars(cls) and not has_constructor


def _is_registered(cls: type) -> bool:
    if not trees.is_registered(cls) and inspect.isfunction(cls.__new__):
        with contextlib.suppress(*objects.USER_ERRORS):
            cls.__new__(cls)  # Some bases register a subclass when it is first instantiated.
    return trees.is_registered(cls)


def _has_guess_in_aux(subject: Subject) -> bool:
    """The parameter probably wants a tuple, and comparing the arrays is what fails."""
    guessed = {id(item.value) for item in trees.reachable(subject.guesses)}
    guessed -= set(map(id, jax.tree.leaves(subject.obj)))
    return any(id(item.value) in guessed for item in trees.static_arrays(subject.obj))


class _Doubt(NamedTuple):
    reason: str
    advice: str = "assert"  # the remedy that the report gives


class _Judge:
    def __init__(self, builder: Builder, terms: Terms) -> None:
        self.builder = builder
        self.scope = builder.scope
        self.terms = terms
        self.problems: dict[tuple[str, type | None], Reply] = {}
        self.doubts: list[_Doubt] = []

    def judge(self, cls: type, recipes: list[Recipe]) -> Reply:
        for position, recipe in enumerate(recipes):
            if position and self.terms.clock.is_up:
                self.doubts.append(
                    _Doubt("time ran out before each instance was checked", "timeout")
                )
                break
            if position < len(_FULL_CHECKS):
                self._examine(recipe, _FULL_CHECKS[position], may_reguess=True)
            elif not any(problem["severity"] == "error" for problem in self.problems.values()):
                self._examine(recipe, examine.QUICK, may_reguess=False)
        problems = list(self.problems.values())
        order = None if self.terms.has_stand_ins else self._order(recipes[0])
        reply: Reply = {"status": "passed", "problems": problems, "order": order}
        reply["bases"] = [objects.dotted_name(base) for base in cls.__mro__[1:]]
        reply["has_stand_ins"] = self.terms.has_stand_ins
        held = [problem["culprit"] for problem in problems if problem["culprit"]]
        if len(held) < len(problems):
            return {**reply, "status": "failed"}
        if held:
            reason = f"it holds a `{held[0]}`, which {problems[0]['message']}"
            return {**reply, "status": "inconclusive", "reason": reason, "advice": "held"}
        if self.doubts:
            return {**reply, "status": "inconclusive", **self.doubts[0]._asdict()}
        if self.terms.has_stand_ins:
            return {**reply, "reason": "it was built with stand-ins for some arguments"}
        return reply

    def _examine(self, recipe: Recipe, checks: tuple[Check, ...], may_reguess: bool) -> None:
        subject = self._subject(recipe)
        if subject is None:
            self.doubts.append(_Doubt(f"`{recipe.callee}` accepted the same arguments only once"))
            return
        result = examine.examine(subject, checks)
        for check, problem in result.problems:
            if (problem.rule, problem.culprit) in self.problems:
                continue
            if problem.rule == "transform-fails" and _has_guess_in_aux(subject):
                reason = f"with an array guessed for a static parameter, it {problem.message}"
                self.doubts.append(_Doubt(reason, "factory"))
                continue
            if self.terms.has_stand_ins:
                reason = f"with stand-ins for some arguments, it {problem.message}"
                self.doubts.append(_Doubt(reason, "factory"))
                continue
            better = self._better_guess(recipe, check)
            if better is None and not self._error_follows_guess(recipe, check, problem):
                self._record(recipe, problem)
            elif better and may_reguess:
                self._examine(better, checks, may_reguess=False)
                return
            elif len(checks) > len(examine.QUICK):
                self.doubts.append(
                    _Doubt(
                        f"with arguments that may be wrong guesses, it {problem.message}", "factory"
                    )
                )
        self.doubts += map(_Doubt, result.doubts)

    def _better_guess(self, recipe: Recipe, check: Check) -> Recipe | None:
        others = self.builder.second_guesses(recipe)
        if check is round_trip.completes:
            others = itertools.chain(self.builder.other_shapes(recipe), others)
        for other in itertools.islice(others, _MAX_SECOND_GUESSES):
            subject = self._subject(other)
            if subject and examine.passes(subject, check):
                return other
        return None

    def _error_follows_guess(self, recipe: Recipe, check: Check, problem: Problem) -> bool:
        """Whether a step raises something else for other guesses, and so complains of those."""
        # JAX's complaint about the form of flatten's result quotes the values, whatever they are.
        if check is not round_trip.completes or problem.is_refusal_of_result:
            return False
        subjects = filter(None, map(self._subject, self.builder.second_guesses(recipe)))
        others = filter(None, map(check, subjects))
        return any(other.code == problem.code and other.topic != problem.topic for other in others)

    def _record(self, recipe: Recipe, problem: Problem) -> None:
        code = problem.outer_code or problem.code
        targets = ("obj", "twin") if "twin" in code else ("obj",)
        body = f"{recipe.script(*targets)}\n{code}"
        trial = run(self.scope.program(body))
        if trial.error is None or "obj" not in trial.names:
            self.doubts.append(_Doubt(f"it {problem.message}, but not when that was tried again"))
            return
        self.problems[problem.rule, problem.culprit] = problem.plain(self.scope.standalone(body))

    def _subject(self, recipe: Recipe) -> Subject | None:
        made = run(
            f"{recipe.script('obj', 'twin')}\nfresh = {recipe.source}", **self.scope.namespace()
        )
        if made.error:
            return None
        guesses = [
            made.names.get(f"the_{argument.name}", argument.value.source.strip("'"))
            for argument in recipe.arguments
            if argument.blind or argument.value.form == "Callable"
        ]
        return Subject(
            made.names["obj"],
            made.names["twin"],
            made.names["fresh"],
            neighbours=lambda: self._neighbours(recipe),
            guesses=guesses,
            remake=lambda: self.scope.evaluate(recipe.source),
            has_overrides=any(argument.overrides_none for argument in recipe.arguments),
            is_traced=self.terms.is_traced,
        )

    def _neighbours(self, recipe: Recipe) -> Iterator[tuple[str, Any]]:
        for source in itertools.islice(recipe.neighbours(), _MAX_NEIGHBOURS):
            made = run(f"other = {source}", **self.scope.namespace())
            if made.error is None:
                yield source, made.names["other"]

    def _order(self, recipe: Recipe) -> Reply | None:
        """What another process needs to compare the order of the leaves with this one's."""
        body = f"{recipe.script('obj')}\nleaves = jax.tree.leaves(obj)"
        order = leaf_order(self.scope.program(body))
        if len({digest for digest, _ in order}) < 2:
            return None
        owner = trees.flatten_owner(self.scope.evaluate(recipe.source))
        program = self.scope.standalone(body)
        return {"program": program, "leaves": order, "owner": objects.dotted_name(owner)}


def leaf_order(program: str) -> list[tuple[str, str]]:
    """A digest and a name for each child of the `obj` that `program` makes."""
    try:
        obj = run(program).names["obj"]
        children = trees.split(obj)[0]
        return [(_digest(c), trees.attribute_holding(obj, c) or objects.show(c)) for c in children]
    except objects.USER_ERRORS:
        return []


def _digest(child: Any) -> str:
    # Sorted, so that the order inside a child is that child's affair.
    leaves = jax.tree.leaves(child)
    texts = (objects.to_numpy(x).tobytes().hex() if objects.is_numeric(x) else "" for x in leaves)
    return hashlib.sha256(" ".join(sorted(texts)).encode()).hexdigest()[:16]

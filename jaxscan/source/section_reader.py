"""Gathers the identifiers of one section of the index, and the ways in which it uses them."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from jaxscan.source import terms

_Def = ast.FunctionDef | ast.AsyncFunctionDef
# A string may be a quoted annotation, or a name for `getattr` or `mock.patch`.
_CHAIN_IN_STRING = re.compile(r"[^\W\d]\w*(?:\s*\.\s*\w+)*")
_MAX_CHAINS = 300  # past this only short runs of aliases are followed, as their number can explode
_SKIPPED = ("ctx", "op", "ops", "type_comment", "decorator_list")
_CHILDREN = {
    kind: [name for name in kind._fields if name not in _SKIPPED]
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST)
}
# The parts of an expression that its value may be, or be made from by an operator or a method.
_SOURCES: dict[type, tuple[str, ...]] = {
    **dict.fromkeys([ast.Attribute, ast.Await, ast.NamedExpr, ast.Starred], ("value",)),
    ast.BinOp: ("left", "right"),
    ast.BoolOp: ("values",),
    ast.Call: ("func",),
    ast.Compare: ("left", "comparators"),
    ast.IfExp: ("body", "orelse"),
    ast.Subscript: ("value", "slice"),
    ast.Tuple: ("elts",),
    ast.UnaryOp: ("operand",),
}
# Those too that it may hold, or that a call may hand on.
_INGREDIENTS = _SOURCES | {
    ast.Call: ("func", "args", "keywords"),
    ast.Dict: ("values",),
    ast.GeneratorExp: ("elt",),
    ast.Lambda: ("body",),
    ast.List: ("elts",),
    ast.ListComp: ("elt",),
    ast.keyword: ("value",),
}
_SEQUENCES = (ast.List, ast.Tuple, ast.ListComp, ast.GeneratorExp)
_SEQUENCE_WORDS = ("list", "tuple", "range", "shape", "leaves", "tree_leaves")
_PLAIN_TERMS: dict[type, str] = {
    ast.Yield: terms.YIELD,
    ast.YieldFrom: terms.YIELD,
    ast.Lambda: terms.LAMBDA,
    ast.Nonlocal: terms.NONLOCAL,
}


def _chain(node: Any) -> str | None:
    """`super().name` counts as the chain `super.name`."""
    tail = ""
    while type(node) is ast.Attribute:
        node, tail = node.value, f".{node.attr}{tail}"
    if tail and type(node) is ast.Call and getattr(node.func, "id", "") == "super":
        node = node.func
    return node.id + tail if type(node) is ast.Name else None


def _last_word(node: Any) -> str:
    while type(node) is ast.Subscript:
        node = node.value
    return getattr(node, "attr", "") or getattr(node, "id", "")


def _chains_in(string: str) -> list[str]:
    return ["".join(chain.split()) for chain in _CHAIN_IN_STRING.findall(string)]


class SectionReader:
    """`roots` are the nodes of the section, and `owner` the statement that they belong to."""

    def __init__(self, roots: Sequence[ast.AST], owner: ast.AST) -> None:
        self.terms: set[str] = set()
        self.chains: set[str] = set()
        self._stored: set[str] = set()
        self.callees: set[str] = set()
        self._counts: set[tuple[str, int]] = set()  # of each callee's positional arguments
        self._global: set[str] = set()
        self._renamed: set[str] = set()
        self._assigned: dict[str, list[ast.AST]] = defaultdict(list)
        self._aliases: dict[str, list[str]] = defaultdict(list)
        self._returned: list[ast.AST] = []
        self._item_targets: list[ast.AST] = []
        self.dropped: set[str] = set()
        self._operands: list[tuple[str, ast.AST]] = []  # each with its term if it is a sequence
        self._has_class = False
        self.receiver = ""
        function = owner if isinstance(owner, _Def) and owner in roots else None
        local = self._read_function(function) if function else self._read_outside(roots, owner)

        self.chains = self._expanded(self.chains)
        self.terms.update(" ".join(self.chains).replace(".", " ").replace(":", " ").split())
        self.chains = {chain for chain in self.chains if chain.partition(".")[0] not in local}
        self.callees = self._expanded(self.callees) & self.chains
        self.terms.update(
            terms.calls_with(meaning.rpartition(".")[2].rpartition(":")[2], count)
            for chain, count in self._counts
            for meaning in self._expanded({chain}) & self.callees
        )
        self.dropped = self._expanded(self.dropped)
        sequences = (term for term, operand in self._operands if self._may_be_sequence(operand))
        self.terms.update(sequences)
        self.results = self._origins(self._returned, _SOURCES)
        self.ingredients = self._origins(self._returned, _INGREDIENTS) - self.results
        self.ingredients &= self.chains
        self.item_owners = self._origins(self._item_targets, _INGREDIENTS)
        for target in self._item_targets:
            if "." in "".join(self._expanded({_chain(target) or "."})):
                self.terms.add(terms.STORE)
        self.binds = {function.name, *self._global} if function else self._stored
        self.terms.update(map(terms.binds, self.binds))
        parts = {part for name in (*self._stored, *self._assigned) for part in name.split("_")}
        self.terms.update(map(terms.names_with, parts))
        self.terms.update(
            map(terms.renames, self._renamed if self._has_class or not function else ())
        )
        # What a plain import binds is known everywhere by the same word.
        self.exports = self.binds
        if isinstance(owner, (ast.Import, ast.ImportFrom)):
            self.exports = {alias.asname for alias in owner.names if alias.asname}

    def _read_outside(self, roots: Sequence[ast.AST], owner: ast.AST) -> set[str]:
        self._read(roots)
        if name := getattr(owner, "name", None):
            self._stored.add(name if isinstance(name, str) else name.id)
        if isinstance(owner, ast.ClassDef):
            self._visit_ClassDef(owner)
        return set()

    def _read_function(self, function: _Def) -> set[str]:
        """Returns names that surely are its own variables, apart from its receiver."""
        self._read([function.args, function.returns])
        in_signature = {chain.partition(".")[0] for chain in self.chains}
        self._read(function.body)
        self.terms.add(function.name)
        params = [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]
        self.receiver = params[0].arg if params else ""
        if params and params[0].annotation:
            self.terms.add(terms.TYPED_RECEIVER)
        elif not params:
            self.terms.add(terms.NO_PARAMETERS)
        assignments = (node for node in function.body if type(node) is ast.Assign)
        local = {getattr(target, "id", "") for node in assignments for target in node.targets}
        return local.union(param.arg for param in params[1:]) - in_signature - self._global - {""}

    def _read(self, roots: Iterable[Any]) -> None:
        stack, chains = list(roots), self.chains
        while stack:
            node = stack.pop()
            kind = type(node)
            if kind is ast.Name:
                chains.add(node.id)
                if type(node.ctx) is not ast.Load:
                    self._stored.add(node.id)
            elif kind is ast.Attribute:
                if type(node.ctx) is not ast.Load:
                    self._note_store(node.value, node.attr)
                if chain := _chain(node):
                    chains.add(chain)
                if not chain or chain.startswith("super."):
                    self.terms.add(node.attr)
                    stack.append(node.value)
            elif kind is ast.Constant:
                if type(node.value) is str and node.value.isidentifier():
                    chains.add(node.value)
                    self.terms.add(terms.quotes(node.value))
                elif type(node.value) is str:
                    chains.update(_chains_in(node.value))
            elif kind in _CHILDREN and not (kind is ast.Expr and type(node.value) is ast.Constant):
                if visit := _VISITORS.get(kind):
                    visit(self, node)
                for name in _CHILDREN[kind]:
                    child = getattr(node, name)
                    stack += child if type(child) is list else (child,)

    def _expanded(self, chains: set[str]) -> set[str]:
        """The chains, and what they stand for by way of local imports and aliases."""
        pending = [(chain, frozenset[str]()) for chain in chains] if self._aliases else []
        for chain, passed in pending:
            head, dot, rest = chain.partition(".")
            is_spent = head in passed or (len(passed) > 3 and len(pending) > _MAX_CHAINS)
            for meaning in () if is_spent else self._aliases.get(head, ()):
                longer = meaning + ("" if meaning.endswith(":") else dot) + rest
                if longer not in chains:
                    chains.add(longer)
                    pending.append((longer, passed | {head}))
        return chains

    def _origins(self, roots: Iterable[ast.AST], parts: dict[type, tuple[str, ...]]) -> set[str]:
        """The chains that these values may come from, through any local variables."""
        found: set[str] = set()
        stack: list[Any] = list(roots)
        followed = set()
        while stack:
            node = stack.pop()
            if chain := _chain(node):
                found.add(chain)
                if (head := chain.partition(".")[0]) not in followed:
                    followed.add(head)
                    stack += self._assigned.get(head, ())
            elif type(node) is ast.Constant:
                found.update(_chains_in(node.value) if type(node.value) is str else ())
            else:
                for name in parts.get(type(node), ()):
                    child = getattr(node, name)
                    stack += child if type(child) is list else (child,)
        return self._expanded(found)

    def _may_be_sequence(self, root: ast.AST) -> bool:
        """A variable of another scope, or an attribute of the receiver, may be anything."""
        stack: list[Any] = [root]
        followed = set()
        while stack:
            node = stack.pop()
            kind = type(node)
            if kind is ast.Name and node.id not in followed:
                followed.add(node.id)
                if node.id not in self._assigned:
                    return True
                stack += self._assigned[node.id]
            elif kind in _SEQUENCES or _last_word(getattr(node, "func", node)) in _SEQUENCE_WORDS:
                return True
            elif kind is ast.IfExp:
                stack.append(node.body)
            elif kind is ast.Subscript and type(node.slice) is ast.Slice:
                stack.append(node.value)
            elif kind is ast.Attribute and getattr(node.value, "id", None) == self.receiver:
                return True
        return False

    def _note_store(self, owner: ast.AST, attribute: str) -> None:
        self.terms.update((terms.STORE, terms.sets(attribute)))
        if getattr(owner, "id", "") != "self":
            self.terms.add(terms.patches(attribute))

    def _assign(self, target: Any, value: Any) -> None:
        if type(target) is ast.Name:
            self._assigned[target.id].append(value)
            if chain := _chain(value):
                self._aliases[target.id].append(chain)
            if word := _last_word(value):
                self._renamed.add(word)
        parts = getattr(target, "elts", ())
        is_paired = len(parts) == len(getattr(value, "elts", ()))
        for position, part in enumerate(parts):
            self._assign(part, value.elts[position] if is_paired else value)

    def _visit_Assign(self, node: ast.Assign) -> None:
        for target in node.targets:
            self._assign(target, node.value)

    def _visit_AnnAssign(self, node: ast.AnnAssign | ast.AugAssign) -> None:
        self._assign(node.target, node.value)

    def _visit_AugAssign(self, node: ast.AugAssign) -> None:
        self._visit_AnnAssign(node)
        self.terms.add(terms.changes(_last_word(node.target)))
        if isinstance(node.value, ast.List | ast.Dict | ast.Set | ast.ListComp):
            self.terms.add(terms.STORE)  # the target may be a local name for an attribute

    def _visit_For(self, node: ast.For | ast.comprehension) -> None:
        self._assign(node.target, ast.Starred(node.iter))

    def _visit_comprehension(self, node: ast.comprehension) -> None:
        self.terms.add(terms.COMPREHENSION_OR_WALRUS)
        self._visit_For(node)

    def _visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self.terms.add(terms.COMPREHENSION_OR_WALRUS)
        self._assign(node.target, node.value)

    def _visit_withitem(self, node: ast.withitem) -> None:
        self._assign(node.optional_vars, node.context_expr)

    def _visit_arg(self, node: ast.arg) -> None:
        self._assigned[node.arg] += [node.annotation] if node.annotation else []

    def _visit_keyword(self, node: ast.keyword) -> None:
        if node.arg:
            self.terms.update((node.arg, terms.passes(node.arg)))

    def _visit_Return(self, node: ast.Return) -> None:
        if node.value:
            self._returned.append(node.value)
            self.terms.add(terms.RESULT)

    def _visit_Subscript(self, node: ast.Subscript) -> None:
        if type(node.ctx) is not ast.Load:
            owner = node.value
            while type(owner) is ast.Subscript:
                owner = owner.value
            self._item_targets.append(owner)
            self.terms.add(terms.changes(_last_word(owner)))
        elif type(node.slice) is not ast.Tuple:
            self._operands.append((terms.LIST_INDEX, node.slice))

    def _visit_Call(self, node: ast.Call) -> None:
        word = _last_word(node.func)
        if chain := _chain(node.func):
            self.callees.add(chain)
            self._counts.add((chain, len(node.args)))
        self.terms.add(terms.calls(word))
        if word in terms.MUTATORS and type(node.func) is ast.Attribute:
            self.terms.add(terms.changes(_last_word(node.func.value)))
        if node.keywords and not node.args:
            self.terms.add(terms.calls_by_keyword(word))
        self._operands += ((terms.gives_sequence(word), arg) for arg in node.args[:2])
        if word in ("setattr", "__setattr__") and len(node.args) > 1:
            self._note_store(node.args[0], str(getattr(node.args[-2], "value", "")))
            if type(node.args[-2]) is not ast.Constant and _chain(node.args[0]) != "self":
                self.terms.add(terms.COMPUTED_NAME)
        if len(node.args) == 3 and (
            word == "type"
            or type(node.func) is ast.Call
            or (type(node.args[1]) is ast.Tuple and word[:1].isupper())
        ):
            self.terms.add(terms.MAKES_CLASS)

    def _visit_Expr(self, node: ast.Expr) -> None:
        link: Any = node.value
        if type(link) is ast.Call and (chain := _chain(link.func)):
            self.dropped.add(chain)
        while isinstance(link, (ast.Call, ast.Attribute, ast.Subscript)):
            if isinstance(link, ast.Attribute):
                self.terms.add(terms.discards(link.attr))
            elif isinstance(link, ast.Subscript):
                self.terms.add(terms.MUTATED_ITEM)
            link = link.func if isinstance(link, ast.Call) else link.value

    def _visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        self.terms.add(terms.IMPORT)
        for alias in node.names:
            top = alias.name.partition(".")[0]
            if isinstance(node, ast.ImportFrom):
                whole = meaning = f"{'.' * node.level}{node.module or ''}:{alias.name}"
            else:
                whole, meaning = f"{alias.name}:", f"{alias.name if alias.asname else top}:"
            self.chains.add(whole)
            self._aliases[alias.asname or top].append(meaning)
            self._stored.add(alias.asname or top)
            self._renamed.update([alias.name] if alias.asname else ())

    def _visit_FunctionDef(self, node: _Def) -> None:
        self.terms.update((terms.INNER_DEF, node.name))
        if self._has_class:
            self.terms.add(terms.binds(node.name))
        self._read(node.decorator_list)

    def _visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._has_class = True
        self.terms.update((terms.INNER_DEF, node.name))
        self.terms.update(terms.derives_from(_last_word(base)) for base in node.bases)
        self.terms.update([terms.DERIVES] if node.bases else ())
        self._read(node.decorator_list)

    def _visit_Global(self, node: ast.Global) -> None:
        self.terms.add(terms.NONLOCAL)
        self._global.update(node.names)

    def _visit_MatchAs(self, node: ast.MatchAs | ast.MatchStar | ast.MatchMapping) -> None:
        if name := node.rest if isinstance(node, ast.MatchMapping) else node.name:
            self._stored.add(name)

    def _visit_plain(self, node: ast.AST) -> None:
        self.terms.add(_PLAIN_TERMS[type(node)])

    _visit_AsyncFor = _visit_For
    _visit_AsyncFunctionDef = _visit_FunctionDef
    _visit_ImportFrom = _visit_Import
    _visit_MatchStar = _visit_MatchMapping = _visit_MatchAs


_VISITORS: dict[type, Any] = {
    **{kind: getattr(SectionReader, f"_visit_{kind.__name__}", None) for kind in _CHILDREN},
    **dict.fromkeys(_PLAIN_TERMS, SectionReader._visit_plain),
}

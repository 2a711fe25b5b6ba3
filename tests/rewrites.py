"""Ways to change Python source: some that keep its meaning, and some that do not."""

import ast
import io
import tokenize

# What a search of the text could mistake for code.
DECOYS = [
    "pallas", "filter_jit", "register_static", "register_pytree_node_class(Node)", "pandas",
    "return self", "class Other(Node):", "jax.jit(step)", "x[0] = 1", "self.rate = 0", "Self",
    "clear_cache()", "hasattr", "key, seed", "yield", "import jax", "jax.tree_map", "Ref",
]  # fmt: skip


def normalised(source):
    return ast.unparse(ast.parse(source)) + "\n"


def _with_insertions(source, insertion):
    """`insertion` gets a token and whether it is in brackets, and gives text to go before it."""
    lines, found, depth = source.split("\n"), [], 0
    in_format_string = 0  # from Python 3.12, its parts are tokens too
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        name = tokenize.tok_name[token.type]
        found.append((token.start, "" if in_format_string else insertion(token, depth > 0)))
        in_format_string += (name == "FSTRING_START") - (name == "FSTRING_END")
        if token.type == tokenize.OP:
            depth += (token.string in "([{") - (token.string in ")]}")
    for (row, column), text in reversed(found):
        if text:
            lines[row - 1] = lines[row - 1][:column] + text + lines[row - 1][column:]
    return "\n".join(lines)


def with_comments(source, random):
    def comment(token, _):
        return f"  # {random.choice(DECOYS)}" if token.type == tokenize.NEWLINE else ""

    return _with_insertions(source, comment)


def rewrapped(source, random):
    return _with_insertions(
        source, lambda _, inside: "\n" if inside and random.random() < 0.3 else ""
    )


def with_strings(source, random):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) is None:
            node.body.insert(0, ast.Expr(ast.Constant(random.choice(DECOYS))))
    return f"{ast.unparse(tree)}\nNOTES = {random.sample(DECOYS, 9)!r}\n"


def with_quoted_annotations(source, random):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        for field in ("annotation", "returns"):
            annotation = getattr(node, field, None)
            if annotation and not isinstance(annotation, ast.Constant) and random.random() < 0.8:
                setattr(node, field, ast.Constant(ast.unparse(annotation)))
    return ast.unparse(tree) + "\n"


def edited(source, random):
    """With one statement dropped, repeated or moved, or with one name changed for another."""
    tree = ast.parse(source)
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    suites = [node.body for node in ast.walk(tree) if isinstance(getattr(node, "body", 0), list)]
    suite = random.choice(suites) or [ast.Pass()]
    position = random.randrange(len(suite))
    match random.choice(["drop", "repeat", "move", "rename"] if names else ["repeat"]):
        case "drop":
            suite[position] = ast.Pass()
        case "repeat":
            suite.append(suite[position])
        case "move":
            suite.insert(0, suite.pop(position))
        case "rename":
            random.choice(names).id = random.choice(names).id
    return ast.unparse(tree) + "\n"

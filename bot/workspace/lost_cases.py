"""Counting the cases in a file's tables of test inputs, and finding the Python tests that a runner would not run."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_CALLS_WITH_TABLES = ("parametrize", "parameterized", "expand", "product")
_CALLS_WITH_ROWS = ("data", "example")
_CASE_LINE = re.compile(
    r"(?m)^[ \t]*(?:\[(?:InlineData|TestCase|DataRow)\(|#\[(?:test_)?case\b|\$\{.*\||#\[TestWith\().*"
)
_TABLE_START = re.compile(
    r"\.(?:each|for)\(\s*\[|@(?:Value|Csv)Source\([\w =]{0,40}\{"
    r"|(?:\[\]|map\[string\])(?:struct ?\{[^{}]*+\}|\w*(?:[Cc]ase|[Tt]est)\w{0,20})\{"
)
_TABLE_BY_NAME = re.compile(r"\.(?:each|for)\((\w+)\)")
_NAMED_LIST = re.compile(r"\b(?:const|let|var) (\w+)[^=\n]{0,100}= \[")
_TOKEN = re.compile(r"""//.*|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?|`[^`]*+`?|\w+|\S""")
_QUOTES = "\"'`"
_LITERAL = re.compile(rf"[{_QUOTES}\d-]|(?:[Tt]rue|[Ff]alse|None|null|nil)$")


class Case(NamedTuple):
    """One row of a table of test inputs."""

    test: str
    """In Python, the name of its function or class. Otherwise empty."""
    inputs: str


def parse_python(path: str, text: str) -> ast.Module | None:
    """Parse a Python file. Returns None for a file in another language, or one that cannot be parsed."""
    if not path.endswith(".py"):
        return None
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def count_cases(path: str, text: str) -> Counter[Case]:
    """Count the rows of a file's tables of cases."""
    module = parse_python(path, text)
    if module is None:
        rows = [*map(_TOKEN.findall, _CASE_LINE.findall(text)), *_list_bracketed_rows(text)]
        return Counter(Case("", _read_inputs(row)) for row in rows)
    nodes = list(ast.walk(module))
    variables: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for assignment in nodes:
        if isinstance(assignment, ast.Assign | ast.AnnAssign | ast.AugAssign) and assignment.value:
            for name in _list_bound_names(assignment):
                variables[name].update(_count_rows(assignment.value, variables))
    cases: Counter[Case] = Counter()
    for node in nodes:
        if isinstance(node, _Function | ast.ClassDef):
            for table in _list_tables(node):
                for inputs, count in _count_rows(table, variables).items():
                    cases[Case(node.name, inputs)] += count
    return cases


def _read_inputs(row: Sequence[str]) -> str:
    """Read the literals among a row's tokens. Its last field is left out, since a change may expect another result."""
    depth = 0
    separators = []
    for place, token in enumerate(row[:-1]):
        depth += (token in "([{") - (token in ")]}")
        if token in ",|" and row[place + 1] not in ")]}":
            separators.append((-depth, place))
    _, end = max(separators, default=(0, len(row)))
    return " ".join(token.strip(_QUOTES) for token in row[:end] if _LITERAL.match(token))


def _list_tables(definition: _Function | ast.ClassDef) -> Iterator[ast.expr]:
    """Yield what a definition is repeated for: its decorators' cases, a fixture's `params`, and a test's loops."""
    for call in definition.decorator_list:
        if isinstance(call, ast.Call):
            name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
            if name in _CALLS_WITH_ROWS:
                yield ast.List(call.args)
            elif name in _CALLS_WITH_TABLES:
                yield ast.List([ast.Name("argument") for _ in call.args])
                yield from call.args
            yield from (each.value for each in call.keywords if each.arg in ("params", "argvalues"))
    if definition.name.startswith("test"):
        yield from (node.iter for node in ast.walk(definition) if isinstance(node, ast.For))


def _count_rows(table: ast.AST, variables: Mapping[str, Counter[str]]) -> Counter[str]:
    """Count the rows that an expression is made from, by their inputs. `variables` has those of the file's own."""
    rows: Counter[str] = Counter()
    waiting = [table]
    while waiting:
        match waiting.pop():
            case ast.Name(id=name):
                rows.update(variables.get(name, {}))
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                rows.update(_read_python_inputs(item) for item in items if not isinstance(item, ast.Starred))
                waiting += [item for item in items if isinstance(item, ast.Starred)]
            case ast.Dict(values=values):
                rows.update(_read_python_inputs(value) for value in values if not isinstance(value, ast.List))
                waiting += [value for value in values if isinstance(value, ast.List)]
            case ast.Call(func=ast.Name(id="range"), args=[ast.Constant(value=int(stop))]):
                rows[""] += stop
            case other:
                waiting += ast.iter_child_nodes(other)
    return rows


def _read_python_inputs(row: ast.expr) -> str:
    try:
        return _read_inputs(_TOKEN.findall(ast.unparse(row)))
    except (RecursionError, ValueError):
        return ""


def _list_bracketed_rows(text: str) -> list[list[str]]:
    """List the tokens of each item of the tables that Jest, Vitest, Go and JUnit write between brackets."""
    names = set(_TABLE_BY_NAME.findall(text))
    starts = {found.end() for found in _TABLE_START.finditer(text)}
    starts |= {found.end() for found in _NAMED_LIST.finditer(text) if found[1] in names}
    if not starts:
        return []
    rows: list[list[str]] = []
    open_brackets = [False]  # For each, whether it is a table's.
    open_tables = 0
    previous = ""
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token.startswith("//"):
            continue
        if token in ")]}":
            if len(open_brackets) > 1:
                open_tables -= open_brackets.pop()
        elif open_brackets[-1] and previous in "[{,":
            rows.append([])
        if open_tables and rows and not (open_brackets[-1] and token == ","):
            rows[-1].append(token)
        if token in "([{":
            open_brackets.append(found.end() in starts)
            open_tables += open_brackets[-1]
        previous = token
    return rows


def list_collected_tests(scope: ast.Module | ast.ClassDef) -> list[str]:
    """List the tests that a runner finds in a module or a class, and that do something.

    A class comes with its tests. A name that is bound again is left out, since only its last definition runs.
    """
    bindings = Counter(name for statement in _list_statements(scope) for name in _list_bound_names(statement))
    names = []
    for statement in _list_statements(scope):
        if not isinstance(statement, _Function | ast.ClassDef) or bindings[statement.name] > 1:
            continue
        if isinstance(statement, ast.ClassDef):
            if statement.name.startswith("Test"):
                names.append(statement.name)
            if statement.name.startswith("Test") or statement.bases or re.search("Mixin|Base", statement.name):
                names += list_collected_tests(statement)
        elif statement.name.startswith("test") and _is_working_test(statement):
            names.append(statement.name)
    return names


def _is_working_test(function: _Function) -> bool:
    """Whether a function is no fixture, and asserts or calls something before it returns."""
    for decorator in function.decorator_list:
        if isinstance(decorator, ast.Call):
            decorator = decorator.func
        if "fixture" in (getattr(decorator, "attr", ""), getattr(decorator, "id", "")):
            return False
    for statement in function.body:
        if any(isinstance(node, ast.Assert | ast.Call | ast.Raise | ast.Import) for node in ast.walk(statement)):
            return True
        if isinstance(statement, ast.Return):
            break
    return False


def _list_statements(block: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements of one scope, those under an `if` or a `try` too, unless the condition is always false."""
    for node in ast.iter_child_nodes(block):
        if isinstance(node, ast.If) and isinstance(node.test, ast.Constant) and not node.test.value:
            continue
        if isinstance(node, ast.If | ast.Try | ast.With | ast.ExceptHandler):
            yield from _list_statements(node)
        else:
            yield node


def _list_bound_names(statement: ast.AST) -> list[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return [alias.asname or alias.name for alias in aliases]
        case ast.Assign(targets=targets):
            return [target.id for target in targets if isinstance(target, ast.Name)]
        case ast.AnnAssign(target=ast.Name(id=name)) | ast.AugAssign(target=ast.Name(id=name)):
            return [name]
    return []

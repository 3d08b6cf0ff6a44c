"""How exported cells appear on the site.

nbdev would run each notebook and print signatures from live objects, which spells out every type
alias. We take them from the source instead, as they were written, and run nothing.
"""

import ast
import re
from collections import defaultdict
from functools import cache

from fastcore.nbio import NbCell, mk_cell
from nbdev.process import Processor

from autohybts._modidx import d as index

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


def is_public(node: ast.AST) -> bool:
    return isinstance(node, DEFINITIONS) and (node.name == "__init__" or node.name[0] != "_")


def outline(node: ast.FunctionDef | ast.ClassDef, lines: list[str]) -> str:
    """A definition without its bodies: signature, docstring, fields and public methods."""
    first = min(part.lineno for part in [node, *node.decorator_list])
    if isinstance(node, ast.FunctionDef):
        opening = node.body[0]
        last = (
            opening.end_lineno if ast.get_docstring(node) else max(node.lineno, opening.lineno - 1)
        )
        return "\n".join(lines[first - 1 : last])
    methods = [member for member in node.body if isinstance(member, ast.FunctionDef)]
    last = min(
        (part.lineno - 1 for m in methods for part in [m, *m.decorator_list]),
        default=node.end_lineno,
    )
    head = "\n".join(lines[first - 1 : last]).rstrip()
    return "\n\n".join([head, *(outline(method, lines) for method in methods if is_public(method))])


def as_markdown(cell: NbCell) -> str:
    """`exports` shows the source; `export` shows an outline and folds the source away."""
    source = re.sub(r"(?m)^#\|.*", "", cell.source).strip()
    body = ast.parse(source).body
    public = [node for node in body if is_public(node)]
    anchors = " ".join(f"[]{{#{node.name.lower()}-definition}}" for node in public)
    if "exports" in cell.directives_:
        return f"{anchors}\n\n````python\n{source}\n````"
    if not body or (isinstance(body[0], ast.Import | ast.ImportFrom) and not public):
        return ""
    outlines = "\n\n\n".join(outline(node, source.splitlines()) for node in public)
    shown = f"{anchors}\n\n````python\n{outlines}\n````\n\n" if public else ""
    return f"{shown}<details><summary>Source</summary>\n\n````python\n{source}\n````\n\n</details>"


@cache
def pages() -> dict[str, str]:
    """The page of each name that is defined once, and cannot be mistaken for a plain word."""
    found = defaultdict(list)
    for module, symbols in index["syms"].items():
        for symbol, (address, _) in symbols.items():
            name = symbol.removeprefix(f"{module}.")
            if re.fullmatch(r"[A-Z][a-z]\w+|[a-z]+_\w+", name):
                found[name].append(address.partition("#")[0])
    return {name: addresses[0] for name, addresses in found.items() if len(addresses) == 1}


def linked(match: re.Match[str]) -> str:
    name = match["name"]
    return (
        f"[`{name}`](/{pages()[name]}#{name.lower()}-definition)" if name in pages() else match[0]
    )


class ShowDefinitions(Processor):
    """Links backticked names, across both packages, and turns exported cells into reference text."""

    def begin(self) -> None:
        for position, cell in enumerate(self.nb.cells):
            if cell.cell_type == "markdown":
                cell.source = re.sub(
                    r"(?s)```.*?```|\[[^\]]*\]\(|`(?P<name>\w+)`", linked, cell.source
                )
            elif cell.cell_type == "code" and cell.directives_.keys() & {
                "export",
                "exports",
                "exporti",
                "default_exp",
            }:
                self.nb.cells[position] = mk_cell(as_markdown(cell), "markdown")

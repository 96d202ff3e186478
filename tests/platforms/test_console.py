import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

import gtlab as gt

SCRIPT = """
import gtlab as gt
truth = gt.render(gt.scenes.cornell_box(), (16, 16), 64)
print(gt.compare(truth.mean * 3.14159, truth), "\\u732b")
"""


def printed(encoding):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    return subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment).decode(encoding)


@pytest.mark.parametrize(
    ("encoding", "parts"),
    [
        ("utf-8", ["π", "×", "猫"]),
        ("cp1252", [" pi", "×", r"\u732b"]),
        ("cp932", ["π", "×", "猫"]),
        ("ascii", [" pi", "16x16", r"\u732b"]),
    ],
)
def test_a_result_prints_in_any_code_page(encoding, parts):
    text = printed(encoding)
    assert [part for part in parts if part not in text] == []


def test_every_symbol_in_the_source_has_a_spelling():
    texts = []
    for path in Path(gt.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts += [
            str(n.value) for n in nodes if isinstance(n, ast.Constant) and n not in docstrings
        ]
    symbols = {c for c in "".join(texts) if c.isprintable() and not c.isascii()} - {"\ufffd"}
    assert len(symbols) > 10
    assert [c for c in symbols if b"\\" in c.encode("ascii", "gtlab-spell-out")] == []

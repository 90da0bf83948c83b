import ast

from tests.services import ROOT
from workbench.views.audit_log import UNSHOWN, WORDS


def test_every_detail_that_the_code_records_has_a_word():
    recorded = {
        keyword.arg
        for package in ("annotation", "judging", "agreement", "workbench")
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "audit.record"
        for keyword in node.keywords
    }
    assert "run" in recorded
    assert recorded - {None, "study", "user"} <= WORDS.keys() | UNSHOWN

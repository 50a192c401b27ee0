import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.sandbox.command_risk import ORDER, rate_command

COMMANDS = {
    "medium": [
        "",
        "pytest -q 2>&1 | tail",
        "echo 'rm -rf build' > notes.txt",
        "grep -rn 'DROP TABLE' .",
        "git commit -m 'rm old files'",
        "git clean -n",
        "find . -name '*.py' | xargs grep rm",
        "pytest tests/test_truncate.py",
    ],
    "destructive": [
        "rm old.py",
        "make && /bin/rm -f a b",
        "ls\nA=1 timeout 5 unlink x",
        "git -C shop rm old.py",
        "git checkout -- shop/cart.py",
        "sqlite3 shop.db 'DELETE FROM carts WHERE id = 1'",
        "python -c 'import os; os.remove(\"x\")'",
    ],
    "high": [
        "rm -rf build",
        "rm *.pyc",
        "rm a b c d",
        "# don't ask\nrm -r build",
        "bash -lc 'cd x; rm -fR y'",
        'echo "$(rm -r x)"',
        "find . -delete",
        "find . -exec rm {} \\;",
        "ls | xargs -n1 rm",
        "for f in a b; do rm x; done",
        "git reset --hard",
        "git clean -fdx",
        "truncate -s 0 log",
        ": > log",
        "psql -c 'drop table orders'",
        "psql <<E\nTRUNCATE orders;\nE",
        "sqlite3 shop.db 'DELETE FROM carts'",
        "uv run python -c 'import shutil; shutil.rmtree(\"x\")'",
    ],
}


@pytest.mark.parametrize(("command", "risk"), [(c, risk) for risk, commands in COMMANDS.items() for c in commands])
def test_rating(command, risk):
    assert rate_command(command) == risk


@given(st.text(alphabet="rm -f'\"\\$()`;|&<>\n#xsh"))
def test_nothing_that_follows_a_command_lowers_its_rating(rest):
    assert rate_command(rest) in ORDER
    assert rate_command(f"rm -r build; {rest}") == "high"

"""Small, real git repositories for sessions to read."""

import os
import subprocess
from pathlib import Path

VIEWS = '''\
"""Pages of the catalog."""

from shop.catalog.models import Product, Review
from shop.db import query

PAGE_SIZE = 20


class NotFound(Exception):
    """No such product."""


def product_list(page=1):
    """One page of products, newest first."""
    rows = query(
        "SELECT id, name, cents FROM products ORDER BY id DESC LIMIT ? OFFSET ?",
        PAGE_SIZE,
        (page - 1) * PAGE_SIZE,
    )
    return [Product(*row) for row in rows]


def search(words):
    """Products whose names hold the words. It scans the whole table."""
    rows = query(
        "SELECT id, name, cents FROM products WHERE name LIKE ?",
        f"%{words}%",
    )
    return [Product(*row) for row in rows]


def average_stars(reviews):
    if not reviews:
        return None
    return sum(review.stars for review in reviews) / len(reviews)


# The busiest page of the shop.
# It runs three queries for each view,
# though products change only a few times a day.
def product_page(product_id):
    rows = query("SELECT id, name, cents FROM products WHERE id = ?", product_id)
    if not rows:
        raise NotFound(product_id)
    product = Product(*rows[0])
    reviews = [
        Review(*row)
        for row in query(
            "SELECT product_id, stars FROM reviews WHERE product_id = ?",
            product_id,
        )
    ]
    stock = query("SELECT count FROM stock WHERE product_id = ?", product_id)
    return {
        "product": product,
        "stars": average_stars(reviews),
        "in_stock": bool(stock and stock[0][0]),
    }


def set_price(product_id, cents):
    """The only write to a product."""
    query("UPDATE products SET cents = ? WHERE id = ?", cents, product_id)
'''

SHOP = {
    "README.md": "# Shop\n\nA small web shop: a catalog, a cart and an SQLite database.\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1.0.0"\n',
    "shop/__init__.py": "",
    "shop/db.py": (
        'import sqlite3\n\n\ndef query(sql, *values):\n    with sqlite3.connect("shop.db") as connection:\n'
        "        return connection.execute(sql, values).fetchall()\n"
    ),
    "shop/cart.py": "def total(lines):\n    return sum(product.cents * count for product, count in lines)\n",
    "shop/catalog/__init__.py": "",
    "shop/catalog/models.py": (
        'from collections import namedtuple\n\nProduct = namedtuple("Product", "id name cents")\n'
        'Review = namedtuple("Review", "product_id stars")\n'
    ),
    "shop/catalog/views.py": VIEWS,
    "tests/test_cart.py": "from shop.cart import total\n\n\ndef test_empty_cart():\n    assert total([]) == 0\n",
}


def git(path, *arguments):
    """Run git, untouched by this machine's configuration, and return what it prints."""
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=Ana Example", "-c", "user.email=ana@example.com"]
    done = subprocess.run(["git", *identity, *arguments], cwd=path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def make_repo(path, files, branch="main"):
    """Commit files (text or bytes, by name) to a repository, which is made if need be. No files, no commit."""
    path = Path(path)
    path.mkdir(parents=True, exist_ok=True)
    if not (path / ".git").exists():
        git(path, "init", "--quiet", "--template=", f"--initial-branch={branch}")
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    if files:
        git(path, "add", "--all")
        git(path, "commit", "--quiet", "--message", "Add files")
    return path

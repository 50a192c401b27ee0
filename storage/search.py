"""Full-text search: FTS5 on SQLite, `tsvector` on PostgreSQL.

Text is cut into words here, not by the database, so that both find the same things and no query is ever parsed.
"""

import re
import unicodedata
from collections.abc import Sequence

import sqlalchemy as sa

from storage.tables import passages

MAX_PASSAGE = 16_000
"""PostgreSQL keeps the positions of only so many words."""
MAX_TERMS = 12

# Scripts that are written without spaces are indexed a character at a time, and found as phrases.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]{{1,64}}")
_ACCENT = re.compile("[\u0300-\u036f]")
_INSERT = passages.insert()
_FTS = sa.table("codeplot_passages_fts", sa.column("rowid"))


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))))


def pieces(text: str, limit: int) -> list[str]:
    """A text in pieces of at most so many characters, cut between lines or words where there are any."""
    found, start = [], 0
    while start < len(text):
        end = start + limit
        if end < len(text):
            half = start + limit // 2
            end = text.rfind("\n", half, end) + 1 or text.rfind(" ", half, end) + 1 or end
        found.append(text[start:end])
        start = end
    return found


def index(db: sa.Connection, session_id: str, texts: Sequence[tuple[int, str]]) -> None:
    """Make texts findable. Each comes with the number of its event."""
    rows = [
        {"session_id": session_id, "seq": seq, "text": piece, "words": " ".join(words(piece))}
        for seq, text in texts
        for piece in pieces(text.replace("\0", ""), MAX_PASSAGE)
    ]
    if rows:
        db.execute(_INSERT, rows)


def matching(
    db: sa.Connection, query: str, *, any_term: bool = False, before: int | None = None
) -> sa.Select[int, str, str]:
    """The id, session and text of passages that hold each term, newest first. `src/auth.py` is one phrase."""
    phrases = [" ".join(found) for term in query.split() if (found := words(term))][:MAX_TERMS]
    in_fts = bool(phrases) and db.dialect.name == "sqlite"
    position = _FTS.c.rowid if in_fts else passages.c.id
    select = sa.select(passages.c.id, passages.c.session_id, passages.c.text).order_by(position.desc())
    if before is not None:
        select = select.where(position < before)
    if not phrases:
        # No index holds punctuation or emoji, so a query of nothing else is looked for as it stands.
        signs = query.replace("\0", "").strip()[:100]
        return select.where(passages.c.text.contains(signs, autoescape=True) if signs else sa.false())
    if in_fts:
        expression = (" OR " if any_term else " AND ").join(f'"{phrase}"' for phrase in phrases)
        match = sa.text("codeplot_passages_fts MATCH :expression").bindparams(expression=expression)
        joined = _FTS.join(passages, passages.c.id == _FTS.c.rowid)
        return select.select_from(joined).where(match)
    configuration: sa.ColumnElement[str] = sa.literal_column("'codeplot_words'")
    wanted: sa.ColumnElement[str] = sa.func.phraseto_tsquery(configuration, phrases[0])
    for phrase in phrases[1:]:
        wanted = wanted.op("||" if any_term else "&&")(sa.func.phraseto_tsquery(configuration, phrase))
    vector: sa.ColumnElement[str] = sa.literal_column("codeplot_passages.vector")
    return select.where(vector.bool_op("@@")(wanted.self_group()))


def within(db: sa.Connection, session_id: str, query: str, limit: int) -> list[str]:
    """A session's passages that hold every term or, failing that, the most terms."""
    mine = passages.c.session_id == session_id
    found = [row.text for row in db.execute(matching(db, query).where(mine).limit(limit))]
    if found:
        return found
    wanted = set(words(query))
    found = [row.text for row in db.execute(matching(db, query, any_term=True).where(mine).limit(200))]
    return sorted(found, key=lambda text: -len(wanted.intersection(words(text))))[:limit]

"""Full-text search: FTS5 on SQLite, `tsvector` on PostgreSQL.

Text is cut into words here, not by the database, so that both find the same things and no query is ever parsed.
"""

import re
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from storage.tables import passages, sessions
from storage.words import split_words

MAX_PASSAGE_CHARS = 16_000
"""PostgreSQL keeps the positions of only so many words."""
MAX_TERMS = 12
QUOTED = r'(?<!\S)["“„«][^"“”„«»]*["“”»]'
"""Phones and Slack turn quotes into curly ones. One with no partner is punctuation like any other."""

_TERM = re.compile(rf"{QUOTED}|\S+")
_SAMPLE_PASSAGES = 30
_MAX_IDS_PER_QUERY = 10_000
_INSERT = passages.insert()
_FTS = sa.table("codeplot_passages_fts", sa.column("rowid"))
_VECTOR: sa.ColumnElement[str] = sa.literal_column("codeplot_passages.vector")


def parse_terms(query: str) -> list[str]:
    """Split a query into terms: words that must follow one another. `src/auth.py` is one, and so is "rate limit"."""
    phrases = [" ".join(split_words(term)) for term in _TERM.findall(query)]
    return list(dict.fromkeys(phrase for phrase in phrases if phrase))[:MAX_TERMS]


def split_into_pieces(text: str, limit: int) -> list[str]:
    """Cut a text into pieces of at most so many characters, between lines or words where there are any."""
    found = []
    start = 0
    while start < len(text):
        end = _find_piece_end(text, start, limit)
        found.append(text[start:end])
        start = end
    return found


def _find_piece_end(text: str, start: int, limit: int) -> int:
    end = start + limit
    if end >= len(text):
        return end
    for gap in ("\n", " "):
        at = text.rfind(gap, start + limit // 2, end)
        if at >= 0:
            return at + 1
    return end


def index_texts(db: sa.Connection, session_id: str, texts: Sequence[tuple[int, str]]) -> None:
    """Make texts findable. Each comes with the number of its event."""
    rows = [
        {"session_id": session_id, "seq": seq, "text": piece, "words": " ".join(split_words(piece))}
        for seq, text in texts
        for piece in split_into_pieces(text.replace("\0", ""), MAX_PASSAGE_CHARS)
    ]
    if rows:
        db.execute(_INSERT, rows)


def remove_texts(db: sa.Connection, session_id: str, seq: int) -> None:
    """Take an event's texts out of the index."""
    db.execute(passages.delete().filter_by(session_id=session_id, seq=seq))


def select_matching(
    db: sa.Connection, wanted: Sequence[str], *, any_term: bool = False, before: int | None = None
) -> sa.Select[int, str]:
    """Build the query for the id and text of passages that hold each term, newest first."""
    select = sa.select(passages.c.id, passages.c.text)
    position: sa.ColumnElement[int] = passages.c.id
    if db.dialect.name == "sqlite":
        position = _FTS.c.rowid
        select = select.select_from(_FTS.join(passages, passages.c.id == position))
        select = select.where(sa.literal_column(_FTS.name).bool_op("MATCH")(_build_fts_query(wanted, any_term)))
    else:
        select = select.where(_VECTOR.bool_op("@@")(_build_tsquery(wanted, any_term)))
    if before is not None:
        select = select.where(position < before)
    return select.order_by(position.desc())


def select_ranked(db: sa.Connection, wanted: Sequence[str]) -> sa.Select[str, str]:
    """Build the query for the session and text of passages that hold any of the words, the best first."""
    found = (
        select_matching(db, wanted, any_term=True)
        .with_only_columns(passages.c.session_id, passages.c.text)
        .order_by(None)
    )
    if db.dialect.name == "sqlite":
        return found.order_by(sa.func.bm25(sa.literal_column(_FTS.name)))
    return found.order_by(sa.func.ts_rank(_VECTOR, _build_tsquery(wanted, any_term=True), 1).desc())


def select_containing(signs: str, *, before: int | None = None) -> sa.Select[int, str]:
    """Build the query for passages that contain punctuation or emoji, which no index holds, newest first."""
    signs = signs.replace("\0", "").strip()[:100]
    select = sa.select(passages.c.id, passages.c.text).order_by(passages.c.id.desc())
    if not signs:
        return select.where(sa.false())
    if before is not None:
        select = select.where(passages.c.id < before)
    return select.where(passages.c.text.contains(signs, autoescape=True))


def sort_rarest_first(db: sa.Connection, wanted: Sequence[str]) -> list[str]:
    """Sort terms by how few passages hold them.

    That is judged by how far back a term's newest few passages reach, which costs the same in any archive.
    """

    def estimate_frequency(term: str) -> tuple[int, int]:
        newest = db.scalars(select_matching(db, [term]).with_only_columns(passages.c.id).limit(_SAMPLE_PASSAGES)).all()
        return len(newest), min(newest, default=0)

    if len(wanted) < 2:
        return list(wanted)
    return sorted(wanted, key=estimate_frequency)


def find_newest_passages(db: sa.Connection, roots: Collection[str], term: str) -> dict[str, int]:
    """Find the id of the newest passage with a term, for each of the sessions that has one, or whose subagents do."""
    if db.dialect.name == "sqlite":
        # FTS5 knows nothing of sessions, but can skip to the stretch of the archive in which one was held.
        own = passages.alias("own")
        own_ids = sa.select(own.c.id).where(own.c.session_id == sessions.c.id).correlate(sessions)
        first = own_ids.with_only_columns(sa.func.min(own.c.id)).scalar_subquery()
        last = own_ids.with_only_columns(sa.func.max(own.c.id)).scalar_subquery()
        newest = select_matching(db, [term]).with_only_columns(passages.c.id).where(_FTS.c.rowid.between(first, last))
        newest = newest.where(passages.c.session_id.concat("") == sessions.c.id).limit(1)
    else:
        # Not `@@` and `max(id)`, for which the planner may go through the whole archive once for each session.
        holds = sa.func.ts_match_vq(_VECTOR, _build_tsquery([term], any_term=False))
        newest = sa.select(sa.func.max(passages.c.id + 0)).where(passages.c.session_id == sessions.c.id, holds)
    found = sa.select(
        sa.func.coalesce(sessions.c.parent_id, sessions.c.id), newest.correlate(sessions).scalar_subquery()
    )
    family = sa.or_(sessions.c.id.in_(roots), sessions.c.parent_id.in_(roots))
    return dict(sorted((root, passage) for root, passage in db.execute(found.where(family)) if passage))


def read_texts(db: sa.Connection, ids: Sequence[int]) -> dict[int, str]:
    """Read the texts of these passages, by id."""
    select = sa.select(passages.c.id, passages.c.text)
    batches = (
        select.where(passages.c.id.in_(ids[at : at + _MAX_IDS_PER_QUERY]))
        for at in range(0, len(ids), _MAX_IDS_PER_QUERY)
    )
    return {row.id: row.text for batch in batches for row in db.execute(batch)}


def search_session(db: sa.Connection, session_id: str, query: str, limit: int) -> list[str]:
    """Find a session's passages that hold every term or, failing that, the most words."""
    mine = passages.c.session_id == session_id
    wanted = parse_terms(query)
    if not wanted:
        return [row.text for row in db.execute(select_containing(query).where(mine).limit(limit))]
    found = [row.text for row in db.execute(select_matching(db, wanted).where(mine).limit(limit))]
    if found:
        return found
    # The agent quotes from memory, so a phrase may be a little off.
    loose = parse_terms(" ".join(re.split(r'["“”„«»]', query)))
    found = [row.text for row in db.execute(select_matching(db, loose, any_term=True).where(mine).limit(200))]
    asked = set(split_words(query))
    return sorted(found, key=lambda text: -len(asked.intersection(split_words(text))))[:limit]


def _build_fts_query(wanted: Sequence[str], any_term: bool) -> str:
    operator = " OR " if any_term else " AND "
    return operator.join(f'"{term}"' for term in wanted)


def _build_tsquery(wanted: Sequence[str], any_term: bool) -> sa.ColumnElement[str]:
    operator = "||" if any_term else "&&"
    configuration: sa.ColumnElement[str] = sa.literal_column("'codeplot_words'")
    query: sa.ColumnElement[str] = sa.func.phraseto_tsquery(configuration, wanted[0])
    for term in wanted[1:]:
        query = query.op(operator)(sa.func.phraseto_tsquery(configuration, term))
    return query.self_group()

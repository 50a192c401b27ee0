"""Ways to break the server's invariants on purpose, to show that the fault run notices."""

import uuid


def deduplication():
    from storage import inbox

    add = inbox.add

    def add_with_new_key(db, session_id, key, item):
        return add(db, session_id, uuid.uuid4().hex if isinstance(item, inbox.Message) else key, item)

    inbox.add = add_with_new_key


def reconciliation():
    from bot.slack.inbound import catching_up
    from bot.slack.outbound import repairs
    from bot.slack.outbound.posting import Poster
    from storage.posts import Post

    find = Poster._find_in_slack

    async def overlook_questions(self, key, piece, doubt):
        return Post(None, "") if key.startswith("request:") else await find(self, key, piece, doubt)

    async def repair_nothing(*_):
        pass

    Poster._find_in_slack = overlook_questions
    repairs.repair_posts = catching_up.repair_posts = repair_nothing


def effects():
    """An effect is tried again when its outcome is unknown."""
    from bot.agent import tool_calls
    from bot.errors import Problem

    advance = tool_calls._check_and_run_call

    async def insist(session, call):
        try:
            return await advance(session, call)
        except Problem:
            return await advance(session, call)

    tool_calls._check_and_run_call = insist


def objections():
    """What the second reader finds never reaches the writer."""
    from bot.drafts import draft_reading

    draft_reading.send_back_objections = lambda *_: None


def markers():
    """A comment or an issue whose answer was lost is not looked for on the host."""
    from bot.repository.hosts.github_style import GitHubStyleApi
    from bot.sessions.pull_review import posting

    async def find_nothing(*_):
        return []

    posting._list_comments_with = GitHubStyleApi.list_recent_issues = find_nothing


def quotations():
    """The words that people give under a question are not found again."""
    from bot.drafts import survey_evidence

    survey_evidence.find_missing_passage = lambda said, *_, **__: said


BREAKS = {each.__name__: each for each in (deduplication, reconciliation, effects, objections, markers, quotations)}

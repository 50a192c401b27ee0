"""One of each kind of message and view, made by the real renderers from made-up sessions, for Slack to validate."""

from collections.abc import Sequence
from dataclasses import replace

from bot.agent.roles import ANVIL
from bot.agent.state.following import Feedback, FollowedBranch
from bot.agent.state.guests import Guests
from bot.agent.state.histories import TrackedRequest
from bot.agent.state.session_state import State
from bot.sessions.archive.transcript import Transcript, TranscriptMessage
from bot.slack.archive import pages
from bot.slack.archive.listing import build_heading
from bot.slack.archive.record_filter import RecordFilter, render_filter
from bot.slack.archive.record_text import render_record_text
from bot.slack.archive.search import render_search_form
from bot.slack.views import (
    activity,
    alerts,
    answers,
    blocks,
    card,
    channel_settings,
    concerns,
    credentials,
    drafts,
    forms,
    guests,
    pull_requests,
    requests,
    results,
    templates,
    votes,
)
from bot.slack.views.blocks import Piece, SlackMessage
from storage import archive, values
from storage import events as ev
from storage.channels import Channel
from storage.secrets.credentials import Credential
from storage.sessions import SessionRow
from storage.templates import Template
from storage.values import Json, Option, Person, Request

SESSION = "rehearsal"
CHANNEL = "C0000000000"
PERSON = Person(id="U0000000000", name="Ana", admin=True)
URL = "https://example.com/shop"
WORDS = "Keep each product page in the cache for five minutes."
PATH = "docs/decisions/0001-cache-product-pages.md"
CITED = values.Cited(text="shop/views.py:41", url=URL, verified=True)
CHOICE = Request(
    id="q1",
    kind="question",
    agent="Architect",
    question="Which reads should get faster first?",
    context="`shop/views.py:41` runs **three** queries.",
    options=[Option(label="Product pages", detail="Most of the traffic"), Option(label="Search")],
    recommended=1,
    citations=[CITED],
)
PUBLISHED = ev.Published(
    person=PERSON, repo="acme/shop", branch="cache", commit="0" * 40, kind="pull request", url=URL, number=1
)
KEY = Credential(
    kind="ssh_key",
    scope="example.com",
    reach="channel",
    public_key="ssh-ed25519 AAAA",
    supplier="",
    supplier_name="Ana",
)
DIFF = "-one minute\n+five minutes"
TEMPLATE = Template(name="cache", agent="dev", text=WORDS)


def list_sample_messages() -> dict[str, list[SlackMessage]]:
    """List the sample messages by the name of their kind. Some kinds take more than one message."""
    samples = _render_requests() | _render_interview() | _render_run() | _render_following()
    return {kind: [each for each in pieces if isinstance(each, SlackMessage)] for kind, pieces in samples.items()}


def list_sample_views() -> dict[str, Json]:
    """List the sample modals, and an App Home, by the name of their kind."""
    choice = _track_request()
    search = render_search_form(archive.Query(), with_box=True)
    row = SessionRow(id=SESSION, front_end="slack", agent="dev", channel=CHANNEL, owner=PERSON.id)
    said = TranscriptMessage(ANVIL.name, ANVIL.name, WORDS, attached=DIFF)
    transcript = Transcript(row, WORDS, {"Agent": ANVIL.name}, [said, said], iterations=0)
    return {
        "start form": forms.render_start_form(CHANNEL, None, WORDS, [TEMPLATE.name]),
        "answer form": forms.render_response_form(SESSION, choice, "other"),
        "change form": forms.render_response_form(SESSION, choice, "change"),
        "colleague form": forms.render_response_form(SESSION, choice, "refer"),
        "revision form": forms.render_revision_form(SESSION),
        "vote form": votes.render_vote_form(SESSION, choice, PERSON.id),
        "form that closes a vote": votes.render_closing_form(SESSION, choice),
        "reason form": concerns.render_reason_form(SESSION, 1, "concern", WORDS),
        "waiver form": alerts.render_waiver_form(SESSION),
        "token form": credentials.render_token_form(PERSON, ["git_token", "ssh_key"], KEY.scope, session=SESSION),
        "GitHub App form": credentials.render_app_form(PERSON, CHANNEL),
        "SSH form": credentials.render_ssh_form(PERSON, KEY, [replace(KEY, id="stored")], session=SESSION),
        "settings form": channel_settings.render_settings_form(Channel(CHANNEL), None, 3, for_admin=True),
        "template form": templates.render_template_form(CHANNEL, TEMPLATE, for_admin=True),
        "list of credentials": blocks.build_modal("List", credentials.render_credential_list(CHANNEL, [(KEY, None)])),
        "list of templates": blocks.build_modal("List", templates.render_template_list(CHANNEL, [TEMPLATE])),
        "transcript": pages.render_page(transcript, 0, [], note="", may_delete=True),
        "replay": pages.render_replay_step(transcript, 1),
        "register's filter": blocks.build_modal("Decisions", render_filter(RecordFilter(after="2026-01-31"), [])),
        "decision record": render_record_text([build_heading(WORDS)], WORDS * 1_000, CHANNEL, "1", 0),
        "notice": blocks.render_notice(WORDS),
        "App Home": {"type": "home", "blocks": [build_heading("Browse"), blocks.DIVIDER, *search]},
    }


def _build_state(agent: str, *events: ev.Event, assignment: values.Assignment | None = None) -> State:
    """Build the state of a session in which these events have happened."""
    state = State()
    started = ev.Started(agent=agent, owner=PERSON, goal=WORDS, autonomy=3, assignment=assignment)
    for seq, event in enumerate([started, *events], 1):
        state.apply(ev.Entry(seq, 0, event))
    return state


def _track_request(**changes: object) -> TrackedRequest:
    return TrackedRequest(CHOICE.model_copy(update=changes), seq=1, at=0, number=1)


def _render_requests() -> dict[str, Sequence[Piece]]:
    ballot = ev.VoteCast(request_id=CHOICE.id, person=PERSON, option=1, reason=WORDS)
    vote = replace(_track_request(), vote=ev.VoteOpened(request_id=CHOICE.id, person=PERSON), ballots={"": ballot})
    answer = ev.Settled(request_id=CHOICE.id, how="option", person=PERSON, answer="Product pages", option=1)
    tracked = {
        "choice": _track_request(),
        "question of fact": _track_request(several=True, recommended=None),
        "read-back": _track_request(read_back=[WORDS], options=[]),
        "clarification": _track_request(kind="clarification", best_guess=WORDS),
        "approval request": _track_request(kind="approval", shown="make test", language="sh"),
        "credential request": _track_request(kind="credential", takes_ssh=True),
        "vote": vote,
        "answered question": replace(vote, settlement=answer),
    }
    return {kind: requests.render_request(SESSION, each, timeout=300) for kind, each in tracked.items()}


def _render_interview() -> dict[str, Sequence[Piece]]:
    document = {"title": "Cache product pages", "context": WORDS, "decision": WORDS, "consequences": [WORDS]}
    drafted = ev.Drafted(
        version=1,
        kind="adr",
        document={**document, "rejected_alternatives": [], "plan": [], "citations": []},
        report={"positions": [{"user": PERSON.id, "stance": WORDS}]},
        heading="Cache product pages",
        path=PATH,
        markdown=WORDS,
        summary="One decision",
        diff=DIFF,
    )
    state = _build_state("dev", drafted, ev.ConcernRaised(person=PERSON, text=WORDS))
    guide = _build_state("ask", ev.Answered(text=WORDS, citations=[CITED]))
    rejected = ev.Rejected(version=1, person=PERSON, names=[PERSON.name], reason=WORDS, path=PATH, markdown=WORDS)
    reworded = ev.Reworded(person=PERSON, ts="", text=WORDS, request_id=CHOICE.id, offer=WORDS)
    edit = ev.RecordEdited(
        repo=PUBLISHED.repo, version=1, path=PATH, text=WORDS, diff=DIFF, gist=WORDS, is_merged=False, signers=[]
    )
    taken = ev.NumberTaken(repo=PUBLISHED.repo, path=PATH, by="0001-use-redis.md")
    followed = FollowedBranch(PUBLISHED, PATH)
    issue = ev.IssuePosted(person=PERSON, key="", repo=PUBLISHED.repo, number=2, url=URL, title=WORDS, description="")
    return {
        "card": [card.render_card(SESSION, state)],
        "draft": drafts.render_draft(SESSION, state, 1),
        "concern": [concerns.render_concern(SESSION, state.sign_off.concerns[0])],
        "approval": drafts.render_approval(ev.Approved(version=1, person=PERSON, path=PATH, markdown=WORDS), []),
        "rejection": drafts.render_rejection(rejected),
        "issue": [drafts.render_issue(issue)],
        "issue as a file": drafts.render_issue_file(ev.IssueWritten(person=PERSON, name="issue.md", text=WORDS)),
        "edited record": pull_requests.render_record_edit(SESSION, state, edit),
        "taken number": [pull_requests.render_number_taken(SESSION, state, followed, taken, is_current=True)],
        "offer to change an answer": [requests.render_change_offer(SESSION, _track_request(), reworded)],
        "relayed message": [results.render_relayed_message(ev.Heard(person=PERSON, text=WORDS))],
        "answer": answers.render_answer(SESSION, guide, 1),
        "offer to let a guest in": [guests.render_guest_offer(SESSION, Guests(), PERSON)],
        "note": [results.render_note(ev.Noted(text=WORDS, mention=[PERSON.id]))],
    }


def _render_run() -> dict[str, Sequence[Piece]]:
    checks = [values.Check(passed=True, text="Tests: passed")]
    state = _build_state("run", ev.Finished(outcome="success", summary=WORDS, diff="+cache", checks=checks))
    call = activity.CallLine("bash", "make test", {"command": "make test"}, status="ok", result="3 passed")
    progress = activity.Activity(ANVIL, started_at=0, segment=0, said=WORDS, calls={"c1": call})
    iteration = replace(progress, iteration=ev.IterationStarted(number=1, call_ids=["c1"]))
    subagent = _build_state(
        "investigator", assignment=values.Assignment(agent_id="a1", max_iterations=5, token_budget=1)
    )
    return {
        "subagent's card": [card.render_subagent_card(subagent, call.text)],
        "progress": [activity.render_activity(progress)],
        "iteration": [activity.render_activity(iteration)],
        "task tree": [results.render_task_tree(state)],
        "result": results.render_result(SESSION, state, 1),
        "failure": [results.render_halt(SESSION, ev.Halted(reason="failure", text=WORDS), is_current=True)],
    }


def _render_following() -> dict[str, Sequence[Piece]]:
    comment = values.ReviewComment(id="1", author="ben", may_write=False, text=WORDS)
    rule = values.ReviewComment(id="2", author="ana", may_write=True, text="We always keep prices in cents.")
    arrived = ev.FeedbackArrived(
        repo=PUBLISHED.repo, url=URL, comments=[comment, rule], checks=[values.CheckFailure(name="tests")]
    )
    finding = values.Finding(
        guard="cache",
        message=WORDS,
        path="shop/views.py",
        line=41,
        url=URL,
        commit="0" * 40,
        author="Ben",
        subject=WORDS,
    )
    alert = values.Alert(kind="breach", record_name="ADR 1", record_url=URL, findings=[finding])
    merged = ev.ReviewMoved(repo=PUBLISHED.repo, repo_key="", branch=PUBLISHED.branch, state="merged")
    followed = FollowedBranch(PUBLISHED, PATH)
    reviewed = _build_state("run", arrived)
    reviewed.following.feedback[0].picked.add(comment.id)
    reviewed.following.feedback[0].taken_by = PERSON
    pull = values.PullReference(number=1, name=WORDS, url=URL, review_id=SESSION)
    offer = values.Alert(kind="new_decision", text=WORDS, pull=pull)
    return {
        "replies to a review": [
            pull_requests.render_replies(SESSION, reviewed, ev.RepliesDrafted(replies={comment.id: WORDS}))
        ],
        "comparison": pull_requests.render_comparison(ev.RevisionCompared(version=2, diff=DIFF)),
        "publication": [results.render_publication(reviewed, PUBLISHED)],
        "review": [pull_requests.render_feedback(SESSION, 1, Feedback(arrived))],
        "merge": [pull_requests.render_review_end(SESSION, followed, merged, is_accepted_record=True)],
        "alert": [alerts.render_alert(SESSION, _build_state("watch", ev.Alerted(alert=alert)))],
        "alert about a pull request": [alerts.render_alert(SESSION, _build_state("watch", ev.Alerted(alert=offer)))],
    }

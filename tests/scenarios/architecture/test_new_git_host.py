"""A kind of git host that is added from outside is read, linked to and published to."""

from bot.repository.hosts import catalogue
from bot.repository.hosts.host import Api, Host, Pages
from bot.repository.hosts.values import Conversation, PullRequest
from tests.scenarios.steps import adr, supply

PROPOSALS = []


class ToyApi(Api):
    noun = "proposal"

    @staticmethod
    def build_address(server_url, project):
        return f"{server_url}/toy/{project}"

    async def create_pull_request(self, branch, base, title, body):
        url = f"https://toy.example/{self.project}/proposal/1"
        PROPOSALS.append(PullRequest(number=1, url=url, state="open", title=title, body=body, branch=branch, head=""))
        return PROPOSALS[0]

    async def read_pull_request(self, number):
        return PROPOSALS[0]

    async def read_conversation(self, pull):
        return Conversation([])

    async def is_private(self):
        return True

    async def read_branch_tip(self, *_):
        return None

    async def nothing(self, *_):
        return []

    find_pull_requests = update_pull_request = list_failed_checks = may_write = reply_to_comment = nothing
    list_open_pull_requests = nothing
    list_changed_paths = read_diff = read_issue = nothing


TOY = Host(
    name="toy",
    hostnames=r"^127\.0\.0\.1$",
    depth=2,
    pages=Pages(
        commit="at/{commit}", file="at/{commit}/{path}", line="#{first}", lines="#{first}~{last}", compare="new"
    ),
    git_user=lambda token: "toy-user",
    api=ToyApi,
)


async def test_a_toy_host(serve_for_host, host, model, ana, monkeypatch):
    monkeypatch.setitem(catalogue.HOSTS, TOY.name, TOY)
    await serve_for_host()
    model.script(adr())
    thread = await ana.start(f"dev {host.origin}/acme/shop/some/page add a cache")
    await supply(ana, await thread.wait_for("I need access"), host.token)
    draft = await thread.wait_for("version 1")
    assert b"/shop/catalog/views.py#41~58" in (await thread.file(".txt")).content
    await ana.click(draft, "Publish")
    published = await thread.wait_for("published proposal 1")
    assert "https://toy.example/acme/shop/proposal/1" in published.links
    assert "product pages" in PROPOSALS[0].title
    assert set(host.credentials) == {f"toy-user:{host.token}"}

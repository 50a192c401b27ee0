"""Bitbucket Cloud. Codeplot links to its pages, and leaves opening the pull request to a person."""

from bot.repository.hosts.host import Host, Pages


def _choose_git_user(token: str) -> str:
    is_api_token = token.startswith("ATAT")
    if is_api_token:
        return "x-bitbucket-api-token-auth"
    return "x-token-auth"


BITBUCKET = Host(
    name="bitbucket",
    hostnames=r"^(www\.|altssh\.)?bitbucket\.org$",
    aliases={"www.bitbucket.org": "bitbucket.org", "altssh.bitbucket.org": "bitbucket.org"},
    ignores_case=True,
    lower_case_keys="bitbucket",
    depth=2,
    page=r"pull-requests/\d+(/|$)",
    pages=Pages(
        commit="commits/{commit}",
        file="src/{commit}/{path}",
        line="#lines-{first}",
        lines="#lines-{first}:{last}",
        compare="pull-requests/new?source={branch}&dest={base}",
    ),
    git_user=_choose_git_user,
)

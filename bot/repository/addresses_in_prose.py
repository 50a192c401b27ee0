"""Telling a repository from the slashed words and links of ordinary sentences."""

import re

# Words that people join with a slash. A pair is prose when both halves are here.
_PAIRED = """
    a add after and api async auth authn authz await b back backend before black blue buy cd ci client close cold cons
    consumer cpu create css dark date day decode decrypt delete deserialize dev disable down download drop drag edit
    either enable encode encrypt end error errors export fail failure false front frontend get gpu green grpc he her
    him his hot html http https import in input install ios android ip js json key leader follower light load lock
    log logging login logout logs master max memory metrics min month next night no off offline on online open or out
    output pass password pause post prev primary prod producer production pros pub publish pull push put read reads
    receive redo register remove replica req request requests res response responses rest resume retry save search
    filter sort secondary send serialize server set she signin signout signup ssl staging start stop sub subscribe
    success sync tcp test time timeout tls tracing true ts udp ui undo uninstall unlock up update upload user username
    ux value week white with without write writes xml yaml year yes
"""
_TECHNOLOGIES = """
    angular apple aws azure celery chrome cookie cookies django docker dynamodb elasticsearch email fastapi firefox
    flask gcp github gitlab go google graphql java javascript jwt kafka kotlin kubernetes linux mac macos memcached
    mongo mongodb mysql node oauth oidc opensearch paypal postgres postgresql python rabbitmq rails react redis ruby
    rust safari saml session sessions slack sms sqlite sqs sso stripe svelte swift teams typescript vue windows
"""
_SOURCE_FOLDERS = """
    api app apps assets backend bin bot client cmd common components config controllers core db doc docs feat feature
    fix frontend helpers hotfix include internal lib libs migrations models modules packages pages pkg public routes
    scripts server services spec src static templates test tests tools utils views web
"""
_PAIRED_WORDS = frozenset([*_PAIRED.split(), *_TECHNOLOGIES.split()])
_FOLDER_WORDS = frozenset(_SOURCE_FOLDERS.split())
# `.js` is missing on purpose: many repositories are named like next.js.
_FILE_NAME = re.compile(r"\.(py|pyi|tsx?|jsx|java|kt|rb|php|cs|cpp|c|h|go|rs|md|txt|json|ya?ml|toml|sql|sh|html)$")
_PAGE_HOST = re.compile(
    r"https?://(?:[\w-]+\.)*(?:notion\.(?:so|site)|atlassian\.net|linear\.app|(?:figma|slack|miro|asana|trello)\.com"
    r"|(?:docs|drive)\.google\.com|sharepoint\.com|sentry\.io)/",
    re.IGNORECASE,
)


def is_page_link(word: str) -> bool:
    """Whether it is a link to a ticket, a document or a design, which is part of a goal and no repository."""
    return bool(_PAGE_HOST.match(word))


def is_likely_prose(left: str, right: str) -> bool:
    """Whether `left/right` is more likely a pair of words, a fraction or a file than a repository."""
    right = right.rstrip(".")
    return (
        (left + right).isupper()
        or (left + right).isdigit()
        or len(left) == 1
        or len(right) <= 1
        or ({left.lower(), right.lower()} <= _PAIRED_WORDS and left.lower() != right.lower())
        or left.lower() in _FOLDER_WORDS
        or bool(_FILE_NAME.search(right))
    )

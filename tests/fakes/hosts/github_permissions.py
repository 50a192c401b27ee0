"""What each kind of GitHub token may do, after the manual's pages "Permissions required for …" and "Scopes"."""

from dataclasses import dataclass, field

WORKFLOW_HOOK = """#!/bin/sh
[ -n "$REMOTE_USER" ] || exit 0
while read -r old new ref; do
    if [ -n "$(git log --format= --name-only "$new" --not --all -- .github/workflows)" ]; then
        echo 'refusing to allow a token to create or update workflow without `{}`{}' >&2
        exit 1
    fi
done
"""


@dataclass(frozen=True)
class Grant:
    kind: str  # classic, fine-grained or app
    scopes: frozenset = frozenset()  # Of a classic token.
    permissions: dict = field(default_factory=dict)  # Of the other two, such as {"Pull requests": "write"}.

    def allows(self, needs):
        """`needs` is such as "Issues: read, Pull requests: read", of which any one will do."""
        return any(self._has(*each.split(": ")) for each in needs.split(", "))

    def _has(self, permission, level):
        if self.kind == "classic":
            return "repo" in self.scopes and (permission != "Workflows" or "workflow" in self.scopes)
        if permission == "Checks" and self.kind == "fine-grained":
            return False
        return permission == "Metadata" or self.permissions.get(permission) in (level, "write")

    def build_refusal(self):
        if self.kind == "classic":
            return 404, {"message": "Not Found"}
        holder = "integration" if self.kind == "app" else "personal access token"
        return 403, {"message": f"Resource not accessible by {holder}"}

    def build_workflow_hook(self):
        """A pre-receive hook that refuses a change of a workflow file."""
        return WORKFLOW_HOOK.format(*(("workflows", " permission") if self.kind == "app" else ("workflow", " scope")))

"""What a path alone says about a file: whether it is the project's own code, or sets up a tool or a platform."""

import re
from typing import NamedTuple

from bot.repository.reading.file_roles import classify_file

_CODE_ENDINGS = tuple(
    f".{ending}"
    for ending in re.findall(
        r"\w+",
        "py js jsx mjs ts tsx vue svelte go rs java kt scala groovy clj rb rake php cs fs vb razor c cc cpp h hpp m "
        "swift dart ex exs erl hs ml lua zig sh tf proto graphql",
    )
)
_BORROWED_FOLDER = re.compile(
    r"(?:^|/)(?:_*(?:examples?|samples?|demos?|fixtures?|testdata|test_data)_*|\.?venv)/(?!.*\.(?:java|kt|scala)$)",
    re.IGNORECASE,
)
_ROUTINE_FOLDER = re.compile(
    r"(?:^|/)(?:migrat\w*|\w+_migrations|db/data|versions|locales?|i18n|static|public|assets|icons)/"
)


class Tool(NamedTuple):
    """A tool or a platform that shows by its files."""

    title: str
    pattern: str
    """Matches the end of a path, from the start of a name."""
    weight: float


_PLATFORM = 5.0
_HELPER = 3.0
TOOLS = (
    Tool("Run the services with Docker Compose", r"(?:docker-)?compose(?:[.-][\w.-]+)?\.ya?ml", _PLATFORM),
    Tool("Build a container image with Docker", r"(?:[\w-]+\.)?(?:Docker|Container)file(?:\.[\w-]+)?", _PLATFORM),
    Tool("Manage the infrastructure with Terraform", r"[^/]+\.tf", _PLATFORM),
    Tool("Manage the infrastructure with Pulumi", r"Pulumi\.ya?ml", _PLATFORM),
    Tool("Manage the infrastructure with the AWS CDK", r"cdk\.json", _PLATFORM),
    Tool("Manage the infrastructure with Bicep", r"[^/]+\.bicep", _PLATFORM),
    Tool("Set up the servers with Ansible", r"ansible\.cfg|ansible/.+\.ya?ml", _PLATFORM),
    Tool("Deploy with a Helm chart", r"Chart\.yaml", _PLATFORM),
    Tool("Deploy to Kubernetes", r"kustomization\.ya?ml|(?:k8s|kubernetes)/.+\.ya?ml", _PLATFORM),
    Tool("Deploy with the Serverless Framework", r"serverless\.ya?ml", _PLATFORM),
    Tool("Deploy to Fly.io", r"fly\.toml", _PLATFORM),
    Tool("Deploy to Vercel", r"vercel\.json", _PLATFORM),
    Tool("Deploy to Netlify", r"netlify\.toml", _PLATFORM),
    Tool("Deploy to Cloudflare Workers", r"wrangler\.(?:toml|jsonc?)", _PLATFORM),
    Tool("Deploy to Heroku", r"heroku\.yml", _PLATFORM),
    Tool("Declare the processes in a Procfile", r"Procfile", _HELPER),
    Tool("Serve through nginx", r"nginx\.conf", _HELPER),
    Tool("Run CI on GitHub Actions", r"\.github/workflows/[^/]+\.ya?ml", _PLATFORM),
    Tool("Run CI on GitLab", r"\.gitlab-ci\.yml", _PLATFORM),
    Tool("Run CI on CircleCI", r"\.circleci/config\.yml", _PLATFORM),
    Tool("Run CI on Travis", r"\.travis\.yml", _PLATFORM),
    Tool("Run CI on Jenkins", r"Jenkinsfile", _PLATFORM),
    Tool("Run CI on Azure Pipelines", r"azure-pipelines\.ya?ml", _PLATFORM),
    Tool("Run CI on Buildkite", r"\.buildkite/[^/]+\.ya?ml", _PLATFORM),
    Tool("Describe the API with OpenAPI", r"(?:openapi|swagger)[\w.-]*\.(?:json|ya?ml)", _PLATFORM),
    Tool("Define messages with Protocol Buffers", r"[^/]+\.proto", _PLATFORM),
    Tool("Define an API with GraphQL", r"[^/]+\.graphqls?", _PLATFORM),
    Tool("Write code in TypeScript", r"tsconfig\.json", _PLATFORM),
    Tool("Build with Bazel", r"(?:MODULE|WORKSPACE)\.bazel", _PLATFORM),
    Tool("Build with Gradle", r"build\.gradle(?:\.kts)?", _PLATFORM),
    Tool("Build with CMake", r"CMakeLists\.txt", _HELPER),
    Tool("Build with Nix", r"(?:flake|default|shell)\.nix", _HELPER),
    Tool("Build the packages with Turborepo", r"turbo\.json", _HELPER),
    Tool("Build the packages with Nx", r"nx\.json", _HELPER),
    Tool("Release with GoReleaser", r"\.goreleaser\.ya?ml", _HELPER),
    Tool("Install packages with pnpm", r"pnpm-lock\.yaml", _HELPER),
    Tool("Install packages with Yarn", r"yarn\.lock", _HELPER),
    Tool("Install packages with Bun", r"bun\.lockb?", _HELPER),
    Tool("Install packages with uv", r"uv\.lock", _HELPER),
    Tool("Install packages with Poetry", r"poetry\.lock", _HELPER),
    Tool("Update dependencies with Dependabot", r"\.github/dependabot\.ya?ml", _HELPER),
    Tool("Update dependencies with Renovate", r"\.?renovate(?:rc)?\.json5?", _HELPER),
    Tool("Check each commit with pre-commit", r"\.pre-commit-config\.yaml", _HELPER),
    Tool("Lint with golangci-lint", r"\.golangci\.(?:ya?ml|toml)", _HELPER),
    Tool("Develop in a dev container", r"\.devcontainer(?:/.+|\.json)", _HELPER),
)
_TOOL_FILE = re.compile("(?:^|/)(?:" + "|".join(f"({tool.pattern})" for tool in TOOLS) + r")\Z")
_TOOL_CODE_ENDINGS = (".tf", ".proto", ".graphql")


def is_borrowed(path: str) -> bool:
    """Whether a file is an example, a test's data, or generated or copied code, going by its folders."""
    return bool(_BORROWED_FOLDER.search(path)) or classify_file(f"{path.rpartition('/')[0]}/") == "generated"


def is_own_code(path: str) -> bool:
    """Whether a file is source code that someone designed: not a test, a migration, a translation or a copy."""
    if not path.endswith(_CODE_ENDINGS) or path.endswith("/__init__.py"):
        return False
    return classify_file(path) == "source" and not _ROUTINE_FOLDER.search(path) and not _BORROWED_FOLDER.search(path)


def find_tool(path: str) -> Tool | None:
    """Finds the tool or platform that a file sets up, if it does."""
    if path.endswith(_CODE_ENDINGS) and not path.endswith(_TOOL_CODE_ENDINGS):
        return None
    found = _TOOL_FILE.search(path)
    if not found or not found.lastindex or is_borrowed(path) or path.startswith("contrib/"):
        return None
    return TOOLS[found.lastindex - 1]

"""Keeps released import paths working, by forwarding them to where the code is today.

Codeplot's own code uses none of the old paths.
"""

import importlib
import sys
from collections.abc import Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

MODULES = {
    "bot.agent.asking": "bot.agent.requests",
    "bot.agent.calling": "bot.agent.tool_calls",
    "bot.agent.clarifying": "bot.agent.clarification",
    "bot.config": "bot.settings",
    "bot.documents.filenames": "bot.register.filenames",
    "bot.documents.markup": "bot.documents.prose",
    "bot.documents.outline": "bot.register.outline",
    "bot.repository.checkouts": "bot.repository.checkout_store",
    "bot.repository.workdir": "bot.repository.user_directory",
    "bot.repository.worktree": "bot.repository.checkout_files",
    "bot.sessions.answering": "bot.sessions.answers",
    "bot.sessions.beginning": "bot.sessions.briefing",
    "bot.sessions.deleting": "bot.sessions.delete",
    "bot.sessions.dispatch": "bot.sessions.local_dispatcher",
    "bot.sessions.hearing": "bot.sessions.messages",
    "bot.sessions.jobs": "bot.sessions.replica_dispatcher",
    "bot.sessions.listening": "bot.sessions.inbox",
    "bot.sessions.shipping": "bot.sessions.publish",
    "bot.sessions.starting": "bot.sessions.create",
    "bot.setting_values": "bot.settings.forms",
    "bot.slack.archive.figures": "bot.slack.archive.stats",
    "bot.slack.archive.reading": "bot.slack.archive.session_modal",
    "bot.slack.archive.remembered": "bot.slack.archive.memory",
    "bot.slack.archive.searching": "bot.slack.archive.search",
    "bot.slack.archive.showing": "bot.slack.archive.modals",
    "bot.slack.inbound.payloads": "bot.slack.payloads",
}
"""Each module that was renamed, and its name today."""

NAMES = {
    "bot.credential_file.Entry": "bot.credential_file.ImportedEntry",
    "bot.slack.client.Refused": "bot.slack.client.SlackRefused",
    "bot.slack.views.blocks.Message": "bot.slack.views.blocks.SlackMessage",
    "bot.sessions.archive.transcript.Message": "bot.sessions.archive.transcript.TranscriptMessage",
    "bot.agent.services.Earlier": "bot.agent.services.EarlierMessage",
    "bot.slack.outbound.thread.Draw": "bot.slack.outbound.document_items.Drawing",
    "bot.slack.outbound.thread.Item": "bot.slack.outbound.thread.ThreadItem",
    "bot.terminal.conversation.Conversation": "bot.terminal.conversation.TerminalConversation",
    "bot.terminal.menus.Choice": "bot.terminal.menus.MenuChoice",
    "bot.tools.drivers.mcp_connection.Connection": "bot.tools.drivers.mcp_connection.McpConnection",
    "bot.tools.drafting.latest": "bot.tools.recording.latest",
    "bot.cli.guided.KEY_PLACE": "bot.cli.model_checks.KEY_PLACE",
    "bot.cli.checks.MODEL_ADVICE": "bot.cli.model_checks.MODEL_ADVICE",
    "bot.cli.checks.UnlistedModel": "bot.cli.verdicts.UnlistedModel",
    "bot.cli.checks.model": "bot.cli.model_checks.model",
    "bot.agent.model.DEFAULT_OUTPUT": "bot.agent.models.facts.DEFAULT_OUTPUT",
    "bot.agent.model.MAX_OUTPUT": "bot.agent.models.facts.MAX_OUTPUT",
    "bot.cli.app": "bot.cli.commands.app",
    "bot.agent.roles.BY_NAME": "bot.agent.kinds.BY_NAME",
    "bot.agent.roles.ROLES": "bot.agent.kinds.ROLES",
    "bot.documents.layout.learn_layout": "bot.documents.learning.learn_layout",
    "bot.documents.naming.prd_path": "bot.documents.kinds.prd.prd_path",
    "bot.documents.prose.Markup": "bot.documents.prose.ModelText",
    "bot.documents.record.Decision": "bot.documents.record.DecidedQuestion",
    "bot.documents.record.Earlier": "bot.documents.record.ChangedAnswer",
    "bot.documents.schema.Adr": "bot.documents.adr_content.Adr",
    "bot.documents.schema.Alternative": "bot.documents.adr_content.Alternative",
    "bot.documents.schema.Goal": "bot.documents.kinds.prd.Goal",
    "bot.documents.schema.Prd": "bot.documents.kinds.prd.Prd",
    "bot.documents.schema.Requirement": "bot.documents.kinds.prd.Requirement",
    "bot.documents.schema.Step": "bot.documents.adr_content.Step",
    "bot.documents.schema.parse_document": "bot.documents.kinds.parse_document",
    "bot.documents.sections.Part": "bot.documents.sections.ArrangedSection",
    "bot.documents.status.status_of": "bot.register.status.status_of",
    "bot.register.filenames.MARKDOWN": "bot.register.markups.markdown.SUFFIXES",
    "bot.register.outline.markdown_parser": "bot.register.markups.markdown.markdown_parser",
    "bot.register.outline.read_text": "bot.documents.reading.read_text",
    "bot.monitoring.SHAKEN_FOR": "storage.database.SHAKEN_FOR",
    "bot.slack.views.results.GIST": "bot.slack.views.drafts.GIST",
    "bot.slack.views.results.approved": "bot.slack.views.drafts.approved",
    "bot.slack.views.results.draft": "bot.slack.views.drafts.draft",
    "bot.slack.inbound.catching_up.SHAKEN_FOR": "storage.database.SHAKEN_FOR",
    "bot.repository.git.AUTHOR_EMAIL": "bot.repository.environment.AUTHOR_EMAIL",
    "bot.repository.ssh.make_deploy_key": "bot.repository.ssh_keys.make_deploy_key",
    "bot.repository.ssh.public_half": "bot.repository.ssh_keys.public_half",
    "bot.repository.objects.Entry": "bot.repository.objects.TreeEntry",
    "bot.repository.processes.Finished": "bot.repository.processes.ProgramResult",
    "storage.archive.Found": "storage.archive.FoundSession",
    "bot.repository.objects.MAX_MATCHES": "bot.repository.code_search.MAX_MATCHES",
    "bot.repository.objects.grep": "bot.repository.code_search.grep",
    "bot.repository.processes.inherited": "bot.repository.environment.inherited",
    "bot.repository.failures.explain": "bot.repository.git_errors.explain",
    "bot.sessions.publish.judge": "bot.sessions.verdicts.judge",
    "bot.repository.tree.Encoding": "bot.decoding.Encoding",
    "bot.repository.tree.decode": "bot.decoding.decode",
    "bot.repository.tree.encoding_of": "bot.decoding.encoding_of",
}
"""Each name that left a module or was renamed in it, and its place today. The module is given by today's name."""

_MODULES_LEFT = {name.rpartition(".")[0] for name in NAMES}


class Forwarder:
    """Answers imports of the modules in the two tables, and leaves all others to Python."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname in MODULES:
            return ModuleSpec(fullname, _RenamedModule(fullname, ""))
        if fullname in _MODULES_LEFT and (spec := PathFinder.find_spec(fullname, path)) and spec.origin:
            spec.loader = _ModuleWithMovedNames(fullname, spec.origin)
            return spec
        return None


class _RenamedModule(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MODULES[module.__name__])


class _ModuleWithMovedNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = partial(_moved_name, module.__name__)


def _moved_name(module: str, name: str) -> object:
    if f"{module}.{name}" not in NAMES:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    new_module, _, new_name = NAMES[f"{module}.{name}"].rpartition(".")
    return getattr(importlib.import_module(new_module), new_name)

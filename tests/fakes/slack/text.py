"""Text as Slack encodes it on the way in, and as people see it on the way out."""

import re

TYPED = re.compile(
    r"(?P<markup><[@#!][^<>\s]+>)"
    r"|(?P<url>https?://[^\s<>]*[^\s<>.,;:!?)'\"`])"
    r"|(?P<mail>(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+)"
    r"|[&<>]"
)
MARKUP = re.compile(r"<([@#!][^<>|]+|(?:https?|mailto|slack):[^<>|]+)(?:\|([^<>]*))?>")
CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)


def escape(text):
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(text):
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def encode(typed):
    """Escape what a person typed and wrap its links. Mentions, written `<@U1>`, pass as they are."""

    def wrap(match):
        if match["url"]:
            return f"<{escape(match[0])}>"
        if match["mail"]:
            return f"<mailto:{match[0]}|{match[0]}>"
        return match["markup"] or escape(match[0])

    return TYPED.sub(wrap, typed)


class Reading:
    """Reads blocks as a person would, and notes the live mentions and links on the way."""

    def __init__(self, names):
        self.names, self.mentions, self.links = names, [], []

    def mrkdwn(self, text):
        return unescape(MARKUP.sub(self._markup, text))

    def _markup(self, match):
        target, label = match.groups()
        if target[0] == "#" or target.startswith("!date"):
            return label or "#" + self.names.get(target[1:], target[1:])
        if target[0] in "@!":
            self.mentions.append(target[1:])
            return "@" + self.names.get(target[1:], target[1:])
        self.links.append(unescape(target))
        return label or target

    def markdown(self, text):
        parts = CODE.split(text)
        for prose in parts[::2]:
            self.links += re.findall(r"\]\((https?://[^)\s]+)\)", prose)
        return "".join(part if index % 2 else self.mrkdwn(part) for index, part in enumerate(parts))

    def read(self, node):
        if isinstance(node, list):
            return "\n".join(filter(None, map(self.read, node)))
        if not isinstance(node, dict):
            return node or ""
        match node.get("type"):
            case "mrkdwn":
                return self.mrkdwn(node["text"])
            case "markdown":
                return self.markdown(node["text"])
            case "plain_text":
                return unescape(node["text"])
            case "user":
                return self.mrkdwn(f"<@{node['user_id']}>")
            case "broadcast":
                return self.mrkdwn(f"<!{node['range']}>")
            case "emoji":
                return f":{node['name']}:"
        return self.read_element(node)

    def read_element(self, node):
        match node.get("type"):
            case "link" | "url":
                self.links.append(node["url"])
                return node.get("text", node["url"])
            case "button":
                self.links += [node["url"]] if "url" in node else []
                return f"[{self.read(node['text'])}]"
            case "overflow":
                return "[⋯]"
            case "checkboxes" | "radio_buttons":
                return self.read(node["options"])
            case "rich_text_section" | "rich_text_preformatted" | "rich_text_quote":
                return "".join(map(self.read, node["elements"]))
            case "actions" | "context":
                return " ".join(filter(None, map(self.read, node["elements"])))
        shown = "title label text fields description details output tasks rows elements element accessory hint"
        return self.read([node[key] for key in [*shown.split(), "initial_value", "initial_option"] if key in node])

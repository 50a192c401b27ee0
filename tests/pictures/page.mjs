// A page of messages and views. The renderer draws the blocks; the names, files and frames around them are drawn here.
import { createElement as h } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import { Message } from "slack-blocks-to-jsx";

const STYLES = [
  ...["400", "700", "900"].map((weight) => `node_modules/@fontsource/lato/latin-${weight}.css`),
  "node_modules/slack-blocks-to-jsx/dist/style.css",
  "page.css",
];
const ICONS = { ":hammer:": "🔨", ":mag:": "🔍", ":thread:": "🧵", ":hammer_and_pick:": "⚒️" };
const LABEL = "A scripted conversation, drawn by a third-party Block Kit renderer";

const div = (className, ...children) => h("div", { className }, ...children);

// The renderer differs from Slack in three ways. It takes `verbatim` to turn off all formatting, where Slack only stops
// linking bare names; it formats plain text; and it shows a select's initial option only once scripts have run.
function asSlackReads(key, node) {
  if (node?.type === "mrkdwn") return { ...node, verbatim: false };
  if (node?.type === "plain_text") return { ...node, verbatim: key !== "label" }; // It sets labels in bold itself.
  if (node?.type === "static_select" && node.initial_option) return { ...node, placeholder: node.initial_option.text };
  return node;
}

function blocksOf(surface, names) {
  const known = Object.entries(names).map(([id, name]) => ({ id, name }));
  const blocks = surface.blocks ?? (surface.text ? [{ type: "section", text: { type: "mrkdwn", text: surface.text } }] : []);
  const data = { users: known, channels: known };
  return h(Message, { blocks: JSON.parse(JSON.stringify(blocks), asSlackReads), data, theme: "light", name: "", logo: "", withoutWrapper: true });
}

function message(surface, names) {
  const icon = ICONS[surface.icon_emoji ?? surface.icons?.emoji];
  return div(
    `message ${surface.is_root ? "root" : ""}`,
    div(`avatar ${icon ? "icon" : surface.from_bot ? "bot" : ""}`, icon ?? surface.name[0]),
    div(
      "body",
      div("name", surface.name, surface.from_bot && h("span", null, "APP")),
      blocksOf(surface, names),
      ...(surface.files ?? []).map((file) => div("file", `📄 ${file.title ?? file.name}`)),
    ),
  );
}

function view(surface, names) {
  const buttons = [surface.close, surface.submit].filter(Boolean).map((label) => div("button", label.text));
  const title = div("title", surface.title?.text ?? "Codeplot · Home");
  return div("view", title, blocksOf(surface, names), buttons.length > 0 && div("buttons", ...buttons));
}

export function page(columns, names) {
  const draw = (surface) => (surface.type === "message" ? message : view)(surface, names);
  const column = ({ surfaces, width }) => h("section", { style: { width } }, ...surfaces.map(draw));
  const head = h("head", null, h("meta", { charSet: "utf-8" }), ...STYLES.map((href) => h("link", { rel: "stylesheet", href })));
  const body = h("body", null, h("main", null, ...columns.map(column)), h("footer", null, LABEL));
  return `<!doctype html>${renderToStaticMarkup(h("html", null, head, body))}`;
}

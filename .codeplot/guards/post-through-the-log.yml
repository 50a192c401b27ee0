record: docs/decisions/0002-store-before-slack-is-told.md
message: Emit an event and let the thread updater post it, or a crash can lose or double the message.
level: error
include: [/bot/]
exclude:
  - /bot/slack/outbound/
  - /bot/slack/inbound/commands.py
language: python
rule:
  pattern: $CLIENT.call("chat.postMessage", $$$)
examples:
  breaks:
    - await slack.client.call("chat.postMessage", channel=channel, text=text)
  fine:
    - await slack.client.call("chat.postEphemeral", channel=channel, user=user)

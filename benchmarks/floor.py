"""The least that a Slack bot can do with a model: relay a thread and post the reply, storing nothing.

Benchmarks measure Codeplot's overhead against it.
"""

import asyncio
import os

from aiohttp import ClientSession
from anthropic import AsyncAnthropic
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient


async def main() -> None:
    base_url = os.environ.get("SLACK_API_URL", AsyncWebClient.BASE_URL)
    slack = AsyncWebClient(os.environ["SLACK_BOT_TOKEN"], base_url=base_url, session=ClientSession())
    app, model = AsyncApp(client=slack), AsyncAnthropic()

    @app.event("message")
    async def relay(event: dict) -> None:
        if "bot_id" in event or "subtype" in event:
            return
        channel, thread_ts = event["channel"], event.get("thread_ts", event["ts"])
        thread = await slack.conversations_replies(channel=channel, ts=thread_ts, latest=event["ts"], inclusive=True)
        messages = [
            {"role": "assistant" if "bot_id" in m else "user", "content": m["text"]} for m in thread["messages"]
        ]
        name = os.environ.get("CODEPLOT_MODEL", "claude-sonnet-5-6")
        async with model.messages.stream(model=name, max_tokens=4096, messages=messages) as stream:
            reply = await stream.get_final_text()
        await slack.chat_postMessage(channel=channel, thread_ts=thread_ts, text=reply)

    await AsyncSocketModeHandler(app, os.environ["SLACK_APP_TOKEN"]).start_async()


if __name__ == "__main__":
    asyncio.run(main())

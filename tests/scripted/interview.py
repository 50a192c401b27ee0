"""Ana and Ben decide how to cache the shop's product pages. What the model says is true of tests/fakes/shop.py."""

from tests.fakes.model import ask, call

VIEWS = "shop/catalog/views.py"
PAGE, SEARCH, SET_PRICE, QUERY = f"{VIEWS}:41-58", f"{VIEWS}:23-29", f"{VIEWS}:61-63", "shop/db.py:4-6"

FACTS = call(
    "ask_question",
    question="Which of these are true of the shop today?",
    options=["Product pages are the busiest", "Few searches repeat", "Prices change many times a day"],
    several=True,
    context=f"`{PAGE}` runs three queries for each product page, and `{SEARCH}` scans the whole table.",
    citations=[PAGE, SEARCH],
    phase="Clarify",
    questions_left=2,
)
STALE = ask(
    "How fresh must “in stock” be?",
    ("Always live", "cache the rest, and keep one query"),
    ("Up to a minute old", "no queries, but it may oversell"),
    context=f"Prices change only in `{SET_PRICE}`, which can clear the cache. Nothing here writes stock.",
    citations=[SET_PRICE],
    phase="Validate",
    questions_left=1,
)
WHERE = ask(
    "Where should the cache live?",
    ("In each process", "no new service, but a price change clears only one process"),
    ("Redis", "one copy for all processes, and one more service to run"),
    context="`pyproject.toml` lists no dependencies, and the code does not say how many processes serve the shop.",
    citations=["pyproject.toml"],
    phase="Propose",
)
READ_BACK = call(
    "ask_question",
    question="Before I draft, is this right?",
    read_back=[
        "A product and its average stars stay cached for five minutes.",
        "If Redis is down, the page reads SQLite.",
        "A cache in each process lost because a price change would clear one worker of the four.",
    ],
)
ADR = call(
    "submit_adr",
    title="Cache product pages in Redis",
    context=(
        f"The product page is the shop's busiest. Each view runs three queries, for the product, its reviews and its "
        f"stock (`{PAGE}`), and each query opens its own SQLite connection (`{QUERY}`). The only write to a product is "
        f"`set_price` (`{SET_PRICE}`). Stock and reviews are written outside this repository. Four workers serve the "
        "shop, and the team already runs Redis."
    ),
    decision=(
        "We will keep each product and its average stars in Redis for five minutes, keyed by id. `set_price` "
        "deletes that key after its update. Stock is read on every view. If Redis is down, the page reads SQLite."
    ),
    rejected_alternatives=[
        {"option": "A cache in each process", "reason": "A price change would clear one worker of the four."},
        {"option": "Caching stock too", "reason": "Nothing here sees stock change, so sold-out products would linger."},
        {"option": "Caching search results", "reason": "Few searches repeat, so most would still scan the table."},
    ],
    consequences=[
        "Good: a cached page takes one query instead of three.",
        "Bad: a new review can take five minutes to move the stars.",
        "Bad: the shop gains its first dependency, and any new write to a product must delete its key.",
    ],
    plan=[
        {
            "title": "Add a Redis cache that falls back to its loader",
            "files": ["pyproject.toml"],
            "new_files": ["shop/cache.py", "tests/test_cache.py"],
            "done_when": "Tests show a hit, an expiry, and a correct value while Redis is stopped.",
        },
        {
            "title": "Read through it in product_page, and clear it in set_price",
            "files": [VIEWS],
            "new_files": ["tests/test_product_page.py"],
            "done_when": "A second view runs only the stock query, and a view after `set_price` shows the new price.",
        },
    ],
    citations=[PAGE, SET_PRICE, QUERY],
    open_questions=["Can whatever writes reviews delete the product's key too?"],
)


async def interview(stage):
    """Returns the accepted ADR's file."""
    ana, ben, scene = stage.slack.ana, stage.slack.ben, stage.audience.scene
    reads = call("read_file", path=VIEWS) + call("read_file", path="shop/db.py")
    stage.model.script(reads, FACTS, STALE, WHERE, READ_BACK, ADR, role="Architect")

    thread = await stage.start(ana, "dev")
    await thread.wait_for("What do you want to build?")
    await thread.card_says("Waiting for a reply")
    await stage.say(ana, thread, "I want to add a caching layer.")
    facts = await thread.wait_for("Which of these are true")
    await thread.card_says("Waiting for an answer")
    await scene("facts", thread.card, facts)
    await stage.audience.before(ben, "ticks 1 and 2, and clicks [Send]")
    await ben.click(facts, "Send", {"Tick any": ["1.", "2."]})
    await thread.wait_for("from Ben")
    freshness = await thread.wait_for("How fresh")
    await thread.card_says("an answer · Validate")
    await scene("asking", thread.card, facts.now, freshness)

    await stage.click(ana, freshness, "1 Always live")
    place = await thread.wait_for("Where should the cache live?")
    await thread.card_says("Propose")
    await stage.click(ana, await thread.wait_for("chosen by Ana"), "Add why")
    await ana.submit(await ana.modal("Why?"), {"Why?": "We must never sell what we do not have."})
    await thread.wait_for("Ana: We must never sell")

    await stage.say(ben, thread, "Redis: we have four workers, and run it already.")
    statements = await thread.wait_for("is this right?")
    await thread.wait_for("Answered by Ben")
    await scene("reading-back", *(message for message in thread.messages if message.ts >= place.ts))
    await stage.click(ben, statements, "Confirm")
    draft = await thread.wait_for("ADR 1")
    await thread.card_says("review the draft")
    await thread.wait_for("Confirmed by Ben")
    await scene("drafted", freshness.now, *(message for message in thread.messages if message.ts >= statements.ts))

    await stage.click(ana, draft, "Approve")
    accepted = await thread.file(".md", count=2)
    await thread.wait_for("approved by Ana")
    await thread.card_says("Done")
    await scene("accepted", *thread.messages)
    return accepted

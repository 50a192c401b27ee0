"""Questions of fact, Add why, the read-back and the offer to stop, in Slack."""

from tests.fakes.model import ask, call, text

STATEMENTS = ["Pages expire after 300 s.", "Memcached lost: *nobody* <here> runs it, see [x](y)."]


def ask_fact(question="Which of these have you ruled out?", options=("A CDN", "Read replicas", "More RAM"), **more):
    return call("ask_question", question=question, options=list(options), several=True, **more)


def read_back(statements=STATEMENTS, **more):
    return call("ask_question", question="Is this right?", read_back=list(statements), **more)


async def test_a_fact_a_reason_and_a_read_back_reach_the_agent_across_a_restart(bot, model, ana, ben, guest):
    model.script(
        call("read_file", path="README.md") + call("search_code", pattern="def .*cache") + call("git_log"),
        ask_fact(questions_left=2, context="It is a shop.", citations=["README.md:1"]),
        ask("Which store?", "Redis", "Memcached", questions_left=0),
        read_back(),
        text("Noted."),
    )
    thread = await ana.start("dev add a cache")
    fact = await thread.wait_for("ruled out?")
    assert "Question 1 of about 3" in fact.text
    assert "Recommended" not in fact.text and "README" not in fact.text
    assert "Ask the team" not in fact.options
    assert (await thread.wait_for("📖")).text == "📖 Read 1 file and the history"

    await ben.click(fact, "Send")
    await ben.private_note("Tick an option or write something")
    await ben.click(fact, "Send", {"Tick any": ["1.", "3."], "Your words": "Both cost too much."})
    choice = await thread.wait_for("Which store?")
    assert "Ben ticked: A CDN; More RAM\nIn their own words: Both cost too much." in model.requests[-1].last
    await thread.wait_for("✓ A CDN; More RAM — Both cost too much, from Ben")
    assert "Add why" not in fact.now.buttons

    await ana.click(choice, "1 ")
    statements = await thread.wait_for("Is this right?")
    assert all(statement in statements.text for statement in STATEMENTS)
    await bot.restart()
    await ana.click(await thread.wait_for("chosen by Ana"), "Add why")
    await ana.submit(await ana.modal("Why?"), {"Why?": "We run it already."})
    await thread.wait_for("Ana: We run it already.")
    assert len(model.requests) == 4, "A reason does not wake the agent while a question is open"

    await guest.click(statements, "Confirm")
    await guest.private_note("member")
    await ben.click(statements, "Confirm")
    await thread.wait_for("Noted.")
    assert "We run it already." in model.requests[-1].last
    assert "Ben confirmed every statement" in model.requests[-1].last
    assert STATEMENTS[0] in (await thread.wait_for("Confirmed by Ben")).text


async def test_typed_numbers_are_logged_in_the_options_words_and_shown_once(bot, model, ana):
    model.script(ask_fact(), ask("Which store?", "Redis", "Memcached"), ask("Which pages?", "All", "Some"))
    thread = await ana.start("dev add a cache")
    fact = await thread.wait_for("ruled out?")
    await ana.say(thread, "1 and 3, because of the bill")
    await thread.wait_for("Which store?")
    assert "Ana ticked: A CDN; More RAM\nIn their own words: because of the bill" in model.requests[-1].last
    await ana.say(thread, "1 and 2")
    await thread.wait_for("Answered by Ana below (1: Redis; 2: Memcached)")
    assert not thread.saying("of the bill")

    model.script(text("Noted."))
    await ana.click(await thread.wait_for("✓ A CDN; More RAM, from Ana"), "Change answer")
    await ana.submit(await ana.modal("Tick any"), {"Tick any": ["2 "]})
    await thread.wait_for("✓ Read replicas, from Ana")
    assert "Earlier, Ana: A CDN; More RAM" in fact.now.text


async def test_a_correction_confirms_nothing_and_draft_skips_the_read_back(bot, model, ana):
    model.script(read_back(), read_back(["Pages expire after 60 s."]), text("Drafting."))
    thread = await ana.start("dev add a cache")
    first = await thread.wait_for("300 s")
    await ana.say(thread, "It is 60 s.")
    second = await thread.wait_for("Pages expire after 60 s.")
    assert "confirms none of the statements" in model.requests[-1].last
    await thread.wait_for("Not confirmed: Ana replied below")
    await ana.click(first, "Confirm")
    await ana.private_note("Ana corrected it")
    await ana.click(second, "Draft now")
    await thread.wait_for("Skipped by Ana")
    await thread.wait_for("Drafting.")
    assert "none of the statements is confirmed" in model.requests[-1].last


async def test_confirm_on_a_replaced_read_back_does_not_confirm_other_statements(bot, model, ana):
    model.script(read_back(), read_back(["Pages never expire."], again=True))
    thread = await ana.start("dev add a cache")
    first = await thread.wait_for("300 s")
    await ana.say(thread, "Why 300?")
    await thread.wait_for("Pages never expire.")
    await ana.click(first, "Confirm")
    await ana.private_note("withdrawn")
    assert not thread.saying("Confirmed by")


async def test_a_choice_needs_a_recommendation_and_a_fact_may_have_none(bot, model, ana):
    long_label = "A store that the platform team runs for us"
    model.script(
        ask("Which store?", "Redis", "Memcached", recommended=None),
        ask_fact(recommended=1),
        ask("Which store?", "Redis", long_label),
    )
    thread = await ana.start("dev add a cache")
    question = await thread.wait_for(long_label)
    assert "recommended must be from 1 to 2" in model.requests[1].last
    assert "recommends nothing" in model.requests[2].last
    assert question.buttons == ["1", "2", "Other…"]


async def test_a_yes_is_no_confirmation_and_change_answer_takes_one_back(bot, model, ana):
    model.script(read_back(), text("Please press Confirm."), text("Thanks."), text("I see."))
    thread = await ana.start("pm add a cache")
    statements = await thread.wait_for("300 s")
    await ana.say(thread, "yes")
    await thread.wait_for("Please press Confirm.")
    await ana.click(statements, "Confirm")
    await thread.wait_for("Thanks.")
    assert "Ana confirmed every statement" in model.requests[-1].last
    await ana.click(await thread.wait_for("Confirmed by Ana"), "Change answer")
    await ana.submit(await ana.modal("300 s"), {"What is wrong?": "It is 60 s."})
    await thread.wait_for("Corrected by Ana: It is 60 s")
    await thread.wait_for("I see.")
    assert "took back the confirmation" in model.requests[-1].last


async def test_write_this_down_reads_back_after_its_two_questions_and_a_vote_takes_a_why(bot, slack, model, ana, ben):
    long_option = "A content delivery network, since prices differ by customer & pages by region"
    model.script(ask_fact(options=[long_option, "More RAM"]), ask("Which store?", "Redis", "Memcached"), read_back())
    thread = (await ben.say(slack.general, "So it is Redis.")).thread
    await ana.say(thread, f"{slack.mention} write this down")
    await ben.click(await thread.wait_for(long_option), "Send", {"Tick any": ["1"]})
    await ben.click(await thread.wait_for("Which store?"), "Ask the team")
    await ana.click(await thread.wait_for("Nobody has voted"), "Close the vote")
    await ana.submit(await ana.modal("Decision"), {"Decision": "1 "})
    await thread.wait_for("Is this right?")
    await ben.click(await thread.wait_for("chosen by Ana"), "Add why")
    await ben.submit(await ben.modal("Why?"), {"Why?": "We run it already."})
    await thread.wait_for("Ben: We run it already.")


async def test_the_offer_to_stop_ends_the_session_and_a_reply_takes_it_up(bot, model, ana):
    offer = ask("This is easy to undo. Stop here?", "No record", "Go on", stop_option=1)
    model.script(call("read_file", path="README.md") + offer, ask("Which name?", "Cart", "Basket"))
    thread = await ana.start("dev rename a variable")
    await ana.click(await thread.wait_for("Stop here?"), "1 ")
    await thread.wait_for("Ended with no record.")
    await thread.card_says("Done · success")
    assert len(model.requests) == 1
    await ana.say(thread, "Let us write one after all.")
    await thread.wait_for("Which name?")
    await thread.card_says("Waiting for an answer")


async def test_a_question_may_name_a_file_that_a_teammate_proposed_and_no_other_that_is_missing(bot, model, ana):
    model.script(ask_fact("Is `shop/gone.py` in use?"), ask_fact("What goes into `shop/limits.py`?"))
    thread = await ana.start("dev keep the limits in shop/limits.py.")
    asked = await thread.wait_for("What goes into")
    assert "shop/gone.py" in model.requests[1].last and len(model.requests) == 2
    assert "unverified" not in asked.text


async def test_a_guests_ticks_and_reason_wait_for_a_member_and_are_then_marked(bot, model, ana, guest):
    model.script(ask_fact(), ask("Which store?", "Redis", "Memcached"), ask("Which pages?", "All", "Some"))
    model.script(text("Noted."))
    thread = await ana.start("dev add a cache")
    await guest.click(await thread.wait_for("ruled out?"), "Send", {"Tick any": ["1."], "Your words": "It leaks."})
    await guest.private_note("waits until a member")
    assert len(model.requests) == 1
    await ana.click(await thread.wait_for("take part"), "Let")
    await guest.click(await thread.wait_for("Which store?"), "1 ")
    assert "(a guest) ticked: A CDN\nIn their own words: It leaks." in model.requests[1].last
    last = await thread.wait_for("Which pages?")
    await guest.click(await thread.wait_for("✓ Redis"), "Add why")
    await guest.submit(await guest.modal("Why?"), {"Why?": "We run it already."})
    await thread.wait_for("(a guest): We run it already.")
    await ana.click(last, "1 ")
    await thread.wait_for("Noted.")
    assert "We run it already." in model.requests[-1].last

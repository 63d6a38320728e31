"""People's own wording, through the real reader. Each kind is put in several ways."""

import asyncio

import pytest

from app.settings import SAMPLE_SHOP, Settings
from app.team import Team
from app.threads import MemoryThreads

pytestmark = pytest.mark.embedded

KINDS = {
    "22 unfulfilled orders": ["how many orders haven't shipped yet", "orders still waiting to go out?"],
    "1.45 days": ["average time to ship", "how long do we usually take to dispatch an order"],
    "$67,914.25": ["sales excluding smartwatches last month", "dec 2026 revenue without the smartwatch"],
    "complaint": ["what are people complaining about most?", "biggest gripes in the reviews"],
    "- Pulse Earbuds: 130": ["best sellers last month", "which products shifted the most units in december"],
    "I recommend": ["What do we do about the Fit 5 smartwatch?", "any advice on the fit 5"],
    "Top 5 products": ["best selling products, top 5", "our five best sellers"],
}


def conversation(home, *messages, shop=SAMPLE_SHOP):
    """Each message is (thread, text), or text for a thread of its own."""

    async def ask_all():
        async with Team(Settings(shop=shop, home=home), MemoryThreads()) as team:
            pairs = (each if isinstance(each, tuple) else (each, each) for each in messages)
            return [await team.ask(text, thread) for thread, text in pairs]

    return asyncio.run(ask_all())


def test_each_kind_is_read_in_any_wording(home):
    expected = [(message, words) for words, messages in KINDS.items() for message in messages]
    answers = conversation(home, *(message for message, _ in expected))
    missed = [(m, a.answer) for (m, words), a in zip(expected, answers, strict=True) if words not in a.answer]
    assert missed == []


def test_a_follow_up_edits_the_last_request(home):
    turns = ["top product by sales in december", "no, I meant units", "and the month before?"]
    first, second, third = (answer.answer for answer in conversation(home, *(("t", turn) for turn in turns)))
    assert "highest sales in December 2026" in first and "130 units sold" in second
    assert "best-selling product in November 2026" in third


def test_what_is_taught_in_words_holds_in_another_thread(home):
    *_, whales, _, sales = conversation(
        home,
        "A whale is a customer who spent over 2,000",
        "how many whales do we have",
        "Remember to always leave out Germany",
        "total sales last month",
    )
    assert "customers with sales above $2,000" in whales.answer and "outside Germany" in sales.answer


def test_a_confirmed_reading_is_kept_and_needs_no_model(home):
    question = "what did we take in november"
    first, kept, again = conversation(home, ("t", question), ("t", "yes that's right"), ("u", question))
    assert kept.answer.startswith("From now on") and again.answer == first.answer
    assert (first.usage.model_calls > 0, again.usage.model_calls) == (True, 0)


def test_an_option_is_picked_in_words(home, garden):
    asked, picked = conversation(
        home, ("t", "how much has cy roe spent"), ("t", "the second"), shop=garden.folder
    )
    assert (asked.status, len(asked.options)) == ("declined", 2) and "$60.00" in picked.answer


def test_what_no_shop_can_answer_gets_no_figure(home):
    answers = conversation(home, "what's our conversion rate", "how many people visited the site yesterday")
    assert [(answer.status, answer.evidence) for answer in answers] == [("declined", [])] * 2

"""Storedesk as a model, through the `openai` package."""

import json

import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from graph.report.markdown import prose
from tests.command_line import plan
from tests.crew import Stub, fact
from tests.endpoint import Fault
from tools.evidence import Subject

ONE_TASK = plan(("orders", "the order"))
REPLY = "Found the order. [e1]\n\nSources:\n\n- [e1] orders.csv"


@pytest.fixture
def client(serve):
    def connect(shop, key="secret"):
        return openai.OpenAI(
            base_url=f"{serve(shop.team, token='secret').url}/v1", api_key=key, max_retries=0
        )

    return connect


def ask(client, *texts, **options):
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    system = {"role": "system", "content": "Be brief."}
    return client.chat.completions.create(**{"model": "storedesk", "messages": [system, *messages]} | options)


def test_it_answers_as_a_model(desk, client):
    api = client(desk(ONE_TASK))
    assert [model.id for model in api.models.list()] == [api.models.retrieve("storedesk").id]
    completion = ask(api, [{"type": "text", "text": "Where is it?"}], temperature=0.2)
    assert (completion.choices[0].message.content, completion.choices[0].finish_reason) == (REPLY, "stop")
    assert completion.usage.total_tokens > completion.usage.prompt_tokens > 0
    assert completion.storedesk["evidence"][0]["source"] == "orders.csv"


def test_it_streams(desk, client):
    *chunks, last = ask(client(desk(ONE_TASK)), "Where?", stream=True, stream_options={"include_usage": True})
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == REPLY
    assert (chunks[0].choices[0].delta.role, chunks[-1].choices[0].finish_reason) == ("assistant", "stop")
    assert last.choices == [] and last.usage.total_tokens > 0


def test_earlier_messages_are_the_only_context(desk, client):
    customer = Subject(table="customers", column="id", value="C-77")
    shop = desk(lambda _: ONE_TASK, workers={"orders": Stub([fact("Ann ordered.", subjects=[customer])])})
    api = client(shop)
    reply = ask(api, "Who ordered?").choices[0].message.content
    ask(api, "Who ordered?", reply, "What else did she buy?")
    ask(api, "Best seller?", "Green tea.", "Its price?")
    ask(api, "Anything new?")
    _, recalled, foreign, fresh = (request.text for request in shop.endpoint.requests)
    assert "C-77" in recalled
    assert "Green tea." in foreign and "Ann" not in foreign
    assert "Green tea." not in fresh and "C-77" not in fresh


def test_errors_are_the_ones_that_the_package_knows(desk, client):
    api = client(desk(lambda _: Fault(401)))
    with pytest.raises(openai.AuthenticationError):
        ask(api.with_options(api_key="wrong"), "Hi")
    with pytest.raises(openai.NotFoundError, match="storedesk"):
        ask(api, "Hi", model="another")
    picture = [{"type": "text", "text": "This?"}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    for texts in (["x" * 4001], ["Hi", "Hello"], [picture]):
        with pytest.raises(openai.UnprocessableEntityError):
            ask(api, *texts, stream=True)
    with pytest.raises(openai.APIError, match="OPENAI_API_KEY"):
        list(ask(api, "Hi", stream=True))


def test_data_does_not_become_markup_in_a_front_end(desk, client):
    note = "<img src=x> ![a](https://other.test/a.png)"
    reply = ask(client(desk(ONE_TASK, workers={"orders": Stub(note)})), "Note?").choices[0].message.content
    shown = MarkdownIt().render(reply)
    assert "&lt;img src=x&gt;" in shown and "<img" not in shown


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"\\![]()<>:`\n a", "<b>", "![a](b)", "[a]: b\n\n", "[a]"])).map("".join))
def test_no_text_renders_as_html_an_image_or_a_link(text):
    tokens = MarkdownIt().parse(prose(text))
    kinds = {part.type for token in tokens for part in (token, *(token.children or ()))}
    assert not kinds & {"html_block", "html_inline", "image", "link_open"}


def test_a_front_ends_request_for_a_title_or_tags_runs_nothing(desk, client):
    shop = desk()
    history = "USER: Where is order 1001?\nASSISTANT: " + "Long. " * 1000
    asked = f"### Task:\nGenerate a title.\n### Chat History:\n<chat_history>\n{history}\n</chat_history>"
    done = json.loads(ask(client(shop), asked).choices[0].message.content)
    assert (done["title"], done["follow_ups"], shop.endpoint.requests) == ("Where is order 1001", [], [])

"""The policy worker on the real matcher. It never calls its chat model."""

import asyncio

import pytest

from data.shop import Shop
from index.library import Library
from models.embeddings import load_embeddings
from models.matcher import MODEL
from tools.evidence import Evidence, Subject
from tools.policy import AS_THE_ANSWER, FOR_A_READER, UNSURE
from workers.policy import policy_worker
from workers.worker import Brief

EMBEDDER = load_embeddings()
FILES = {
    "policies.md": """# Policies
## Returns
Furniture can be returned within 45 days of delivery. However, mattresses are final sale.
Labels are by the door.
## Restrictions
We cannot ship these by air:
- Lithium batteries
- Aerosols
## Late deliveries
- 2 days late: 5% credit
- 4 days late: 15% credit
- 9 days late: 40% credit
## Subscriptions
A subscription costs $72 a year.
""",
    "club.md": "# Club\n## Tiers and prices\nEveryone starts on Basic. Silver is $19. Gold is $59.\n",
    "faq.md": "# FAQ\nCan I pay by cheque?\n\nNo.\n\nDo you gift wrap?\n\nYes. It is $4.\n\n"
    "Do you engrave?\n\nNo.\n",
    "shipping.md": "# Shipping\n## Shipping promise\nThe warehouse works on weekends and public holidays.\n",
    "kettle.md": "# Nova Kettle\n## Cleaning\nClean the Nova Kettle with white vinegar once a month.\n",
    "blender.md": "# Whirl Blender\n## Cleaning\nClean the Whirl Blender in the dishwasher.\n",
    "korean.md": "# 반품\n반품은 배송 완료 후 30일 이내에 가능합니다.\n"
    "# 회원\n골드 회원은 배송비가 무료입니다.\n",
    "chinese.md": "# 退货\n商品签收后七天内可以申请退货。运费由买家承担。\n# 发票\n电子发票在付款后开具。\n",
    "products.csv": "product_id,product_name\n1,Nova Kettle\n2,Whirl Blender\n3,Crisp Toaster\n",
}


def hire(folder, cache, allowance=AS_THE_ANSWER):
    library = Library(folder, cache / "index", EMBEDDER)
    return policy_worker(library, None, Shop(folder, cache / "tables"), allowance)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def worker(folder, tmp_path_factory):
    return hire(folder, tmp_path_factory.mktemp("cache"))


def ask(worker, task, *inputs):
    return asyncio.run(worker.run(Brief(task, inputs)))


def test_an_mpnet_model_gives_the_cosine_that_transformers_does():
    question, answer = load_embeddings(f"local:{MODEL}").vectors(
        [
            "Who pays the postage on returns?",
            "Return carriage is at the buyer's expense unless the item is defective, "
            "in which case we send a label and refund the lot within ten days.",
        ]
    )
    assert question @ answer == pytest.approx(0.5009, abs=1e-3)


def test_a_library_too_large_to_match_whole_gives_the_same_answer(folder, home, worker, monkeypatch):
    monkeypatch.setattr("index.ranking.MOST_SENTENCES_TO_MATCH", 5)
    task = "how long do they have to return a sofa?"
    assert ask(hire(folder, home), task).evidence == ask(worker, task).evidence


def test_a_quotation_opens_with_the_sentence_that_answers(worker):
    [found] = ask(worker, "how much is gold membership").evidence
    assert found.text.startswith("Tiers and prices: Gold is $59.")


def test_a_rule_is_quoted_with_its_heading_and_its_exception(worker):
    [found] = ask(worker, "how long do they have to return a sofa?").evidence
    assert found.source == "policies.md > Returns"
    assert found.text.startswith(
        "Returns: Furniture can be returned within 45 days of delivery. However, mattresses are final sale."
    )


def test_a_question_that_names_a_heading_gets_what_is_under_it(worker):
    [found, *_] = ask(worker, "our policy on tiers and prices").evidence
    assert "$19" in found.text and "$59" in found.text


def test_an_answer_from_a_list_of_questions_stops_at_the_next(worker):
    [found] = ask(worker, "do you gift wrap").evidence
    assert "$4" in found.text and "engrave" not in found.text and "cheque" not in found.text


def test_a_long_email_is_searched_by_what_it_asks(worker):
    chatter = "We moved house in the spring, and the children have settled in well at school. " * 20
    email = f"Hello! {chatter}The sofa is too big for the room. Can I still return it? Thanks, Jo"
    found = ask(worker, email).evidence
    assert "45 days" in found[0].text and sum(len(item.text.split()) for item in found) <= 110


def test_a_doubtful_quotation_says_so(worker):
    [sure], [doubtful] = (
        ask(worker, task).evidence for task in ("do you gift wrap", "do couriers deliver on sundays")
    )
    assert not sure.unsure and UNSURE not in sure.text
    assert doubtful.unsure and doubtful.text.startswith(UNSURE) and "public holidays" in doubtful.text


@pytest.mark.parametrize(
    ("task", "quoted"),
    [
        ("can aerosols go by plane", "We cannot ship these by air: "),
        ("what can't we ship by air?", "Lithium batteries; Aerosols"),
        ("what credit for a delivery that was 7 days late", "15% credit"),
        ("price of a subscirption", "$72"),
        ("골드 회원 배송비", "무료"),
        ("运费谁承担", "买家"),
    ],
)
def test_questions_in_the_askers_own_words(worker, task, quoted):
    assert quoted in ask(worker, task).evidence[0].text
    assert worker.claim(task).strength > 0.5


@pytest.mark.parametrize(
    "task",
    [
        "do we match competitors' prices?",
        "what was revenue in March?",
        "how do I clean the toaster?",
        "직원 휴가는 며칠인가요?",
        "门店几点开门",
        " ",
        "?!",
    ],
)
def test_what_the_documents_do_not_say_is_declined(worker, task):
    report = ask(worker, task)
    assert (report.status, report.evidence) == ("empty", [])
    assert report.note.startswith("That is not in the documents")
    assert worker.claim(task).strength < 0.5


@pytest.mark.parametrize(("name", "file"), [("Nova Kettle", "kettle.md"), ("Whirl Blender", "blender.md")])
def test_an_earlier_result_settles_a_vague_task(worker, name, file):
    subject = Subject(table="products", column="product_id", value="1", label=name)
    earlier = Evidence(kind="rows", source="products.csv", text="It sold 40 units.", subjects=[subject])
    assert ask(worker, "How is that product cleaned?", earlier).evidence[0].source.startswith(file)
    assert ask(worker, "Is there a student discount?", earlier).status == "empty"


def test_a_large_model_is_given_more_to_judge(folder, home, worker):
    task = "can a blender go by plane"
    more, less = (ask(each, task).evidence for each in (hire(folder, home, FOR_A_READER), worker))
    assert len(more) > len(less)


def test_a_decline_says_what_could_not_be_read(tmp_path, home):
    worker = hire(tmp_path, home)
    assert "The shop has no documents" in ask(worker, "warranty?").note
    (tmp_path / "kettle.md").write_text(FILES["kettle.md"])
    (tmp_path / "warranty.pdf").write_text("not a PDF")
    assert ask(worker, "warranty?").note.startswith("That is not in the documents. warranty.pdf was not read")

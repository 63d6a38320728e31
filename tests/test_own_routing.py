"""Which messages reach a user's own worker. The reading is scripted, and the embeddings are real."""

from tests.command_line import make_shop
from tests.endpoint import Endpoint

FILES = {
    "shop.toml": """\
[workers.courier]
tool = "tools.py:track_parcel"
read_only = true
[workers.helpdesk]
tool = "tools.py:open_ticket"
""",
    "tools.py": '''
def track_parcel(task: str):
    """Finds where a parcel is, and when the carrier will deliver it."""
    return "At the depot."

def open_ticket(task: str):
    """Opens a ticket for the support team."""
''',
}
TURNS = [  # the message, how it is read, and who gets it
    ("when will package TRK-A7 arrive", 'order "TRK-A7" ask delivered', ["courier"]),
    ("and TRK-B9?", 'order "TRK-B9" ask delivered', ["courier"]),
    ("where is the parcel for 1002", 'order "1002" ask status', ["orders"]),
    ("ask the courier about 1002", 'order "1002"', ["courier"]),
    ("how many orders did the carrier deliver", "show orders", ["analyst"]),
    ("raise a support ticket for this", "write", ["helpdesk"]),
    ("open a ticket for 1002", 'order "1002"', ["helpdesk"]),
    ("how many support tickets came in", 'show count("support tickets")', ["analyst"]),
    ("delete all the old products", "write", []),
    ("write me a poem", "other", []),
]


def test_a_small_model_gets_the_nearest_tool_and_a_bare_id(storedesk, tmp_path):
    config = '[workers.own]\ndescription = "Ours."\nread_only = true\ntool = ["a.py:price", "a.py:shelf"]'
    code = "def price(sku: str): return 5\ndef shelf(sku: str): return 'B7'"
    shop = make_shop(tmp_path / "shop", {"shop.toml": config, "a.py": code})
    storedesk("trust", shop)
    with Endpoint([{"calls": [{"sku": "K9 on"}]}]) as endpoint:
        env = endpoint.env | {"STOREDESK_GUIDED": "true"}
        run = storedesk("ask", "which shelf is K9 on", "--worker", "own", "--shop", shop, "--json", env=env)

    assert run.json["evidence"][0]["source"] == 'shelf(sku="K9")'


def test_a_worker_gets_its_own_questions_and_takes_none_that_the_shop_answers(storedesk, tmp_path):
    shop = make_shop(tmp_path / "shop", FILES)
    storedesk("trust", shop)
    with Endpoint(()) as endpoint:
        env = endpoint.env | {"STOREDESK_GUIDED": "true"}
        for message, steps, workers in TURNS:
            endpoint.script = lambda _, steps=steps: steps
            answer = storedesk("ask", message, "--thread", "t", "--shop", shop, "--json", env=env).json
            tasks = answer["pause"]["tasks"] if answer["status"] == "paused" else answer["tasks"]
            assert [task["worker"] for task in tasks] == workers, message

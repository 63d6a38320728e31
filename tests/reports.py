"""What the tests of reports share: a small shop, and a large model that plays every role by script."""

import json
import re
from pathlib import Path

from tests.command_line import make_shop
from tests.endpoint import Fault

FILES = {
    "orders.csv": "order_id,order_date,status\n"
    "1,2026-11-01,shipped\n2,2026-12-08,shipped\n3,2026-12-10,shipped\n"
    "4,2026-12-15,refunded\n5,2026-12-18,shipped\n6,2026-12-20,shipped\n",
    "order_items.csv": "order_id,product_id,quantity,unit_price\n"
    "1,P1,1,10.00\n2,P1,4,10.00\n3,P2,3,20.00\n4,P2,9,20.00\n5,P1,2,10.00\n5,P2,1,20.00\n6,P1,3,10.00\n",
    "products.csv": "product_id,product_name,stock,reorder_level\n"
    "P1,Oak Stool,2,5\nP2,Tin Mug,50,5\nP3,Linen Apron,1,4\n",
    "shop.toml": """\
name = "Corner Shop"
today = 2027-03-01
joins = ["order_items.order_id = orders.order_id", "order_items.product_id = products.product_id"]
[fields.Revenue]
sql = "order_items.quantity * order_items.unit_price"
where = "orders.status <> 'refunded'"
synonyms = ["sales"]
""",
}
REVENUE = "SELECT sum(Revenue) FROM shop"
STOCK = "SELECT product_name, stock FROM products ORDER BY stock"


def small_shop(folder, **files):
    return make_shop(folder / "shop", FILES | {name.replace("_", "."): text for name, text in files.items()})


def todo(id_, section, task, worker="analyst", **more):
    return {"id": id_, "section": section, "worker": worker, "task": task} | more


def change(action, *sections):
    return {"edits": [{"action": action, "sections": sections}]}


def evidence_in(request):
    return [json.loads(line) for line in request.user.splitlines() if line.startswith('{"mark"')]


def faithful(request):
    """A writer that repeats its evidence."""
    return "\n".join(f"- {' '.join(item['text'].split())} [{item['mark']}]" for item in evidence_in(request))


def role_of(request):
    openings = {
        "Plan the": "plan",
        "A report's todos": "revise",
        "Write one section": "write",
        "Review the": "review",
    }
    found = (role for opening, role in openings.items() if request.system.startswith(opening))
    return next(found, request.schema_name)


def roles(*todos, **replies):
    """A script by role. A reply may be a function of the request."""
    usual = {"plan": {"todos": todos}, "revise": {"todos": []}, "write": faithful, "review": {"problems": []}}

    def script(request):
        reply = (usual | replies).get(role_of(request), Fault(400, f"no script for {role_of(request)}"))
        return reply(request) if callable(reply) else reply

    return script


def asked(endpoint, role):
    return [request for request in endpoint.requests if role_of(request) == role]


def text_of(job):
    assert job["status"] == "done", job["message"]
    return Path(job["markdown"]).read_text(encoding="utf-8")


def sections_of(job):
    return {part.partition("\n")[0]: part for part in re.split(r"(?m)^## ", text_of(job))[1:]}


def statuses(job):
    return {todo["id"]: todo["status"] for todo in job["todos"]}

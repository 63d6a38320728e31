"""What the chaos run asks about, and the model that answers badly."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from random import Random

from graph.plan_prompts import PLANNER
from graph.transfers import SUPERVISOR
from graph.wording import WRITER
from tests.endpoint import HANG, KEY, Fault, Request, Say

REGIONS = ("North", "South", "East", "West")
TOTALS = {1001 + n: Decimal(100_037 + 7_919 * n) / 100 for n in range(200)}
DEPOT = """
def stock(task: str):
    bin_number = int(task.split()[-1])
    if "broken" in task:
        raise ConnectionError("the depot does not answer")
    return {"units": 70_000 + bin_number}
"""
CONFIG = '[workers.depot]\ndescription = "Counts stock."\ntool = "depot.py:stock"\nread_only = true\n'
AMOUNT = re.compile(r"\d[\d,]*\.\d\d\b")

FAULTS = {  # each with its weight
    "429": (6, Fault(429, headers={"Retry-After": "0.05"})),
    "429 for a day": (2, Fault(429, headers={"Retry-After": "86400"})),
    "500": (3, Fault(500)),
    "503": (4, Fault(503)),
    "400": (2, Fault(400, f"Bad request from {KEY}")),
    "401": (0.5, Fault(401, f"Wrong key {KEY}")),
    "sign-in page": (2, Fault(200, body="<html>Sign in</html>")),
    "dropped connection": (4, Say("{", broken=True)),
    "cut off": (3, Say('{"sql": "SELECT sum(total) FROM orders"}', finish_reason="length")),
    "empty": (3, Say("")),
    "prose": (3, Say("Done.")),
    "hang": (1, HANG),
}


@dataclass(frozen=True)
class Task:
    worker: str
    text: str
    truth: str  # what its result must hold, worked out here without Storedesk


def write_shop(folder: Path) -> None:
    folder.mkdir()
    rows = [f"{id_},shipped,{REGIONS[id_ % 4]},{total:.2f}\n" for id_, total in TOTALS.items()]
    (folder / "orders.csv").write_text("order_id,status,region,total\n" + "".join(rows))
    (folder / "returns.md").write_text("# Returns\n\nItems can be returned within 45 days.\n")
    (folder / "depot.py").write_text(DEPOT)
    (folder / "shop.toml").write_text(CONFIG)


def random_tasks(chance: Random, calm: bool) -> list[Task]:
    first, second = chance.sample(sorted(TOTALS), 2)
    region, bin_number = chance.choice(REGIONS), chance.randrange(1000)
    total = sum(total for id_, total in TOTALS.items() if REGIONS[id_ % 4] == region)
    state = "" if calm or chance.random() < 0.6 else "broken "
    tasks = [
        Task("orders", f"Order {first}", f"{TOTALS[first]:,.2f}"),
        Task("orders", f"Order {second}", f"{TOTALS[second]:,.2f}"),
        Task("analyst", f"Total for {region}", f"{total:,.2f}"),
        Task("depot", f"Stock in {state}bin {bin_number}", str(70_000 + bin_number)),
        Task("policy", "Within how many days can items be returned?", "45"),
    ]
    return chance.sample(tasks, chance.randint(1, 3))


class Model:
    """The endpoint's script. Unless it is `calm`, some replies are faults and some figures are wrong."""

    def __init__(self, seed: int) -> None:
        self.calm = True
        self.plans: dict[str, list[Task]] = {}  # by question
        self.wrong_figures: set[str] = set()
        self.counts: Counter[str] = Counter()
        self._seed = seed
        self._tries: Counter[str] = Counter()

    def __call__(self, request: Request) -> object:
        # Seeded by the request, since parallel tasks ask in any order.
        self._tries[request.user] += 1
        chance = Random(f"{self._seed} {request.user} {self._tries[request.user]}")
        self.counts["model requests"] += 1
        if not self.calm and chance.random() < 0.18:
            [name] = chance.choices(list(FAULTS), [weight for weight, _ in FAULTS.values()])
            self.counts["endpoint faults"] += 1
            return FAULTS[name][1]
        delay = chance.uniform(0, 0.03)
        if request.system.startswith(WRITER):
            return Say(self._wording(request, chance), delay)
        if request.system.startswith((PLANNER[:20], SUPERVISOR[:20])):
            return self._plan(request, chance, delay)
        return Say(json.dumps(self._query(request, chance)), delay)

    def _plan(self, request: Request, chance: Random, delay: float) -> Say:
        tasks = self.plans[re.findall(r"^Question: (.*)", request.user, re.MULTILINE)[0]]
        if not self.calm and chance.random() < 0.02:
            guess = f"It is {self._miscopied(f'{chance.uniform(1000, 9000):,.2f}')}."
            return Say(json.dumps({"tasks": [], "calls": [], "reply": guess}), delay)
        if request.system.startswith(SUPERVISOR[:20]):  # it repeats itself, and never says that it is done
            return Say(None, delay, tool_calls=[(f"transfer_to_{t.worker}", {"task": t.text}) for t in tasks])
        planned = [{"id": f"t{n}", "worker": t.worker, "task": t.text} for n, t in enumerate(tasks, 1)]
        return Say(json.dumps({"tasks": planned, "advice": chance.random() < 0.3}), delay)

    def _query(self, request: Request, chance: Random) -> dict[str, str]:
        region = re.findall(r"Task: Total for (\w+)", request.user)[0]
        summed = "total"
        if not self.calm and chance.random() < 0.3:
            self.counts["bad queries"] += 1
            summed = chance.choice(["cost", "CAST(status AS INTEGER)", "total total"])
        return {"sql": f"SELECT sum({summed}) FROM orders WHERE region = '{region}'"}

    def _wording(self, request: Request, chance: Random) -> str:
        sentences = []
        for line in re.findall(r'^\{"mark".*', request.user, re.MULTILINE):
            evidence = json.loads(line)
            for amount in AMOUNT.findall(evidence["text"])[:1]:
                amount = amount if self.calm or chance.random() < 0.5 else self._miscopied(amount)
                mark = chance.choice([f" [{evidence['mark']}]", "", "" if self.calm else " [e9]"])
                sentences.append(f"It came to {amount}{mark}.")
        return chance.choice([" ", "\n", "\n- "]).join(sentences)

    def _miscopied(self, amount: str) -> str:
        wrong = Decimal(amount.replace(",", "")) + Decimal("0.09")
        while wrong in TOTALS.values():
            wrong += 9
        self.counts["wrong figures from the model"] += 1
        self.wrong_figures.add(f"{wrong:,.2f}")
        return f"{wrong:,.2f}"

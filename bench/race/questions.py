"""The questions, each with the work that a perfect model would give out, and the facts that it finds."""

from dataclasses import dataclass

from tools.formats import day

KINDS = ("order", "table", "policy", "four tasks")


@dataclass(frozen=True)
class Job:
    worker: str
    task: str
    argument: str  # for the worker's tool
    sentence: str  # how an answer states the fact, which goes in its braces
    fact: str  # as the tool gives it
    steps: str  # the task in the request language


@dataclass(frozen=True)
class Question:
    kind: str
    text: str
    jobs: tuple[Job, ...]


def _order(task: str, order: str, iso_date: str, aspect: str = "delivered") -> Job:
    steps = f'order "{order}" ask {aspect}'
    return Job("orders", task, order, "The order's date for that is {}", day(iso_date), steps)


def _table(task: str, sql: str, fact: str, steps: str) -> Job:
    return Job("analyst", task, sql, "The tables give {}", fact, steps)


def _policy(task: str, fact: str) -> Job:
    return Job("policy", task, task, "The documents say {}", fact, f'docs "{task}"')


def _web(query: str) -> Job:
    return Job("web", query, query, "A rival costs {}", "$149", "")


def _alone(kind: str, job: Job) -> Question:
    return Question(kind, job.task, (job,))


def _together(*jobs: Job) -> Question:
    asked = " ".join(job.task for job in jobs[:-1])
    return Question("four tasks", f"{asked} And search the web for {jobs[-1].task}.", jobs)


# Asked first and not counted: they load each system's tools and put its fixed prompts in the cache.
WARM_UP = (
    _alone("order", _order("When was O000412 delivered?", "O000412", "2026-04-11")),
    _together(
        _order("On what day did O000058 arrive?", "O000058", "2026-01-22"),
        _table(
            "How many Silver members are there?",
            "SELECT count(*) AS members FROM customers WHERE membership_tier = 'Silver'",
            "141",
            'show count(customer) where "Silver"',
        ),
        _policy("When do points expire?", "18 months"),
        _web("power bank prices"),
    ),
)

QUESTIONS = (
    _alone("order", _order("When did O002417 get delivered?", "O002417", "2026-11-30")),
    _alone(
        "order", _order("Customer on the phone about O001877, when did it come?", "O001877", "2026-10-09")
    ),
    _alone("order", _order("Has order O002950 shipped yet?", "O002950", "2026-12-29", "shipped")),
    _alone(
        "table",
        _table(
            "What was our revenue last month?",
            "SELECT sum(Revenue) AS revenue FROM shop WHERE order_date BETWEEN '2026-12-01' AND '2026-12-31'",
            "70,899.25",
            "show sales during last month",
        ),
    ),
    _alone(
        "table",
        _table(
            "Which product has brought in the most revenue?",
            "SELECT product_name, sum(Revenue) AS revenue FROM shop GROUP BY 1 ORDER BY 2 DESC LIMIT 1",
            "Fit 5 Smartwatch",
            "show sales by product top 1",
        ),
    ),
    _alone(
        "table",
        _table(
            "What do the shipping fees on express orders add up to?",
            "SELECT sum(shipping_fee) AS fees FROM orders WHERE shipping_method = 'express'",
            "6,591.55",
            'show sum("shipping_fee") where "express"',
        ),
    ),
    _alone("policy", _policy("How long do people have to send something back?", "30 days")),
    _alone("policy", _policy("How big does an order have to be for free shipping?", "$75")),
    _alone("policy", _policy("How long are batteries under warranty?", "12 months")),
    _together(
        _order("When was O002600 delivered?", "O002600", "2026-12-08"),
        _table(
            "How many orders were cancelled?",
            "SELECT count(*) AS cancelled FROM orders WHERE status = 'cancelled'",
            "105",
            "show cancelled_orders",
        ),
        _policy("How quickly do we pay refunds?", "5 business days"),
        _web("rival smartwatch prices"),
    ),
    _together(
        _order("When did O001203 ship?", "O001203", "2026-07-24", "shipped"),
        _table(
            "How many Beam Mini Projectors are in stock?",
            "SELECT stock FROM shop WHERE product_name = 'Beam Mini Projector'",
            "420",
            'show stock where "Beam Mini Projector"',
        ),
        _policy("What does Gold membership cost?", "$59"),
        _web("mini projector reviews"),
    ),
    _together(
        _order("When did O000731 arrive?", "O000731", "2026-05-25"),
        _table(
            "What was revenue in November 2026?",
            "SELECT sum(Revenue) AS revenue FROM shop WHERE order_date BETWEEN '2026-11-01' AND '2026-11-30'",
            "54,186.39",
            "show sales during nov 2026",
        ),
        _policy("When do we treat a parcel as lost?", "10 days"),
        _web("competing video doorbells"),
    ),
)

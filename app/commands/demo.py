"""`demo`: the team, and two real questions about the sample shop on one thread."""

from textwrap import fill

import typer

from app.commands.options import settings_for
from app.terminal.console import confirm, show

commands = typer.Typer()

QUESTIONS = (
    "What should we do about the Fit 5 smartwatch (P0003)?",
    "What is the status of order O001203, which bought that product? "
    "And how many units must we order to get back to its reorder level?",
)
SEARCH_OFFER = (
    "Web search is off. Switch it on for this demo? Search words would go to public search engines."
)


@commands.command()
def demo() -> None:
    """Meet the team, and watch it answer two questions about the sample shop."""
    from app.terminal.display import show_answer
    from app.terminal.runner import Terminal
    from tools.web_services import has_ddgs

    settings = settings_for(None)
    if not settings.search and has_ddgs() and confirm(SEARCH_OFFER):
        settings = settings.model_copy(update={"search": "ddgs"})
    with Terminal(settings, saved=False) as terminal:
        show(f"The team of {terminal.team.shop.schema.name}, a synthetic sample shop", bold=True)
        for worker in terminal.team.workers.values():
            line = f"  {worker.name:<8} {worker.description} (tool: {worker.tool.name})"
            show(fill(line, 100, subsequent_indent=" " * 11))
        if not settings.search:
            show("Web search is off. STOREDESK_SEARCH=ddgs switches it on.", dim=True)
        for question in QUESTIONS:
            show(f"\n> {question}", bold=True)
            show_answer(terminal.follow(terminal.team.stream(question, "demo")))
    show('\nAsk about your own shop: storedesk ask "What sold best last month?" --shop DIR', dim=True)

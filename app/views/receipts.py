"""How a figure was computed, as lines of text."""

from textwrap import indent

from tools.evidence import Evidence, Receipt


def source_of(evidence: Evidence) -> str:
    return f"[{evidence.id}] {evidence.source}"


def receipt_of(evidence: Evidence) -> str:
    """Everything needed to check one piece of evidence. Its query reruns under `storedesk query`."""
    lines = [
        *_labelled([("Found", evidence.text), ("In full", evidence.context)]),
        *receipt_lines(evidence.receipt or Receipt()),
        *_labelled([("Query", evidence.sql), ("pandas", evidence.code)]),
    ]
    return "\n".join([source_of(evidence), *(indent(line, "    ") for line in lines)])


def receipt_lines(receipt: Receipt) -> list[str]:
    return _labelled(
        [
            ("Computed", receipt.computed),
            *[("Definition", f"{name} = {meaning}") for name, meaning in receipt.definitions.items()],
            *[("Filter", condition) for condition in receipt.filters],
            ("Period", " to ".join(receipt.period or ())),
            ("Rows counted", "" if receipt.rows_counted is None else f"{receipt.rows_counted:,}"),
            ("Files", ", ".join(receipt.files)),
            *[("Note", note) for note in receipt.notes],
        ]
    )


def _labelled(entries: list[tuple[str, str]]) -> list[str]:
    return [f"{label}: {value}" for label, value in entries if value]

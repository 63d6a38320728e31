"""Tables in text files, archives and other formats."""

import pytest

from index.documents import find_files

REPORT = (
    "amazon-order-id\tpurchase-date\tsku\titem-price\n111-1\t2024-01-05\tA\t10.50\n111-2\t2024-01-06\tB\t4\n"
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_tabbed_text_is_a_table_and_prose_a_document(folder, tmp_path, encoding):
    folder.write("report.txt", REPORT, encoding)
    prose = {
        "indented.txt": "\tReturns are free.\n\tRefunds take a week.\n\tAsk us.\n",
        "list.txt": "1.\tSend the item back within thirty days.\n2.\tWe refund you.\n3.\tThat is all.\n",
        "rates.txt": "Shipping\n\nWe ship daily.\nRates follow.\nZone\tDays\tPrice\nEU\t3\t5\n",
    }
    for name, text in prose.items():
        folder.write(name, text, encoding)
    assert folder.rows('SELECT sum("item-price") FROM shop') == [[14.5]]
    assert [file.name for file in find_files(folder.path, tmp_path / "cache")] == list(prose)

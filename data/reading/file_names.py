"""What a file's name says: which export it is part of, what it is about, and when it was made."""

import re
from contextlib import suppress
from datetime import date

from data.names import Vocabulary, words

MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|"
    "oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_OLDER = "old|older|backup|bak|previous|original|archive"
_NEWER = "new|newer|latest|final|updated|current|corrected|fixed"
_SERIAL = re.compile(
    rf"(?i)(?<![^\W\d_])(?:{MONTH}|{_OLDER}|{_NEWER}|copy|(?:q|v|part|week|fy)_?\d+|(?<=\d)t(?=\d)|(?<=\d)z)"
    r"(?![^\W\d_])|\d+[년월일年月日]?"
)
_EXTENSION = re.compile(r"(?i)\.(?:[ct]sv|txt|xls[xmb]?|ods|parquet|(?:nd)?jsonl?|zip|gz)\b")
_FILLER = Vocabulary("export download report data all sheet table page of to continued")
_SUBJECTS = {
    "orders": Vocabulary(
        "order sale sold invoice transaction receipt", "주문 판매 매출 订单 bestell rechnung"
    ),
    "products": Vocabulary("product catalog catalogue listing variant price cost cogs", "상품 商品 artikel"),
    "stock": Vocabulary("@stock stocktake", "재고 库存 bestand"),
    "customers": Vocabulary("@customer user member contact subscriber", "고객 회원 客户 kunde"),
    "reviews": Vocabulary("review rating feedback", "리뷰 후기 评价 bewertung"),
    "returns": Vocabulary("return refund credit", "반품 환불 退货 退款 retoure"),
    "payments": Vocabulary("payment payout settlement statement ledger transaction shipment fulfillment"),
    "movements": Vocabulary("movement adjustment history log transfer received"),
    "buying": Vocabulary("purchase @supplier expense"),
    "plans": Vocabulary("quote draft abandoned test budget forecast target"),
}


def month_number(name: str) -> int:
    return "janfebmaraprmayjunjulaugsepoctnovdec".index(name[:3].lower()) // 3 + 1


def common_name(name: str) -> str:
    """A name without its numbers, months and marks of a copy: `orders_2024_March_copy` gives `orders`."""
    return "_".join(re.findall(r"[^\W_]+", _SERIAL.sub("_", name))) or "export"


def plain_words(origin: str) -> frozenset[str]:
    """The words that every part of one export shares, whatever its format, folder and date."""
    return frozenset(word for word in words(common_name(_EXTENSION.sub(" ", origin))) if word not in _FILLER)


def subjects(name: str) -> set[str]:
    return {subject for subject, vocabulary in _SUBJECTS.items() if vocabulary.within(name)}


def places(origin: str) -> list[str]:
    """The store or branch numbers in a name, which do not mark a newer copy."""
    return re.findall(
        r"(?i)(?:store|shop|branch|warehouse|location|site|till|register)[ _-]?(\d{1,3})(?![\d-])", origin
    )


def year_in(origin: str) -> int | None:
    years = set(re.findall(r"(?<!\d)20\d\d(?!\d)", origin))
    return int(years.pop()) if len(years) == 1 else None


def date_in(origin: str, saved: date) -> date | None:
    """The last date in a name. A month with no year is the latest such month before the file was saved."""
    found = re.findall(r"(?<!\d)(20\d\d)[-_./]?(0[1-9]|1[0-2])(?:[-_.]?([0-3]\d)|(?!\d))", origin)
    for first, second, year in re.findall(r"(?<![\d])(\d\d?)[-_.](\d\d?)[-_.](20\d\d)", origin):
        found += [(year, first, second), (year, second, first)]
    year_given = year_in(origin)
    for before, month, after in re.findall(
        rf"(?i)(?<!\d)(\d\d?)?[-_ ]?(?<![a-z])({MONTH})(?![a-z])(?:[-_ ]?(\d\d?)(?!\d))?", origin
    ):
        number = month_number(month)
        found.append((year_given or saved.year - (number > saved.month), number, before or after))
    days = []
    for year, month, day in found or [(year_given or 0, 1, 1)]:
        with suppress(ValueError):
            days.append(date(int(year), int(month), int(day or 1)))
    return max([day for day in days if day <= saved] or days, default=None)


def copy_rank(origin: str) -> tuple[int, list[int]]:
    """Sorts copies from old to new: `orders_old`, `orders (1)`, `orders (2)`."""
    marks = (re.search(rf"(?i)(?<![a-z])(?:{mark})(?![a-z])", origin) for mark in (_NEWER, _OLDER))
    newer, older = map(bool, marks)
    return newer - older, [int(number) for number in re.findall(r"[0-9]{1,18}", origin)]

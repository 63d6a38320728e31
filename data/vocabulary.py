"""What the words in a column's name suggest. "@id" stands for that term's names in vocabulary.toml."""

from data.names import TRADE, Vocabulary, words

TERM_OF = {
    word: term
    for table in ("terms", "abbreviations")
    for term, others in TRADE[table].items()
    for word in others.split()
}

_ID = Vocabulary(
    "@id uuid guid sku upc ean gtin isbn asin barcode handle slug", "번호 코드 아이디 编号 号 番号 nummer nr"
)
_TALLY = Vocabulary("of total count")
_POSTAL_OR_PHONE = Vocabulary("@postcode plz @phone fax mobile extension", "전화 연락처 우편 电话")
QUANTITY = Vocabulary("@quantity units pieces menge anzahl cantidad quantité", "수량 数量")
PRICE = Vocabulary("price cost prix precio", "단가 가격 价格 单价 preis")
REVENUE = Vocabulary("@sale", "매출 销售额 umsatz")
MONEY = Vocabulary(
    "total subtotal @amount @shipping @tax fee tip profit refund spend spent payment paid balance montant "
    "importe",
    "금액 합계 총액 배송비 金额 总额 运费 betrag summe",
)
CURRENCY_CODE = Vocabulary("usd eur gbp jpy krw cny cad aud nzd chf sek nok dkk pln inr brl mxn zar sgd hkd")
ORDER_AMOUNT = Vocabulary(
    "total subtotal @shipping delivery @tax fee tip paid refunded balance order cart",
    "합계 총 배송비 결제 运费 总 versand gesamt",
)
LINE = Vocabulary("@line @product detail variant unit sku", "상품 품목 商品")
_MEASURE = Vocabulary(
    "@amount total subtotal @sale net gross @tax fee discount freight balance weight grams @stock rating "
    "score salary profit margin refund spend count rate montant importe",
    "금액 합계 매출 재고 배송비 金额 betrag umsatz summe",
)
DATE = Vocabulary("date day time timestamp datetime at on fecha dob", "일자 일시 날짜 주문일 日期 时间 datum")
STATUS = Vocabulary("status state", "상태 状态")
FLAG = Vocabulary(
    "is has flag active enabled discontinued available verified returned cancelled canceled", "여부"
)
CALENDAR_PART = Vocabulary("year month quarter week weekday gender sex status type")
CATEGORY = Vocabulary(
    "status state type @category @country @city region province county color colour size brand channel "
    "method currency gender tier segment source genre vendor",
    "상태 분류 지역",
)
NAME = Vocabulary("name title surname firstname lastname nom nombre", "이름 성명 명 名称 姓名 名")
PROSE = Vocabulary("description note comment review text body message feedback remark", "리뷰 내용 후기 설명")
CARRIER = Vocabulary("@carrier")
STAFF = Vocabulary(
    "@staff salespeople seller manager server waiter barista stylist associate operator packer"
)
_DONE_BY = Vocabulary(
    "sold served packed picked taken rung handled processed created entered prepared closed"
)
PERSON = Vocabulary(
    "@customer user member employee staff contact recipient reviewer person people billing shipping ship "
    "bill kunde kunden",
    "고객 회원 주문자 구매자 수취인 수령인 客户",
)
GIVEN_NAME = Vocabulary("first given firstname forename vorname")
FAMILY_NAME = Vocabulary("last family lastname surname nachname")
_NAME_PART = Vocabulary("first given middle last family full")
_PRIVATE = Vocabulary(
    "email mail address street addr password passwd secret token login username birth birthday birthdate dob "
    "initial ssn iban ip passport surname firstname lastname vorname nachname",
    "이메일 주소 성명 생년월일 비밀번호 地址 邮箱 姓名 adresse telefon",
)
_COMPANY = Vocabulary("company business product item method line carrier")
_PLACE = Vocabulary("@city country state region province")


def names_an_id(name: str) -> bool:
    return (_ID.ends(name) or words(name)[:1] == ("id",)) and not _TALLY.within(name)


def names_contact_digits(name: str) -> bool:
    """A postcode, a phone number or the end of a card number."""
    return _POSTAL_OR_PHONE.within(name) or words(name)[-2:] in (("last", "four"), ("last", "4"))


def names_a_code(name: str) -> bool:
    """Whether digits in this column spell something, rather than count it."""
    return names_an_id(name) or names_contact_digits(name)


def names_a_measure(name: str) -> bool:
    measured = QUANTITY.ends(name) or PRICE.ends(name) or _MEASURE.ends(name)
    return measured and not names_a_code(name)


def id_stem(name: str) -> tuple[str, ...]:
    """What an id identifies: `CustomerID` and `customer_no` give ("customer",), and a bare `id` gives ()."""
    return tuple(word for word in words(name) if word not in _ID)


def names_staff(name: str) -> bool:
    """Whether a column says which of the shop's people did something: Cashier, Sales Rep ID, Packed By."""
    *_, before, last = "", "", *(word for word in id_stem(name) if word != "name")
    if (before, last) in (("team", "member"), ("staff", "member"), ("sale", "person"), ("assigned", "to")):
        return True
    return (
        before in _DONE_BY
        if last == "by"
        else last in STAFF and before not in ("user", "best", "of", "shipping")
    )


def is_personal(table: str, name: str) -> bool:
    if names_contact_digits(name) or (_PRIVATE.within(name) and not _PLACE.ends(name)):
        return True
    if {"card", "number"} <= set(words(name)):
        return True
    if _COMPANY.within(name):
        return False
    if len(words(name)) == 1 and PERSON.ends(name) and not ORDER_AMOUNT.within(name):
        return True
    is_name = NAME.ends(name) and "title" not in words(name)
    return is_name and (PERSON.within(name) or PERSON.ends(table) or _NAME_PART.within(name))

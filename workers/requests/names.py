"""The language's built-in words."""


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


MEASURES = _words(
    """sales gross_sales net_sales orders units average_order_value units_per_order discounts tax shipping
    fees refunds refunded_orders refund_rate returns return_rate cancelled_orders cancel_rate cogs profit
    margin customers new_customers repeat_customers repeat_rate lifetime_value lapsed_customers
    unfulfilled_orders days_to_ship days_to_deliver stock stock_value stock_retail_value days_of_stock
    sell_through price cost rating reviews order_total"""
)
TIME_FIELDS = _words("date hour day weekday week month quarter year")
FIELDS = TIME_FIELDS + _words(
    """product variant sku category vendor customer email order status country region city payment_method
    shipping_method discount_code channel return_reason review cohort staff"""
)
AGGREGATES = _words("sum avg min max median count")
STATES = _words("cancelled unfulfilled refunded returned discounted new repeat lapsed weekend")
COMPARISONS = _words(">= <= = > <")
VERDICTS = _words("can_return can_cancel warranty refund_due")
ASPECTS = VERDICTS + _words(
    """status items total customer date shipped delivered address email tracking payment refund discount
    carrier"""
)
FORMATS = _words("chart excel csv")
TONES = _words("good bad returns")

ANALYSES = _words("why themes together restock overview advise")
LONE_VERBS = _words("draft describe web chat write forecast other terms confirm new undo")
EDITS = _words("add remove chart shorten rename scope undo new")

MONTHS = _words("jan feb mar apr may jun jul aug sep oct nov dec")
WEEKDAYS = _words("monday tuesday wednesday thursday friday saturday sunday")
SEASONS = _words("spring summer autumn winter")
HOLIDAYS = _words(
    """black_friday cyber_monday christmas_eve christmas_day christmas boxing_day new_years_eve new_year
    easter halloween valentines thanksgiving"""
)
NEAR_DAYS = _words("today yesterday lately now")
UNITS = _words("day weekend week month quarter year")
BOUNDS = _words("since after before until")

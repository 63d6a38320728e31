"""Finds stock levels and reviews."""

from data.catalogue.draft import Draft, added_up, ref
from data.names import Vocabulary

_PLACE = Vocabulary("location warehouse store branch site bin")


def read_stock(draft: Draft) -> None:
    for layout in draft.of_kind("inventory", "products"):
        table = layout.table.name
        draft.name("reorder_level", layout.get("reorder_level"))
        if not (stock := layout.get("stock", "quantity" if layout.kind == "inventory" else "")):
            continue
        units = added_up([stock, *layout.slots.get("stock_more", ())])
        day, item = layout.get("stock_date", "order_date"), layout.get("sku", "product_id", "product")
        if day and item and day.distinct > 1 and item.distinct < layout.table.rows:
            if day.problem or (stock == layout.get("quantity") and day != layout.get("stock_date")):
                continue  # these may be movements, which are no levels
            places = [ref(column) for column in layout.table.columns if _PLACE.within(column.name)]
            latest = f"max({ref(day)}) OVER (PARTITION BY {', '.join([ref(item), *places])})"
            units = f"CASE WHEN {ref(day)} = {latest} THEN {units} END"
        draft.give("stock", table, units, stock.kind, f"the latest {stock.name}")


def read_reviews(draft: Draft) -> None:
    for layout in draft.of_kind("reviews")[:1]:
        draft.name("rating", layout.get("rating"))
        draft.name("review_text", layout.get("review_text"))
        draft.name("review_date", layout.day("review_date"))
    if (rating := draft.sold("rating")) and rating.name.lower() != "score":
        draft.name("rating", rating)

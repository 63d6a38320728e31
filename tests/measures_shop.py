"""A random shop in two layouts, and each measure in plain pandas."""

import random
from dataclasses import dataclass

import numpy as np
import pandas as pd

from data.shop import Shop

FIRST_DAY = pd.Timestamp("2026-01-01")


@dataclass
class Tables:
    products: pd.DataFrame
    customers: pd.DataFrame
    orders: pd.DataFrame
    lines: pd.DataFrame
    stock: pd.DataFrame
    returns: pd.DataFrame
    reviews: pd.DataFrame


def random_tables(seed, orders=120):
    rng = random.Random(seed)

    def day(start=FIRST_DAY, within=240):
        return start + pd.Timedelta(days=rng.randrange(within))

    products = [
        {
            "product_id": f"P{n:03}",
            "product_name": f"Item {chr(65 + n)}",
            "category": rng.choice(["Tents", "Stoves", "Maps"]),
            "price": rng.randrange(1000, 9000) / 100,
            "unit_cost": None if n == 1 else rng.randrange(100, 900) / 100,
        }
        for n in range(9)
    ]
    people = [  # with namesakes
        {"customer_id": f"C{n:03}", "customer_name": f"Person {n % 27} Lee", "email": f"p{n}@example.com"}
        for n in range(max(orders // 4, 30))
    ]
    placed, lines, returns = [], [], []
    for n in range(orders):
        status = rng.choice(["delivered"] * 5 + ["shipped", "processing", "cancelled"])
        moment = day() + pd.Timedelta(minutes=rng.randrange(1440))
        shipped = day(moment.normalize(), 5) if status in ("delivered", "shipped") else None
        order = {
            "order_id": f"O{1000 + n}",
            "customer_id": rng.choice(people[2:])["customer_id"] if rng.random() > 0.05 else None,
            "order_date": moment,
            "status": status,
            "country": rng.choice(["Japan", "France", "Peru", "Peru", None]),
            "shipped_date": shipped,
            "delivered_date": day(shipped, 9) if status == "delivered" else None,
            "shipping_fee": rng.choice([0, 4.5, 4.5, 7.25]),
            "tax": rng.randrange(900) / 100,
            "refund_amount": rng.randrange(100, 900) / 100 if rng.random() < 0.15 else 0,
            "weight": rng.randrange(1, 50),
        }
        goods = 0
        for product in rng.sample(products[:-1], rng.randint(1, 3)):  # the last one never sells
            line = {
                "order_id": order["order_id"],
                "product_id": product["product_id"],
                "quantity": rng.randint(1, 4),
                "unit_price": round(product["price"] - rng.choice([0, 0, 1]), 2),
                "discount_amount": rng.choice([0, 0, 1.5, 2.75]),
            }
            lines.append(line)
            goods += line["quantity"] * line["unit_price"] - line["discount_amount"]
            if status == "delivered" and rng.random() < 0.2:
                returned = {key: line[key] for key in ("order_id", "product_id")}
                returned |= {"quantity": rng.randint(1, line["quantity"]), "return_date": day(shipped, 40)}
                returns.append(returned | {"reason": rng.choice(["Too small", "Broken"])})
        placed.append(order | {"order_total": round(goods + order["shipping_fee"] + order["tax"], 2)})
    stock = [
        {"product_id": product["product_id"], "warehouse": place, "stock": rng.randrange(40)}
        for product in products[1:]
        for place in ("North", "South")
    ]
    reviews = [
        {
            "product_id": rng.choice(products[2:])["product_id"],
            "rating": rng.randint(1, 5),
            "review_date": day(),
        }
        for _ in range(orders // 3)
    ]
    return Tables(*map(pd.DataFrame, (products, people, placed, lines, stock, returns, reviews)))


def write_shop(root, tables, flat=False, settings=""):
    """`flat` puts orders, their lines and their customers in one file."""
    files = {"products": tables.products, "inventory": tables.stock, "reviews": tables.reviews}
    if flat:
        files["orders"] = tables.orders.merge(tables.lines).merge(tables.customers, how="left")
    else:
        files |= {"orders": tables.orders, "order_lines": tables.lines, "customers": tables.customers}
    folder = root / "shop"
    folder.mkdir(parents=True)
    for name, frame in (files | {"returns": tables.returns}).items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    (folder / "shop.toml").write_text(f'currency = "EUR"\n{settings}')
    return Shop(folder, root / "cache")


def ratio(top, bottom):
    return top / bottom if bottom else np.nan


class Oracle:
    def __init__(self, t):
        orders = t.orders.assign(sold=t.orders.status != "cancelled", date=t.orders.order_date)
        sold = orders[orders.sold].sort_values(["order_date", "order_id"])
        theirs = sold.groupby("customer_id").order_date
        orders["nth"] = theirs.cumcount() + 1
        orders["cohort"] = orders.customer_id.map(theirs.min().dt.strftime("%Y-%m-01"))
        self.days = pd.Series(pd.date_range(orders.date.min().normalize(), orders.date.max().normalize()))
        orders["away"] = (self.days.max() - orders.customer_id.map(theirs.max().dt.normalize())).dt.days
        products = t.products.rename(columns={"product_name": "product"})
        lines = t.lines.merge(orders).merge(products)
        lines["gross"] = lines.quantity * lines.unit_price
        lines["sales"] = lines.gross - lines.discount_amount
        lines["cogs"] = lines.quantity * lines.unit_cost
        lines["refund"] = lines.refund_amount * lines.sales / lines.groupby("order_id").sales.transform("sum")
        untaxed = lines.refund * (1 - lines.tax / (lines.order_total - lines.shipping_fee))
        lines["goods_refund"] = untaxed.clip(upper=lines.sales)
        self.spent = lines[lines.sold].groupby("customer_id").sales.sum()
        returns = t.returns.merge(orders.drop(columns="date")).merge(products)
        self.frames = {
            "lines": lines,
            "products": products,
            "stock": t.stock.merge(products),
            "returns": returns.assign(date=returns.return_date),
            "reviews": t.reviews.merge(products).assign(date=t.reviews.review_date),
        }

    def figures(self, values, period):
        """Every measure, over the rows with these values and in this period."""

        def narrowed(frame):
            for column, value in values.items():
                if column in frame:
                    frame = frame[frame[column].isna() if value is None else frame[column] == value]
            if period and "date" in frame:
                frame = frame[(frame.date >= period[0]) & (frame.date < period[1])]
            return frame

        lines, products, stock, returns, reviews = map(narrowed, self.frames.values())
        sold, placed = lines[lines.sold], lines.drop_duplicates("order_id")
        orders, costed = placed[placed.sold], sold[sold.cogs.notna()]
        sales, units, buyers = sold.sales.sum(), sold.quantity.sum(), orders.customer_id.dropna().unique()
        cogs = costed.cogs.sum() if len(costed) or not len(sold) else np.nan
        margin = ratio(costed.sales.sum() - cogs, costed.sales.sum())
        if not len(costed) and values and set(values) <= set(products):
            margin = (1 - products.unit_cost / products.price).mean()
        days = self.days[(self.days >= period[0]) & (self.days < period[1])] if period else self.days[-30:]
        recent = sold[sold.date >= days.min()].quantity.sum()
        held = stock.stock.sum(min_count=1)
        repeat = orders[orders.nth > 1].customer_id.nunique()
        return {
            "sales": sales,
            "gross_sales": sold.gross.sum(),
            "net_sales": sales - sold.goods_refund.sum(),
            "orders": len(orders),
            "units": units,
            "average_order_value": ratio(sales, len(orders)),
            "units_per_order": ratio(units, len(orders)),
            "order_total": orders.order_total.sum(),
            "discounts": sold.discount_amount.sum(),
            "tax": orders.tax.sum(),
            "shipping": orders.shipping_fee.sum(),
            "refunds": lines.refund.sum(),
            "refunded_orders": (placed.refund_amount > 0).sum(),
            "refund_rate": ratio((orders.refund_amount > 0).sum(), len(orders)),
            "returns": returns.quantity.sum(),
            "return_rate": ratio(returns.quantity.sum(), units),
            "cancelled_orders": (~placed.sold).sum(),
            "cancel_rate": ratio((~placed.sold).sum(), len(placed)),
            "cogs": cogs,
            "profit": costed.sales.sum() - cogs,
            "margin": margin,
            "customers": len(buyers),
            "new_customers": orders[orders.nth == 1].customer_id.nunique(),
            "repeat_customers": repeat,
            "repeat_rate": ratio(repeat, len(buyers)),
            "lifetime_value": self.spent[buyers].mean(),
            "lapsed_customers": orders[orders.away > 90].customer_id.nunique(),
            "unfulfilled_orders": (orders.status == "processing").sum(),
            "days_to_ship": (orders.shipped_date - orders.date.dt.normalize()).dt.days.mean(),
            "days_to_deliver": (orders.delivered_date - orders.date.dt.normalize()).dt.days.mean(),
            "stock": held,
            "stock_value": (stock.stock * stock.unit_cost).sum(min_count=1),
            "stock_retail_value": (stock.stock * stock.price).sum(min_count=1),
            "days_of_stock": ratio(held * len(days), recent),
            "sell_through": ratio(recent, recent + held),
            "price": products.price.mean(),
            "cost": products.unit_cost.mean(),
            "rating": reviews.rating.mean(),
            "reviews": len(reviews),
        }

"""One seeded book of orders, written out as each platform and as shops themselves would write it."""

import csv
import io
import random
from dataclasses import dataclass
from datetime import date, timedelta

GOODS = [  # sku, product, variant, price, cost
    ("MUG-S", "Mug", "Small", 12, 4),
    ("MUG-L", "Mug", "Large", 18, 6),
    ("POT-1", "Teapot", "", 45, 20),
    ("TEA-1", "Green Tea", "", 7, 2),
]


@dataclass
class Line:
    sku: str
    product: str
    variant: str
    price: float
    cost: float
    quantity: int
    rate: float

    name = property(lambda self: " - ".join(filter(None, [self.product, self.variant])))
    gross = property(lambda self: self.quantity * self.price)
    off = property(lambda self: round(self.gross * self.rate, 2))
    net = property(lambda self: round(self.gross - self.off, 2))
    tax = property(lambda self: round(self.net * 0.2, 2))


@dataclass
class Order:
    number: int
    day: date
    buyer: int
    lines: list
    shipping: float
    fate: str  # sold, cancelled or refunded

    gross = property(lambda self: self.sum("gross"))
    off = property(lambda self: self.sum("off"))
    net = property(lambda self: self.sum("net"))
    tax = property(lambda self: self.sum("tax"))
    total = property(lambda self: round(self.net + self.shipping + self.tax, 2))
    email = property(lambda self: f"buyer{self.buyer}@example.com")
    name = property(lambda self: f"Pat Buyer{self.buyer}")

    def sum(self, amount):
        return round(sum(getattr(line, amount) for line in self.lines), 2)

    def status(self, sold, cancelled, refunded):
        return {"sold": sold, "cancelled": cancelled, "refunded": refunded}[self.fate]


def book(seed):
    chance, orders = random.Random(seed), []
    for place in range(40):
        rate = chance.choice([0, 0, 0.1, 0.25])
        lines = [
            Line(*goods, chance.randint(1, 4), rate) for goods in chance.sample(GOODS, chance.randint(1, 3))
        ]
        fate = ["sold", "sold", "cancelled", "sold", "sold", "refunded", "sold"][place % 7]
        day = date(2026, 3, 1) + timedelta(days=place)
        orders.append(Order(1001 + place, day, chance.randrange(15), lines, chance.choice([0, 4.5, 9]), fate))
    return orders


def table(header, rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([header.split(","), *rows])
    return text.getvalue()


def each_line(orders):
    return [(order, line, line is order.lines[0]) for order in orders for line in order.lines]


def uncancelled(orders):
    return [order for order in orders if order.fate != "cancelled"]


def shopify(orders, taxed=1):
    header = (
        "Name,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Email,Financial Status,"
        "Subtotal,Shipping,Taxes,Total,Discount Amount,Cancelled at,Refunded Amount"
    )
    rows = []
    for o, line, first in each_line(orders):
        subtotal, off = round(o.net * taxed, 2), round(o.off * taxed, 2)
        whole = [o.status("paid", "paid", "refunded"), subtotal, o.shipping, o.tax, o.total, off]
        whole += [o.status("", o.day, ""), o.status(0, 0, o.total)]
        item = [line.quantity, line.name, round(line.price * taxed, 2), line.sku]
        rows.append([f"#{o.number}", o.day, *item, o.email, *(whole if first else [""] * 8)])
    return {"orders_export.csv": table(header, rows)}


def shopify_with_tax_in_prices(orders):
    return shopify(orders, taxed=1.2)


def amazon(orders, taxed=0):
    header = (
        "amazon-order-id,purchase-date,order-status,product-name,sku,quantity,item-price,item-tax,"
        "shipping-price,item-promotion-discount"
    )
    rows = [
        [
            *(f"112-{o.number}", o.day, o.status("Shipped", "Cancelled", "Shipped"), line.product, line.sku),
            *(
                line.quantity,
                round(line.gross + taxed * line.tax, 2),
                line.tax,
                o.shipping / len(o.lines),
                line.off,
            ),
        ]
        for o, line, _ in each_line(orders)
    ]
    return {"5551234.txt": table(header, rows, "\t")}


def amazon_with_vat_in_prices(orders):
    return amazon(orders, taxed=1)


def woocommerce(orders):
    header = (
        "Order Number,Order Status,Order Date,Cart Discount Amount,Order Subtotal Amount,"
        "Order Shipping Amount,Order Total Amount,Order Total Tax Amount,SKU,Item Name,"
        "Quantity (- Refund),Item Cost"
    )
    rows = [
        [
            *(
                o.number,
                o.status("Completed", "Pending payment", "Refunded"),
                o.day,
                o.off,
                o.gross,
                o.shipping,
            ),
            *(o.total, o.tax, line.sku, line.name, line.quantity, round(line.net / line.quantity, 2)),
        ]
        for o, line, _ in each_line(orders)
    ]
    return {"orders-2026.csv": table(header, rows)}


def woocommerce_packed(orders):
    header = (
        "order_id,order_number,order_date,status,shipping_total,tax_total,discount_total,order_total,"
        "payment_method,billing_email,line_item_1,line_item_2,line_item_3"
    )
    rows = []
    for o in orders:
        cells = [
            f"name:{i.name}|product_id:7|sku:{i.sku}|quantity:{i.quantity}|total:{i.net}|sub_total:{i.gross}"
            for i in o.lines
        ]
        whole = [o.status("wc-completed", "wc-failed", "wc-refunded"), o.shipping, o.tax, o.off, o.total]
        rows.append([o.number, o.number, o.day, *whole, "cod", o.email, *[*cells, "", ""][:3]])
    return {"order_export.csv": table(header, rows)}


def etsy_items(orders):
    header = (
        "Sale Date,Item Name,Buyer,Quantity,Price,Discount Amount,Order Shipping,Order Sales Tax,Item Total,"
        "Listing ID,Order ID,Variations"
    )
    rows = [
        [
            *(o.day, line.product, o.name, line.quantity, line.price),
            *([o.off, o.shipping, o.tax] if first else [0, 0, 0]),
            *(line.gross, 900 + len(line.product), o.number, line.variant),
        ]
        for o, line, first in each_line(uncancelled(orders))
    ]
    return {"EtsySoldOrderItems2026.csv": table(header, rows)}


def etsy(orders):
    header = "Sale Date,Order ID,Full Name,Number of Items,Order Value,Discount Amount,Shipping,Sales Tax"
    header += ",Order Total"
    rows = [
        [o.day, o.number, o.name, o.sum("quantity"), o.gross, o.off, o.shipping, o.tax, o.total]
        for o in uncancelled(orders)
    ]
    return etsy_items(orders) | {"EtsySoldOrders2026.csv": table(header, rows)}


def ebay(orders):
    header = (
        "Order Number,Buyer Username,Item Title,Quantity,Sold For,Shipping And Handling,Total Price,Sale Date"
    )
    rows = []
    for o in uncancelled(orders):
        whole = [f"${o.shipping}", f"${o.total}"]
        if o.lines[1:]:
            rows.append([f"12-{o.number}", o.name, "", o.sum("quantity"), f"${o.net}", *whole, o.day])
        for line in o.lines:
            item = [line.product, line.quantity, f"${line.net / line.quantity:.2f}"]
            rows.append([f"12-{o.number}", o.name, *item, *(["", ""] if o.lines[1:] else whole), o.day])
    return {"eBay-OrdersReport.csv": table(header, rows)}


def square(orders):
    items = "Date,Item,Qty,Price Point Name,Gross Sales,Discounts,Net Sales,Tax,Transaction ID,Event Type"
    payments = "Date,Gross Sales,Discounts,Net Sales,Tax,Total Collected,Fees,Transaction ID,Event Type"
    lines, heads = [], []
    for o in uncancelled(orders):
        for sign, event in [(1, "Payment"), (-1, "Refund")][: 1 + (o.fate == "refunded")]:
            for part in (o, *o.lines):
                money = [sign * amount for amount in (part.gross, -part.off, part.net, part.tax)]
                if part is o:
                    heads.append([o.day, *money, sign * o.total, -sign, f"T{o.number}", event])
                else:
                    item = [part.product, sign * part.quantity, part.variant]
                    lines.append([o.day, *item, *money, f"T{o.number}", event])
    return {"items-2026.csv": table(items, lines), "transactions-2026.csv": table(payments, heads)}


def abbreviated(orders):
    """Invoices with void ones and credit notes, lines with a discount in percent, and coded lists."""
    heads, lines = [], []
    for o in orders:
        documents = [(f"INV-{o.number}", "INV", o.status("Paid", "VOID", "Paid"))]
        for number, kind, status in documents + [(f"CN-{o.number}", "CN", "Paid")] * (o.fate == "refunded"):
            heads.append([number, o.day, kind, f"AC{o.buyer:03}", status, o.shipping, o.tax, o.total])
            lines += [[number, i.sku, i.quantity, i.price, round(i.rate * 100)] for i in o.lines]
    return {
        "Invoices.csv": table("Inv No,Inv Dt,Doc Type,Cust,Stat,Frt,VAT,Inv Total", heads),
        "Details.csv": table("Inv #,Item,Qty,Rate,Disc", lines),
        "Accts.csv": table("Cust Code,Name", [[f"AC{n:03}", f"Firm {n} Ltd"] for n in range(15)]),
        "Price list.csv": table("Item Code,Desc,Cost,Sell Px", [[g[0], g[1], g[4], 99] for g in GOODS]),
    }


def flat_with_line_prices(orders):
    rows = [
        [o.number, o.day, i.product, i.sku, i.quantity, i.net] for o, i, _ in each_line(uncancelled(orders))
    ]
    return {"takings.csv": table("receipt_no,day,item,sku,qty,line_total", rows)}


def flat_with_order_discounts(orders):
    rows = [
        [
            o.number,
            o.day,
            o.status("done", "Cancelled", "done"),
            i.product,
            i.quantity,
            i.price,
            o.off,
            o.shipping,
            o.tax,
            o.total,
        ]
        for o, i, _ in each_line(orders)
    ]
    header = "ORDERNUMBER,ORDERDATE,STATUS,PRODUCTNAME,QUANTITYORDERED,PRICEEACH"
    header += ",ORDER_DISCOUNT,SHIPPING,TAX,ORDER_TOTAL"
    return {"export.csv": table(header, rows)}


def sheet_with_totals_after_tax(orders):
    rows = [
        [o.day, i.product, "Kitchen", i.quantity, i.price, i.rate, i.tax, round(i.net + i.tax, 2)]
        for o, i, _ in each_line(uncancelled(orders))
    ]
    return {"Book1.csv": table("Date,ware_name,ware_category,Units,Price,Discount,Tax,Total", rows)}


def sheet_with_gross_and_net(orders):
    rows = [
        [o.day, i.product, i.quantity, i.gross, i.off, i.net] for o, i, _ in each_line(uncancelled(orders))
    ]
    return {"financials.csv": table("Date,Product,Units Sold,Gross Sales,Discounts,Sales", rows)}


LAYOUTS = [
    *(
        shopify,
        shopify_with_tax_in_prices,
        amazon,
        amazon_with_vat_in_prices,
        woocommerce,
        woocommerce_packed,
    ),
    *(etsy, etsy_items, ebay, square, abbreviated, flat_with_line_prices, flat_with_order_discounts),
    *(sheet_with_totals_after_tax, sheet_with_gross_and_net),
]

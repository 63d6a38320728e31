"""A small shop with no shop.toml but its date, whose figures can be added up by hand."""

import shutil

import pytest

from tests.command_line import make_shop

FILES = {
    "shop.toml": 'today = 2026-03-10\ncurrency = "USD"\n',
    "orders.csv": """\
order_id,customer_id,order_date,shipped_date,status,ship_state,shipping_fee
5001,C1,2026-01-05,2026-01-07,delivered,NY,5.00
5002,C2,2026-01-17,2026-01-18,delivered,CA,5.00
5003,C1,2026-02-02,2026-02-05,delivered,NY,0.00
5004,C3,2026-02-14,,cancelled,TX,5.00
5005,C3,2026-02-21,2026-02-23,shipped,TX,5.00
5006,C4,2026-02-28,,processing,CA,5.00
5007,C1,2026-03-09,,processing,NY,0.00
""",
    "order_items.csv": """\
order_id,product_id,quantity,unit_price
5001,P1,2,10.00
5001,P2,1,30.00
5002,P1,1,10.00
5003,P3,1,100.00
5004,P3,5,100.00
5005,P1,4,10.00
5006,P2,2,30.00
5007,P1,1,10.00
""",
    "products.csv": """\
product_id,product_name,category,product_line,price,stock,discontinued
P1,Top Soil 5 Litre,Soil,Budget,10.00,40,false
P2,Steel Trowel,Tools,Classic,30.00,0,false
P3,Steel Spade,Tools,Classic,100.00,3,true
P4,Rain Gauge,Gadgets,Budget,15.00,9,false
""",
    "customers.csv": """\
customer_id,customer_name,email,age
C1,Ann Lee,ann@example.com,30
C2,Bo Kim,bo@example.com,50
C3,Cy Roe,cy@example.com,40
C4,Cy Roe,roe@example.com,20
C5,Di Fox,di@example.com,60
""",
    "returns.md": "# Returns\n\nUnused items can be returned within 30 days of delivery.\n",
}


@pytest.fixture
def garden(tmp_path_factory, storedesk, preload):
    """`garden(message)` asks on one thread, and gives the answer's JSON."""
    folder = tmp_path_factory.getbasetemp() / "garden"
    found = {path.name: path.is_file() and path.read_text("latin-1") for path in folder.glob("*")}
    if found != FILES:  # this is the first test, or the last one changed the shop
        shutil.rmtree(folder, ignore_errors=True)
        make_shop(folder, FILES)
    preload(folder)

    def ask(message, thread="one", *options):
        return storedesk("ask", message, "--shop", folder, "--thread", thread, "--json", *options).json

    ask.folder = folder
    return ask

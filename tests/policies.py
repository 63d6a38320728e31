"""Policies as shops word them, each with the rules that it states. Quoted terms are not listed."""

POLICIES = [
    (
        """# Returns
We have a 30-day return policy, which means you have 30 days after receiving your item to request a return.
To be eligible, your item must be unworn, with tags, and in its original packaging.

Unfortunately, we cannot accept returns on sale items or gift cards.
If approved, you'll be refunded on your original payment method within 10 business days.""",
        ["Returns: 30 days from delivery", "Returns, for sale items or gift cards: excluded"],
    ),
    (
        """# Refund policy
Not in love with it? Send it back within sixty (60) days of purchase for a full refund.
A $7.95 return label fee is deducted from your refund. Original shipping charges are non-refundable.
Please allow 5-7 business days for the refund to appear.""",
        ["Returns: 60 days from the order date", "Returns: 7.95 off for return postage"],
    ),
    (
        """# Returns
| Category | Return window | Restocking fee |
|---|---|---|
| Electronics | 14 days | 15% |
| Furniture | 7 days | None |
| Everything else | 45 days | None |""",
        [
            "Returns, for electronics: 14 days",
            "Returns, for electronics: 15% off for the restocking fee",
            "Returns, for furniture: 7 days",
            "Returns: 45 days",
        ],
    ),
    (
        """# Your right to cancel
You have the right to cancel this contract within 14 days of receiving the goods, without giving a reason.
We will refund you within 14 days of receiving the returned goods.

The following items cannot be returned:
- Personalised items
- Earrings""",
        [
            "Returns: 14 days from delivery",
            "Returns, for personalised items: excluded",
            "Returns, for earrings: excluded",
        ],
    ),
    (
        """# FAQ
## How long do I have to return something?
You have four weeks from the day it was dispatched.
## Can I cancel my order?
Yes, as long as it hasn't shipped yet.
## How long does delivery take?
Up to 5 days.""",
        ["Returns: 4 weeks from shipping", "Cancelling: until it ships"],
    ),
    (
        """# Returns
Returns are accepted within 30 days of delivery (90 days for VIP members).
Purchases made between November 1st and December 24th may be returned through January 15th.""",
        [
            "Returns: 30 days from delivery",
            "Returns, for VIP members: 90 days from delivery",
            "Returns, for orders placed from 1 November to 24 December: until 15 January",
        ],
    ),
    (
        """# Warranty
All products come with a one-year limited warranty from the date of purchase.
Backpacks are guaranteed for life.
Clearance items carry no warranty. We will repair or replace a faulty product within 10 days.""",
        [
            "Warranty: 1 year from the order date",
            "Warranty, for backpacks: no time limit",
            "Warranty, for clearance items: excluded",
        ],
    ),
    (
        """# Terms
## Cancellations
Orders may be cancelled within 24 hours of being placed. Custom orders cannot be cancelled.
## Returns
All sales are final.""",
        [
            "Cancelling: 24 hours from the order date",
            "Cancelling, for custom orders: excluded",
            "Returns: excluded",
        ],
    ),
    (
        """# Returns
You can return most items within 28 days of delivery for a refund, or within 45 days for store credit.
Opened software is not eligible for return. Opened items are subject to a 20% restocking fee.""",
        [
            "Returns: 28 days from delivery",
            "Returns, for store credit: 45 days from delivery",
            "Returns, for opened items and software: excluded",
            "Returns, for opened items: 20% off for the restocking fee",
        ],
    ),
    (
        """# Returns and exchanges
All items except swimwear can be returned within 21 days of receipt.
Faulty items can be returned within 6 months. Return postage costs £3.50 unless the item is faulty.""",
        [
            "Returns: 21 days from delivery",
            "Returns, for swimwear: excluded",
            "Returns, for faulty items: 6 months from delivery",
            "Returns: 3.50 off for return postage",
        ],
    ),
    (
        """# Club
## Returns
Silver members have 45 days to return an item and Gold members 90 days.
Everyone else has 30 days from delivery.
Points expire after 12 months.""",
        [
            "Returns, for Silver members: 45 days from delivery",
            "Returns, for Gold members: 90 days from delivery",
            "Returns: 30 days from delivery",
        ],
    ),
    (
        """# Our promise
Brightside Co offers a 100-day money-back guarantee. Once we receive your return, it takes 3 days to process.
Once an order has been dispatched it can no longer be cancelled.""",
        ["Returns: 100 days", "Cancelling: until it ships"],
    ),
    (
        """# Return policy
We do not accept returns more than 30 days after delivery.
For hygiene reasons, underwear and face masks are non-returnable.
Over the holiday season we extend our return window.""",
        [
            "Returns: 30 days from delivery",
            "Returns, for underwear and face masks: excluded",
            "Returns, for holiday orders: another limit",
        ],
    ),
    (
        """# Returns
- Clothing: 30 days from delivery
- Headphones: 30 days if unopened; 7 days if opened

## Sale items
These can be returned within 10 days of delivery.
## Non-returnable items
- Perishable goods""",
        [
            "Returns, for clothing: 30 days from delivery",
            "Returns, for headphones: 30 days from delivery",
            "Returns, for headphones and opened items: 7 days from delivery",
            "Returns, for sale items: 10 days from delivery",
            "Returns, for perishable goods: excluded",
        ],
    ),
    (
        """# Guarantee
We offer a 5-year warranty on frames and a 12-month warranty on everything else.
Stitching on bags is covered for two years. The warranty does not cover misuse.""",
        ["Warranty, for frames: 5 years", "Warranty: 12 months", "Warranty, for stitching and bags: 2 years"],
    ),
    (
        """# Agent handbook
An order can only be cancelled if its status is 'pending'. Subscriptions can be cancelled within 7 days.
Customers must request a return within 10 working days of the ship date.
For items under $10, refund without asking for a return.""",
        [
            "Cancelling: while its status is pending",
            "Returns: 10 business days from shipping",
            "Returns: refunded without a return under 10.00",
        ],
    ),
    (
        """# Returns
Clothes may be returned for up to 90 days, but boards must be returned within 14.
We refund within two working days of receipt.""",
        ["Returns, for clothes: 90 days", "Returns, for boards: 14 days"],
    ),
]

"""The language, for a model that was not trained on it. The trained reader needs no prompt."""

from workers.requests import names

LANGUAGE = f"""\
Steps, joined by " ; ", with clauses in this order:
show MEASURE, .. [by FIELD, ..] [where TESTS] [during PERIOD [vs PERIOD]] [having MEASURE OP N] [RANK] \
[as chart|excel|csv]
list FIELD, .. [of FIELD] [where ..] [during ..] [having ..] [RANK]
share MEASURE [by FIELD] [where PART] [within WHOLE] [during ..]
why MEASURE | themes [good|bad|returns] | together | restock | overview | advise, each [where ..] [during ..]
order "id" | order latest where TESTS, then [ask ASPECT, ..]
docs | docs "question" | draft (a reply to a customer, after its facts) | describe (the data) | web | chat | \
write (asks to change data) | define "term" as STEP | remember [where TESTS] | forget "term" | other
MEASURE: {" ".join(names.MEASURES)}; sum avg min max median count of a "column", as avg("weight"); \
count(FIELD); count(rows); MEASURE per FIELD; MEASURE / MEASURE; change(MEASURE); any other "named figure"
FIELD: {" ".join(names.FIELDS)}; any other "column"
TESTS, joined by and: "value" (code finds its column); FIELD = "value"; FIELD contains "x"; X OP N; \
FIELD missing; not TEST; TEST or TEST; TEST vs TEST; {" ".join(names.STATES)}; with(TESTS [during ..]); \
without(..); that (what the step or answer before named)
PERIOD: today, yesterday, this week, last month, last 30 days, 2 months ago, 2026, nov, nov 2026, \
5 nov 2026, q3 2026, black_friday 2026, weekend of easter, week of 7 dec, nov to dec 2026, since mar, \
before 2025; after vs also: previous, year before
RANK: top|bottom|ends N|few|all [by X] [skip N] [each]
ASPECT: {" ".join(names.ASPECTS)}, or "words\""""

REPORTS = """\
After "report >>", give one step for each section; overview is a general review. After "edit >>", give: \
add STEP; remove ["words"]; remove chart ["words"]; chart "words"; shorten ["words"]; rename "words"; \
scope [where ..] [during ..]; undo; new (another report altogether); other (rewriting)."""

EXAMPLES = (
    ("how many kettles did we shift in may", 'show units where "kettles" during may'),
    ("can 4471 still go back, and who bought it", 'order "4471" ask can_return, customer'),
    ("do we gift wrap?", "docs"),
    ("which brand fell most from june to july", "show sales by vendor during jul vs jun bottom 1"),
    ("what's our click through rate", 'show "click through rate"'),
    ("how many customers have 3+ orders", "show count(customer) having orders >= 3"),
    ("phone of the supplier Acme", 'list "phone" of "supplier" where "Acme"'),
    ("show sales during mar >> only Spain", 'show sales where "Spain" during mar'),
    ("the K2 kettle worries me, what would you do", 'advise where "K2 kettle"'),
    ("top seller, and how many are left?", "show units by product top 1 ; show stock where that"),
)

"""Wordings of periods, each with its form in the request language."""

import calendar
import re
from random import Random

Worded = tuple[str, str]  # as typed, and in the request language

NUMBER_WORDS = [
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty"),
]
ORDINALS = ["first", "second", "third", "fourth"]
UNITS = {
    "day": ["day"],
    "week": ["week"] * 5 + ["wk"],
    "month": ["month"] * 8 + ["mo", "mth"],
    "quarter": ["quarter"] * 4 + ["qtr"],
    "year": ["year"] * 5 + ["yr"],
}
HOLIDAYS = {
    "black_friday": ["Black Friday", "black friday", "BF", "blk fri", "black fri"],
    "cyber_monday": ["Cyber Monday", "cyber monday"],
    "christmas": ["Christmas", "christmas", "xmas"],
    "christmas_day": ["Christmas Day", "xmas day", "christmas day"],
    "christmas_eve": ["Christmas Eve", "xmas eve"],
    "boxing_day": ["Boxing Day", "boxing day"],
    "new_years_eve": ["New Year's Eve", "new years eve", "NYE"],
    "new_year": ["New Year's Day", "new years day", "new year"],
    "thanksgiving": ["Thanksgiving", "thanksgiving"],
    "easter": ["Easter", "easter"],
    "halloween": ["Halloween", "halloween"],
    "valentines": ["Valentine's Day", "valentines", "Valentine's"],
}
TO_DATE = {
    "this year": ["YTD", "ytd", "year to date", "year-to-date", "so far this year", "this year so far"],
    "this month": ["MTD", "mtd", "month to date", "so far this month", "this month so far"],
    "this quarter": ["QTD", "quarter to date", "so far this quarter"],
    "this week": ["so far this week", "week to date", "this week so far"],
    "today": ["so far today", "today so far"],
}


def number(rng: Random, value: int) -> str:
    return NUMBER_WORDS[value] if value <= 20 and rng.random() < 0.3 else str(value)


def year(rng: Random) -> Worded:
    value = str(rng.randint(2022, 2029) if rng.random() < 0.7 else rng.randint(1995, 2032))
    return value, value


def month(rng: Random, index: int = 0) -> Worded:
    name = calendar.month_name[index or rng.randint(1, 12)]
    short = "Sept" if name == "September" and rng.random() < 0.5 else name[:3]
    return rng.choice([name, name, name.lower(), name.lower(), short, short.lower()]), name[:3].lower()


def in_year(rng: Random, period: Worded, chance: float = 0.45) -> Worded:
    if rng.random() > chance:
        return period
    words, form = period
    if rng.random() < 0.18:
        which = rng.choice(["last year", "this year"])
        return f"{words}{rng.choice([' ', ' ', ' of '])}{which}", f"{form} {which}"
    digits = year(rng)[0]
    if digits > "2019" and not form[0].isdigit() and rng.random() < 0.08:
        return f"{words} '{digits[2:]}", f"{form} {digits}"
    return f"{words}{rng.choice([' '] * 8 + [' of ', ', '])}{digits}", f"{form} {digits}"


def ordinal(day: int) -> str:
    return f"{day}{'th' if 10 < day < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(day % 10, 'th')}"


def day_of_month(rng: Random) -> Worded:
    index = rng.randint(1, 12)
    (name, form), day = month(rng, index), rng.randint(1, calendar.monthrange(2001, index)[1])
    nth = ordinal(day)
    ways = [f"{day} {name}", f"{name} {day}", f"{name} {nth}", f"{nth} {name}", f"the {nth} of {name}"]
    return rng.choice(ways), f"{day} {form}"


def in_digits(rng: Random) -> Worded:
    y, m, d = year(rng)[0], rng.randint(1, 12), rng.randint(1, 28)
    iso = f"{y}-{m:02}-{d:02}"
    text = rng.choice(
        [iso, iso, iso[:7], f"{m}/{d}/{y}", f"{d:02}/{m:02}/{y}", f"{d}.{m}.{y}", f"{m}/{d}/{y[2:]}"]
    )
    return text, f'"{text}"'


def part_of_year(rng: Random) -> Worded:
    if rng.random() < 0.2:
        n = rng.randint(1, 2)
        if rng.random() < 0.3:
            return f"the {ORDINALS[n - 1]} half of the year", f"h{n}"
        words = rng.choice([f"H{n}", f"h{n}", f"the {ORDINALS[n - 1]} half"])
        return in_year(rng, (words, f"h{n}"), 1 if "half" in words else 0.6)
    n = rng.randint(1, 4)
    if rng.random() < 0.08:
        digits = year(rng)[0]
        return f"{digits} Q{n}", f"q{n} {digits}"
    ways = [f"Q{n}", f"Q{n}", f"q{n}", f"q{n}", f"the {ORDINALS[n - 1]} quarter", f"the {ordinal(n)} quarter"]
    return in_year(rng, (rng.choice([*ways, f"quarter {n}"]), f"q{n}"))


def near(rng: Random) -> Worded:
    unit = rng.choice(["week"] * 3 + ["month"] * 5 + ["year"] * 3 + ["quarter"] * 2)
    which = rng.choice(["this", "last", "last"])
    if rng.random() < 0.07:
        return (
            f"the {'current' if which == 'this' else rng.choice(['previous', 'prior'])} {unit}",
            f"{which} {unit}",
        )
    return f"{which} {rng.choice(UNITS[unit])}", f"{which} {unit}"


def span(rng: Random) -> Worded:
    unit = rng.choice(["day", "day", "day", "week", "month", "month", "year", "quarter"])
    n = rng.choice([7, 7, 10, 14, 28, 30, 30, 45, 60, 90, 180, 365] if unit == "day" else [2, 3, 3, 4, 6, 12])
    return f"{number(rng, n)} {rng.choice(UNITS[unit])}s", f"{n} {unit}s"


def rolling(rng: Random) -> Worded:
    roll = rng.random()
    if roll < 0.2:
        unit = rng.choice(["week", "month", "year"])
        return f"the past {unit}", f"last 1 {unit}s"
    if roll < 0.25:
        hours = rng.choice([12, 24, 24, 36, 48, 48, 72])
        lead, unit = rng.choice(["the last", "last", "the past"]), rng.choice([" hours", " hrs", "h", "hrs"])
        return f"{lead} {hours}{unit}", f"last {hours} hours"
    if roll < 0.32:
        odd = [
            ("the last fortnight", "2 weeks"),
            ("the last couple of weeks", "2 weeks"),
            ("last 30d", "30 days"),
        ]
        words, form = rng.choice([*odd, ("the past couple of months", "2 months"), ("last 7d", "7 days")])
    else:
        words, form = span(rng)
        leads = ["the last", "last", "the past", "past", "the trailing"]
        words = f"{rng.choices(leads, [4, 3, 3, 1, 1])[0]} {words}"
    return words, f"last {form}"


def ago(rng: Random) -> Worded:
    unit, n = rng.choice(["day", "week", "month", "year"]), rng.randint(2, 6)
    if rng.random() < 0.2:
        return f"the {unit} before {'yesterday' if unit == 'day' else 'last'}", f"2 {unit}s ago"
    return f"{number(rng, n)} {unit}s {rng.choice(['ago', 'ago', 'ago', 'back'])}", f"{n} {unit}s ago"


def around_a_day(rng: Random) -> Worded:
    """A week or a weekend that is named by a holiday, a date or a month."""
    roll = rng.random()
    if roll < 0.25:
        which, (words, form) = rng.choice(["first", "last"]), in_year(rng, month(rng), 0.2)
        typed = rng.choice([which, which, "1st" if which == "first" else "final"])
        way = rng.choice(["the {} week of {}", "{} week of {}", "{} wk of {}", "the {} week in {}"])
        return way.format(typed, words), f"{which} week of {form}"
    unit = rng.choice(["week", "weekend"])
    typed = rng.choice([unit, unit, "wk" if unit == "week" else rng.choice(["wknd", "wkend", "w/end"])])
    if roll < 0.65:
        name = rng.choice(["black_friday", "black_friday", "christmas", "easter", "halloween", "valentines"])
        way = rng.choice(["{0} {1}", "{0} {1}", "the {0} {1}", "the {1} of {0}"])
        return in_year(rng, (way.format(rng.choice(HOLIDAYS[name]), typed), f"{unit} of {name}"), 0.2)
    words, form = day_of_month(rng)
    starts = ["w/c", "week commencing", "the week starting", "week beginning"] * (unit == "week")
    return f"{rng.choice([*starts, *[f'the {typed} of', f'{typed} of'] * 3])} {words}", f"{unit} of {form}"


def day_alone(rng: Random) -> Worded:
    day = rng.randint(1, 31)
    return f"the {ordinal(day)}", f"day {day}"


def bounded(rng: Random) -> tuple[list[str], Worded]:
    """A period with two ends, and the prepositions that can stand before it."""
    within = ["in"] * 6 + ["for", "for", "during", ""]
    kind = rng.choices(
        [
            "near",
            "month",
            "year",
            "part",
            "rolling",
            "today",
            "day",
            "digits",
            "holiday",
            "season",
            "weekday",
            "ago",
            "around",
            "day alone",
        ],
        [26, 24, 11, 9, 10, 5, 4, 2, 4, 2, 2, 2, 5, 1.5],
    )[0]
    match kind:
        case "near":
            period = near(rng)
            return (within if period[0].startswith("the") else [""] * 6 + ["for"]), period
        case "month" | "part" if rng.random() < 0.1:
            quarter = rng.randint(1, 4)
            words, form = month(rng) if kind == "month" else (f"{rng.choice('Qq')}{quarter}", f"q{quarter}")
            digits = rng.randint(23, 28)
            return ["in", "in", "for", "during"], (f"{words} {digits}", f"{form} 20{digits}")
        case "month":
            return within, in_year(rng, month(rng))
        case "year":
            return [*within, "in the year"], year(rng)
        case "part":
            return within, part_of_year(rng)
        case "rolling":
            return ["in", "in", "over", "over", "for", "during", ""], rolling(rng)
        case "today":
            days = [("today", "today"), ("yesterday", "yesterday")] * 4
            return [""], rng.choice(
                [*days, ("yday", "yesterday"), ("last weekend", "last weekend"), ("this weekend",) * 2]
            )
        case "day":
            words, form = in_year(rng, day_of_month(rng))
            like_a_year = re.search(r" 2[3-8]$", words)  # "nov 26" is a day only after "on"
            return ([""], (f"on {words}", form)) if like_a_year else (["on", "on", "for"], (words, form))
        case "digits":
            period = in_digits(rng)
            return ["in" if period[0].count("-") == 1 else "on", "for"], period
        case "holiday":
            form = rng.choice(list(HOLIDAYS))
            return ["on", "over", "for", "during"], in_year(rng, (rng.choice(HOLIDAYS[form]), form), 0.35)
        case "around":
            return ["", "in", "over", "for", "during"], around_a_day(rng)
        case "day alone":
            return ["on"], day_alone(rng)
        case "season":
            name = rng.choice(["spring", "summer", "summer", "autumn", "winter"])
            words = "fall" if name == "autumn" and rng.random() < 0.4 else name
            if rng.random() < 0.25:
                return [""], (f"this {words}", f"{name} this year")
            return ["in", "over", "during"], in_year(rng, (rng.choice(["", "the "]) + words, name), 0.35)
        case "weekday":
            name = rng.choice(list(calendar.day_name))
            return ["on", "on", "last"], (rng.choice([name, name.lower()]), name.lower())
    return [""], ago(rng)


def period(rng: Random) -> Worded:
    """A bare, bounded period, such as "Q3 2025"."""
    return bounded(rng)[1]


def between(rng: Random) -> Worded:
    roll = rng.random()
    ways = [
        "from {} to {}",
        "between {} and {}",
        "{} to {}",
        "from {} through {}",
        "{} - {}",
        "from {} until {}",
    ]
    if roll < 0.15:
        first = rng.randint(1, 12)
        months = [month(rng, (first + n) % 12 + 1) for n in range(rng.choice([2, 2, 2, 3]))]
        *early, final = (words for words, _ in months)
        typed = (
            f"{rng.choice(['in', 'for'])} {', '.join(early)} {rng.choice(['and', 'and', '&', '+'])} {final}"
        )
        return in_year(rng, (typed, " and ".join(form for _, form in months)), 0.25)
    if roll < 0.55:
        first = rng.randint(1, 11)
        last = rng.randint(first + 1, 12)
        start, end = month(rng, first), in_year(rng, month(rng, last))
        ways += ["{}-{}", "{} thru {}"]
    elif roll < 0.65:
        first = rng.randint(2012, 2027)
        (a, x), (b, y) = month(rng), month(rng)
        start, end = (f"{a} {first}", f"{x} {first}"), (f"{b} {first + 1}", f"{y} {first + 1}")
    elif roll < 0.75:
        first = rng.randint(2005, 2026)
        start, end = (str(first),) * 2, (str(first + rng.randint(2, 4)),) * 2
    elif roll < 0.83:
        (name, form), first, last = month(rng), rng.randint(1, 14), rng.randint(15, 28)
        ways = [
            f"{name} {first}-{last}",
            f"from {first} to {last} {name}",
            f"between {name} {first} and {last}",
        ]
        return rng.choice(ways), f"{first} {form} to {last} {form}"
    elif roll < 0.94:
        start, end = day_of_month(rng), in_year(rng, day_of_month(rng))
    else:
        start, end = in_digits(rng), in_digits(rng)
    return rng.choice(ways).format(start[0], end[0]), f"{start[1]} to {end[1]}"


def open_ended(rng: Random) -> Worded:
    ways = {"since": "since", "since the start of": "since", "after": "after", "before": "before"}
    ways |= {"prior to": "before", "until": "until", "up to": "until"}
    word = rng.choices(list(ways), [8, 1, 3, 3, 1, 1, 1])[0]
    ends = [in_year(rng, month(rng)), in_year(rng, month(rng)), year(rng)]
    if "start" not in word:
        ends += [in_year(rng, day_of_month(rng)), rng.choice([in_digits, near, part_of_year, day_alone])(rng)]
    words, form = rng.choice(ends)
    if word == "since" and rng.random() < 0.3:
        onward = rng.choice(["from {} onwards", "from {} on", "from {} to now", "starting {}", "{} onward"])
        return onward.format(words), f"since {form}"
    return f"{word} {words}", f"{ways[word]} {form}"


def when(rng: Random) -> Worded:
    """A period with its own preposition, such as "in May" or "since 3 March"."""
    roll = rng.random()
    if roll < 0.08:
        return between(rng)
    if roll < 0.16:
        return open_ended(rng)
    if roll < 0.21:
        form = rng.choice([*TO_DATE, "this year"])
        return rng.choice(TO_DATE[form]), form
    if roll < 0.22:
        unit = rng.choice(["week", "month", "quarter"])
        return rng.choice([f"this {unit} last year", f"the same {unit} last year"]), f"this {unit} minus year"
    if roll < 0.24:
        return rng.choice(["lately", "lately", "recently", "these days", "of late"]), "lately"
    prepositions, (words, form) = bounded(rng)
    return f"{rng.choice(prepositions)} {words}".strip(), form

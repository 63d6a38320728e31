"""Reads the rules in a passage of English policy text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import PurePosixPath

from index.passages import Passage
from tools.rules import quantities
from tools.rules.quantities import LENGTH, length_of, masked, money_in, percent_in
from tools.rules.rule import FAULTY, HOLIDAY, STARTS, Kind, Length, Rule, Topic
from tools.rules.scopes import heading_scopes, key_words, scopes_of, subject_of, tidy
from tools.rules.wording import captured, pattern, says

TOPICS: tuple[Topic, ...] = ("warranty", "cancel", "return")
_STATES = {"opened", "used", "worn"}
# Where to cut between two lengths of time, likeliest first.
_SEPARATORS = (
    r"[;(]|\. ",
    r",? (?:but|while|whereas|except(?: for)?|extended to|rising to) ",
    r", (?:or|and) ",
    r",(?!.*,)",
    r" (?:and|or) (?!.* (?:and|or) )",
)


@dataclass(frozen=True)
class _Clause:
    text: str
    label: str  # what stands before a colon, or in a row's first cell
    above: tuple[str, ...]  # the lead, the question, the headings and the file's name, nearest first

    def topic(self, part: str = "") -> Topic | None:
        for place in (part, self.text, self.label, *self.above):
            found = [(m.start(), topic) for topic in TOPICS if (m := says(f"about {topic}", place))]
            if found:  # "cancel for a full refund" and "a refund under warranty" are not about returns
                leads = place not in (part, self.text) or min(found)[1] == "return"
                return "return" if leads and "return" in place.lower() else found[0][1]
        return "return" if says("reports a fault", masked(self.text)) else None

    def without_reasons(self, topic: Topic) -> str:
        """An item in a list of exclusions names its goods first, and may then say why."""
        return self.text.partition(". ")[0] if says(f"excludes {topic}", self.above[0]) else self.text

    def is_about(self, topic: Topic, depth: int) -> bool:
        return bool(says(f"about {topic}", self.text, self.label, *self.above[:depth]))


def rules_in(passage: Passage) -> tuple[Rule, ...]:
    above = " ".join([passage.file, *passage.headings])
    is_relevant = any(says(name, above, passage.text) for name in ("fault", *(f"about {t}" for t in TOPICS)))
    is_example = any("example" in heading.lower() for heading in passage.headings)
    return _rules_in(passage, passage.headings) if is_relevant and not is_example else ()


def sentences_in(passage: Passage) -> Iterator[Rule]:
    """Each sentence as a rule that has not been read yet, with its headings and its product manual."""
    headings = passage.headings
    title = headings[0] if headings else PurePosixPath(passage.file).stem
    is_manual = says("manual", passage.file, title) and not says("policy", passage.file, title)
    place = Rule("return", "aside", passage.source, headings=headings, manual=title if is_manual else "")
    for sentence in passage.sentences:
        is_dated = says("staff document", passage.file) and says("dated", sentence.text)
        if is_dated or says("diary", sentence.lead, *headings[-1:]):  # what happened once is no rule
            continue
        for said in pattern("missed sentence end").split(sentence.text):
            yield replace(place, clause=f"{sentence.lead} {said}".strip(), lead=sentence.lead)


@lru_cache(maxsize=4096)
def _rules_in(passage: Passage, headings: tuple[str, ...]) -> tuple[Rule, ...]:
    rules: list[Rule] = []
    inherited = heading_scopes(headings[-1]) if headings else ()
    question = subject = ""
    topics: list[Topic] = []
    for sentence in sentences_in(passage):
        said = sentence.clause.removeprefix(sentence.lead).strip()
        text = quantities.with_units(pattern("markup").sub("", said).replace("’", "'"))
        text, cutoff = quantities.without_cutoff(text)
        if text.endswith("?"):
            question, topics = text, []
            continue
        goes_on = subject and says("refers back", text)
        parts = [(subject, text)] if goes_on else _labelled(text)
        subject = subject if goes_on else subject_of(text)
        above = tuple(filter(None, [sentence.lead, question, *reversed(headings), passage.file]))
        clauses = [_Clause(pattern("not a limit").sub("", part), label, above) for label, part in parts]
        read = [rule for clause in clauses for rule in _read(clause)]
        # A sentence that names no topic may carry on from the one before it.
        own = [topic for topic in TOPICS if says(f"about {topic}", text)]
        named = own or [topic for topic in [clauses[0].topic()] if topic]
        read += [rule for topic in named for rule in _left_over(text, topic, read)]
        if not (named or read):
            excludes = says("often excluded goods", text) or says("excludes return", text)
            kind: Kind = "unread" if excludes or limits_in(text) else "aside"
            read = [Rule(topic, kind) for topic in topics if _left_over(text, topic, [])]
        topics = named
        for place, rule in enumerate(read):
            scopes = (*rule.scopes, *inherited, cutoff)
            scopes = tuple(s for s in scopes if s and (rule.topic, s) != ("warranty", FAULTY))
            rule = replace(rule, scopes=tuple(dict.fromkeys(scopes)), place=place, clause=sentence.clause)
            rules.append(replace(rule, source=passage.source, headings=headings, manual=sentence.manual))
    return tuple(rules)


def limits_in(text: str) -> list[Length]:
    """The lengths of time that may be deadlines for the customer, and not the shop's handling times."""
    limits, is_the_shops = [], False
    for part in _segments(text):
        goes_on = is_the_shops and re.match("(?:within |in )?@", masked(part))
        is_the_shops = bool(goes_on or says("handling time", masked(part)))
        limits += [length_of(found) for found in LENGTH.finditer(part) if not is_the_shops]
    return limits


def _left_over(text: str, topic: Topic, read: list[Rule]) -> list[Rule]:
    """What a sentence says on a topic beyond the rules that were read from it."""
    kinds, lengths = {rule.kind for rule in read if rule.topic == topic}, [rule.length for rule in read]
    is_a_return_limit = says("returning", text) and limits_in(text)
    is_elsewhere = says("about something else", masked(text)) and not is_a_return_limit
    if is_elsewhere or text.endswith(":") or kinds & {"term", "late", "keep"}:
        return []
    has_number = any(length not in lengths for length in limits_in(text))
    has_number |= bool(money_in(text) or percent_in(text)) and "fee" not in kinds
    excludes = says(f"excludes {topic}", text) and not kinds & {"exclusion", "payout"}
    if not read:
        start = _start(text) if says("start of every window", text) else ""
        return [Rule(topic, "unread" if has_number or says("refusal", text) else "aside", start=start)]
    is_whole = any(r.topic == topic and (r.stage or r.status or r.is_conditional) for r in read)
    is_partial = (has_number and kinds) or (excludes and not says("after the window", masked(text)))
    has_proviso = "window" in kinds and says("a proviso", text)
    return [Rule(topic, "unread")] if has_proviso or (is_partial and not is_whole) else []


def _labelled(text: str) -> list[tuple[str, str]]:
    """The label and the text of each clause. A table's row has a clause for each cell after the first."""
    cells = [cell.partition(": ") for cell in text.split("; ")]
    if cells[1:] and all(colon for _, colon, _ in cells) and not LENGTH.search(cells[0][2]):
        head, _, first = cells[0]
        label = f"{first} members" if says("people", head) and not says("people", first) else first
        return [(label, f"{name} is {value}") for name, _, value in cells[1:]]
    found = says("label", text)
    if not found or LENGTH.search(found[1]) or subject_of(found[1]) or says("excludes return", found[1]):
        return [("", text)]
    return [(found[1], found[2])]


def _read(clause: _Clause) -> Iterator[Rule]:
    text = masked(clause.text)
    if not (topic := clause.topic()) or says("about something else", text):
        return
    windows = list(_seasons(clause)) or list(_windows(clause)) or list(_stages(clause, topic))
    fees = list(_fees(clause, topic))
    yield from (*windows, *fees)
    if windows:
        for excepted in filter(key_words, captured("except", text)):
            yield Rule(topic, "exclusion", scopes=(tidy(excepted),))
    elif fees:
        return
    elif topic == "return" and says("payout", text):
        yield Rule(topic, "payout")
    elif scopes := _excluded(clause, topic):
        if all(says("a condition of use", s) or _STATES.issuperset(key_words(s)) for s in scopes):
            yield Rule(topic, "term")
        else:
            named = masked(clause.without_reasons(topic))
            is_conditional = bool(says("a condition of use", named)) and topic == "return"
            yield Rule(topic, "exclusion", scopes=scopes, is_conditional=is_conditional)
    elif says("excludes all", text):
        yield Rule(topic, "exclusion")
    elif says(f"term of {topic}", text) or says(f"excludes {topic}", text):
        yield from [] if text.endswith(":") or says("staff wording", text) else [Rule(topic, "term")]


def _start(text: str) -> str:
    phrases = captured("start", masked(text))
    return next((start for phrase in phrases for start in STARTS if says(start, phrase)), "")


def _seasons(clause: _Clause) -> Iterator[Rule]:
    text, found = clause.text, LENGTH.search(clause.text)
    season, until = quantities.season_of(text)
    is_seasonal = season or says("holiday", text, clause.label, clause.above[0])
    if is_seasonal and clause.topic() == "return" and (until or found or says("extended", text)):
        rule = Rule("return", "window", scopes=() if season else (HOLIDAY,), season=season, until=until)
        yield replace(rule, length=length_of(found), start=_start(text)) if found and not until else rule


def _segments(text: str) -> list[str]:
    """Cuts the text into one piece for each length of time."""
    cuts = [0]
    for before, after in pairwise(LENGTH.finditer(text)):
        between = text[before.end() : after.start()]
        found = next((m for separator in _SEPARATORS if (m := re.search(separator, between))), None)
        cuts.append(before.end() + found.end() if found else after.start())
    return [text[start:end].strip() for start, end in pairwise([*cuts, len(text)])]


def _is_window(clause: _Clause, segment: str, topic: Topic) -> bool:
    text = masked(segment)
    if says(f"grants {topic}", text) or "unlimited" in segment.lower():
        return True
    if topic == "cancel":
        return bool(says("a length alone", text) and says("about cancel", clause.label, clause.above[0]))
    if says("fault", text, clause.label, clause.above[0]) and re.search("(?i)within @", text):
        return True
    if says("handling time", masked(clause.text)) or says("another matter", clause.text):
        return False
    return bool(says("a length alone", text) or _start(segment)) and clause.is_about(topic, 2)


def _windows(clause: _Clause) -> Iterator[Rule]:
    is_first = True
    for segment in _segments(clause.text):
        found, text, topic = LENGTH.search(segment), masked(segment), clause.topic(segment)
        if not (found and topic) or says("handling time", text, masked(f"{clause.label}: {segment}")):
            continue
        if says("not on offer", text) or (is_first and not _is_window(clause, segment, topic)):
            continue
        start = _start(segment) or _start(clause.text)
        if topic == "cancel" and start == "delivery":  # the legal right to cancel is a return
            topic = "return"
        if says("after the window", text) and not (is_first and topic != "warranty" and says("not", text)):
            yield from [Rule(topic, "late")] if says("offer when late", text) else []
            continue
        scopes = _window_scopes(clause, segment, topic, is_first)
        is_doubtful = _may_have_a_scope(clause) if is_first else says("has a hidden scope", clause.text)
        rule = Rule(topic, "window", scopes=scopes, is_conditional=bool(is_doubtful) and not scopes)
        is_first = False
        if says("extra time", text):  # extra time, on top of a window that is not named
            yield replace(rule, scopes=rule.scopes or ("some orders",))
            continue
        if topic == "cancel":
            rule, start = replace(rule, stage=_stage(clause.text)), "order"
            if rule.stage and re.search(r"or(?!.*whichever)", text.partition("@")[2]):
                rule = replace(rule, is_conditional=True)  # either limit may be the later one
        elif topic == "warranty" and rule.scopes and " on " in rule.scopes[0]:
            part, _, whole = rule.scopes[0].partition(" on ")
            rule = replace(rule, part=part, scopes=(*scopes_of("", whole), *rule.scopes[1:]))
        yield replace(rule, length=length_of(found), start=start)


def _may_have_a_scope(clause: _Clause) -> bool:
    """Whether a clause opens with words that were not understood, and so may be a scope."""
    text = masked(pattern("except").sub(" ", pattern("opening phrase").sub("", clause.text)))
    opening = subject_of(text) or re.split(rf"(?i)@|\d|{pattern('returning').pattern}", text)[0]
    is_unread = key_words(opening) and not says("no subject", opening)
    return bool(is_unread or says("has a hidden scope", _segments(clause.text)[0]))


def _window_scopes(clause: _Clause, segment: str, topic: Topic, is_first: bool) -> tuple[str, ...]:
    text = masked(segment)
    if topic == "return" and says("fault", text, clause.label) and not says("any reason", text):
        return (FAULTY,)
    scopes = scopes_of(pattern("except").sub(" ", text) if is_first else text, clause.label)
    if not (is_first or scopes):  # "and Gold members 90 days", "or 14 days if it is bulky"
        before, _, after = text.partition("@")
        rest = found[1] if (found := re.search(r"\b(?:if|when|with|in) (.+)", after)) else before
        scopes = (tidy(rest),) if key_words(rest) and not says("not a scope", before) else ()
    if topic == "return" and (kind := says("paid in credit", text)) and not says("paid in money", text):
        scopes += ("an exchange" if kind[0].lower() == "exchange" else "store credit",)
    return scopes


def _stages(clause: _Clause, topic: Topic) -> Iterator[Rule]:
    text, is_answer = clause.text, clause.above[0].endswith("?") or says(f"about {topic}", clause.label)
    if topic == "warranty" or not (is_answer or says("states a stage", text)):
        return
    if status := says("status", text):
        yield Rule(topic, "window", status=status[1].lower())
    elif topic == "cancel" and (stage := _stage(text)):
        yield Rule(topic, "window", scopes=scopes_of(text, clause.label), stage=stage)


def _stage(text: str) -> str:
    if says("unshipped", text) and not says("ahead of shipping", text):
        return "unshipped"
    return "unstarted" if says("unstarted", text) else ""


def _fees(clause: _Clause, topic: Topic) -> Iterator[Rule]:
    text = clause.text
    if topic == "warranty" or not (clause.is_about(topic, 1) and says("fee on a return", text, clause.label)):
        return
    if pattern("refund without return").match(text):
        yield Rule("return", "keep", amount=money_in(text))
        return
    for part in re.split(r";|,? (?:and|plus) (?=an? [$£€]?\d)", text):
        percent = percent_in(part)
        amount = 0 if percent or says("threshold", part) else money_in(part)
        if (percent or amount) and says("fee", part, clause.label) and not says("a fee that varies", part):
            label = "the restocking fee" if "restock" in f"{clause.label} {part}".lower() else "the fee"
            if label == "the fee" and amount and topic == "return" and says("postage", text, clause.label):
                label = "return postage"
            scopes = scopes_of(re.sub(r"\S*\d\S* ?", "", LENGTH.sub("", part)), clause.label)
            scopes = scopes or (("some orders",) if says("a fee that may not apply", part) else ())
            yield Rule(topic, "fee", scopes=scopes, percent=percent, amount=amount, label=label)


def _excluded(clause: _Clause, topic: Topic) -> tuple[str, ...]:
    """What the clause rules out, as scopes."""
    whole = clause.without_reasons(topic)
    halves = pattern("next clause").split(whole)
    text = next((half for half in halves if says(f"excludes {topic}", half)), whole)
    subject = subject_of(text)
    if says("excludes all", text):
        return scopes_of("", clause.label)
    if not (found := says(f"excludes {topic}", text)):
        is_named = says(f"excludes {topic}", clause.above[0]) and not (subject or says("not a scope", text))
        return (tidy(text),) if is_named and key_words(text) else ()
    if listing := says("list of goods", text):
        return (tidy(listing[1]),) if key_words(listing[1]) else ()
    named = subject if key_words(subject) else clause.label
    if not key_words(named) and topic != "warranty" and says("the shop speaks", text[: found.end()]):
        named = next(captured("refused goods", text[found.end() :]), "")
    states = tuple(f"{state.lower()} items" for state in captured("if in state", text))
    return () if text.endswith(":") else tuple(dict.fromkeys([*scopes_of("", named), *states]))

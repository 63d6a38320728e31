"""The reader's examples, and what is made of them. Nothing here needs torch."""

from random import Random

import pytest

from training import bank, check, periods
from training.bank import Example
from training.noise import varied


def test_every_example_is_in_the_language(capsys):
    assert check.main([]) == 0, capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("sales today", "message => steps"),
        ("sales today => show sales during teatime", "a period"),
        ('mugs sold => show units where "mug"', "not in the message"),
        ("sales {soon} => show sales", "no slot"),
        ("sales => show sales during {when}", "not before them"),
        ("shorter => shorten", "grammar"),
    ],
)
def test_a_bad_line_is_named_with_its_reason(tmp_path, capsys, line, reason):
    path = tmp_path / "lines.txt"
    path.write_text(f'# A comment\nMugs sold => show units where "mugs"\n{line}\n')
    assert check.main([path]) == 1
    output = capsys.readouterr().out
    assert reason in output.partition("lines.txt:3: ")[2]
    assert "1 good, 1 bad" in output


def test_varied_examples_stay_in_the_language_and_quote_their_message():
    rng, examples = Random(1), list(bank.read())
    made = [varied(rng, example, examples) for example in rng.sample(examples, 2000)]
    assert [str(example) for example in made if check.fault(example)] == []


def test_every_period_has_a_form_in_the_language():
    rng = Random(2)
    for words, form in (periods.when(rng) for _ in range(1000)):
        assert not check.fault(Example("", f"sales {words}", f"show sales during {form}"))


def test_two_slots_of_a_kind_differ_and_each_is_the_same_on_both_sides():
    example = Example("", "{channel} or {channel2}", 'show sales where "{channel}" or "{channel2}"')
    for seed in range(200):
        filled = example.filled(Random(seed))
        first, second = bank.QUOTED.findall(filled.steps)
        assert filled.message == f"{first} or {second}"
        assert first.lower() != second.lower()

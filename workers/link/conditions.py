"""Makes and combines conditions, each with its wording and the columns that it tests."""

from collections.abc import Sequence

from data.names import literal
from data.schema import Column
from tools.analysis.query import Condition, reference
from tools.formats import listed


def one_of(sql: str, values: Sequence[str]) -> str:
    return f"{sql} IN ({', '.join(map(literal, values))})" if values[1:] else f"{sql} = {literal(values[0])}"


def column_test(column: Column, test: str, label: str, name: str = "") -> Condition:
    return Condition(f"{reference(column)} {test}", label, name, columns=(column,))


def opposite(test: Condition) -> Condition:
    label, name = test.label, f"not {test.name}"
    if label.startswith("with no "):
        label = f"with a {label.removeprefix('with no ')}"
    elif label == f"in {test.name}":
        label = f"outside {test.name}"
    elif label == "at weekends":
        label, name = "on weekdays", "weekdays"
    else:
        label = f"excluding {test.name if test.subjects else f'those {label}'.removeprefix('those for ')}"
    sql = f"NOT coalesce({test}, false)"
    return Condition(sql, label, name, column=test.column, columns=test.columns, states=test.states)


def either(tests: Sequence[Condition]) -> Condition:
    names = listed([test.name or test.label for test in tests], "or")
    lead = tests[0].label.removesuffix(tests[0].name)
    are_alike = all(test.label == lead + test.name for test in tests)
    return Condition(
        " OR ".join(f"({test})" for test in tests),
        lead + names if are_alike else listed([test.label for test in tests], "or"),
        names,
        tuple(subject for test in tests for subject in test.subjects),
        tests[0].column,
        tuple(part for test in tests for part in test.shown),
        columns=tuple(column for test in tests for column in test.tested),
        states=tuple(state for test in tests for state in test.states),
    )

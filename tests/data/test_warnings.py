"""Input that is truly ambiguous draws a warning. Any other warning fails a test."""

import numpy as np
import pandas as pd
import pytest

import fastsplit as fs
from fastsplit.estimators import RandomForestClassifier

Y = np.arange(60) % 2


def table(pattern):
    return pd.DataFrame({"typed": [pattern.format(i=i, j=1 + i % 28) for i in range(60)]})


@pytest.mark.parametrize(
    ("pattern", "what"),
    [
        ("{i}.5", "numbers"),
        ("${i},200.00", "numbers"),
        (" {i}% ", "numbers"),
        ("-{i}e-3", "numbers"),
        ("2024-02-{j:02}", "times"),
        ("{j}/3/2021 8:15", "times"),
        ("Mar {j}, 2020", "times"),
    ],
)
@pytest.mark.parametrize("call", [fs.best_split, fs.grow_tree, RandomForestClassifier(2).fit])
def test_numbers_and_times_as_text(call, pattern, what):
    with pytest.warns(UserWarning, match=f"'typed' of X holds {what} as text") as caught:
        call(table(pattern), Y)
    assert [warning.filename for warning in caught] == [__file__]


def test_codes_and_declared_categories_are_not_doubted():
    assert fs.best_split(table("{i:05}"), Y)
    assert fs.best_split(table("c{i}"), Y)
    assert fs.best_split(table("{i}").astype("category"), Y)
    assert fs.best_split(table("{i}"), Y, categorical_features=["typed"])


@pytest.mark.parametrize("fit", [fs.grow_tree, RandomForestClassifier(2).fit])
def test_a_batch_of_unseen_levels(fit):
    X = pd.DataFrame({"town": ["Oslo", "Lima"] * 30})
    model = fit(X, Y)
    with pytest.warns(UserWarning, match="'town' of X has a level that was not seen.*'oslo'"):
        model.predict(X.map(str.lower))
    assert len(model.predict(pd.DataFrame({"town": ["Oslo"] * 9 + ["Bern"]}))) == 10
    assert len(model.predict(pd.DataFrame({"town": ["Bern"]}))) == 1


def test_new_identifiers_are_expected():
    forest = RandomForestClassifier(2).fit(table("c{i}").assign(x=Y), Y)
    assert (forest.predict(table("d{i}").assign(x=Y)) == Y).all()


@pytest.mark.parametrize("fit", [fs.grow_tree, RandomForestClassifier(2).fit])
def test_an_array_after_a_frame(fit):
    model = fit(pd.DataFrame({"x": Y}), Y)
    with pytest.warns(UserWarning, match="X has no column names"):
        assert (model.predict(Y[:, None]) == Y).all()

"""Searches by id: what can be claimed, ranked and compared."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from test_eval_cli import load, save

from airas_eval import compare, evaluate, make_leaderboard, make_reference
from airas_eval.tasks.fields import InputError

TASK = "nas_pre_training"
# Best first, as benchmarks often are.
TABLE = pd.DataFrame(
    {
        "arch": [f"{7 * n % 20:03}" for n in range(20)],
        "acc": np.arange(94.0, 74, -1),
        "flops": np.arange(20.0),
    }
)
HELD = make_reference(TASK, TABLE, id_col="arch", target="acc", cost_col="flops")


def tried(*ranks):
    return {"evaluated_ids": TABLE.arch[list(ranks)].tolist()}


def test_ids_score_like_the_values_that_they_stand_for(run):
    TABLE.to_csv("space.csv", index=False)
    columns = "--id-col arch --target acc --cost-col flops"
    assert "20 candidates" in run(f"reference {TASK} space.csv {columns} --output ref.json")[2]
    public = load("ref.public.json")
    assert public["search_space_ids"] == sorted(TABLE.arch) and "94" not in json.dumps(public)
    save(
        "in.json",
        tried(5, 2, 9) | {"predicted_scores": dict(zip(TABLE.arch, TABLE.flops, strict=True))},
    )
    assert run(f"score {TASK} --inputs in.json --reference ref.json --output r.json") == (0, "", "")
    whole = {
        "evaluated_scores": [89, 92, 85],
        "evaluation_costs": [5, 2, 9],
        "oracle_best": 94,
        "search_space_scores": TABLE.acc,
        "predicted_scores": TABLE.flops,
        "reference_scores": TABLE.acc,
    }
    assert load("r.json")["metrics"] == pytest.approx(evaluate(TASK, whole).metrics)
    assert "evaluated_scores" in load("r.json")["provenance"]["looked_up"]
    assert run("verify --report r.json --inputs in.json --reference ref.json")[0] == 0


def test_the_generic_tasks_take_a_space_too():
    space = {"search_space_ids": ["a", "b"], "search_space_scores": [3, 5]}
    assert evaluate("search", {"evaluated_ids": ["a"]}, space).metrics["final_regret"] == 2
    ranked = evaluate("candidate_ranking", {"predicted_scores": {"b": 0, "a": 1}}, space)
    assert ranked.metrics["selection_regret_at_1"] == 2
    with pytest.raises(InputError, match="search has no metric of costs"):
        make_reference("search", space | {"search_space_costs": [1, 1]})


@pytest.mark.parametrize(
    ("inputs", "reference", "cause"),
    [
        ({"evaluated_scores": [94]}, HELD, "give evaluated_ids alone"),
        ({"evaluated_ids": ["mine"]}, HELD, "the search space of the reference has no 'mine'"),
        ({"evaluated_ids": []}, HELD, "must not be empty"),
        (tried(1) | {"evaluation_costs": [0]}, HELD, "evaluation_costs: the reference holds"),
        (tried(1) | {"oracle_best": 93}, HELD, "oracle_best: differs"),
        (tried(1), None, "needs --reference"),
        (tried(1), {"search_space_scores": [1, 3]}, "has no search_space_ids"),
        (
            {"evaluated_scores": [2.9]},
            {"search_space_scores": [1, 3]},
            "no candidate in the reference has",
        ),
        (tried(1), {"search_space_ids": [1, 1], "search_space_scores": [1, 3]}, "appears 2 times"),
        (tried(1), {"search_space_ids": [1], "search_space_scores": [1, 3]}, "has 2 entries"),
    ],
)
def test_what_a_search_cannot_claim(inputs, reference, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(TASK, inputs, reference)


def rank(**reports):
    listed = {system: [report] for system, report in reports.items()}
    return make_leaderboard(reports=listed, metric="final_regret", baseline="random")


def test_a_leaderboard_ranks_equal_budgets_only():
    random = evaluate(TASK, tried(8, 4), HELD)
    board = rank(random=random, mine=evaluate(TASK, tried(9, 1), HELD))
    assert board.standings[0]["skill"] == pytest.approx(0.75) and len(board.warnings) == 1
    with pytest.raises(InputError, match="'random' made 2 evaluations and 'mine' 3"):
        rank(random=random, mine=evaluate(TASK, tried(9, 8, 1), HELD))
    errors = pd.DataFrame({"system": ["a", "b"], "task": "x", "regret": 1, "n_evaluations": [5, 6]})
    with pytest.raises(InputError, match="budgets differ on x"):
        make_leaderboard(errors=errors, metric="regret", baseline="a")


def test_a_search_with_its_own_scores_is_not_ranked_beside_one_by_id():
    claimed = evaluate(TASK, {"evaluated_scores": [94, 94]}, HELD.fields)
    assert "come from the submitter" in claimed.notes[0]
    with pytest.raises(InputError, match="'random' has no result"):
        rank(random=evaluate(TASK, tried(8, 4), HELD), mine=claimed)
    assert "2 of 2 searches gave their own scores" in rank(random=claimed, mine=claimed).warnings[0]


def test_two_sets_of_runs_are_compared_at_the_smallest_budget(run):
    HELD.save("ref.json")
    a, b = [1, 2, 3, 6, 4], [5, 7, 8, 9]
    for number, best in enumerate(a):
        save(f"a{number}.json", tried(19 - number, best))
    for number, best in enumerate(b):
        save(f"b{number}.json", tried(best, 19 - 2 * number, 0))
    sides = (" ".join(map(str, sorted(Path().glob(f"{side}?.json")))) for side in "ab")
    code, out, err = run("compare {} --a {} --b {} --reference ref.json".format(TASK, *sides))
    found = json.loads(out)["comparisons"]["final_regret"]
    assert code == 0 and "cut to the smallest budget, 2 evaluations" in err
    assert (found["mean_a"], found["mean_b"]) == (3.2, 7.25)
    # The regrets are their own ranks, so the rank test is the same test.
    assert found["p_value"] == pytest.approx(stats.mannwhitneyu(a, b).pvalue)
    assert found["chance_a_higher"] == pytest.approx(1 / 20)


def test_runs_that_are_copies_or_on_other_data_do_not_pass_unnoticed():
    copies = [{"evaluated_scores": [1, 5 + n / 1000], "oracle_best": 9} for n in range(4)]
    others = [{"evaluated_scores": [0, n], "oracle_best": 9} for n in range(4)]
    assert (
        "inputs a: reports 1, 2, 3, 4 have nearly" in compare("search", copies, others).warnings[0]
    )
    with pytest.raises(InputError, match="differ in oracle_best"):
        compare("search", copies, [one | {"oracle_best": 8} for one in others])

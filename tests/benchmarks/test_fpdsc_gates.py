import json

import pytest
from test_benchmarks import bench  # noqa: F401

import gates
import turnstate
from checks import fpdsc_gates, stress
from harness import measuring, models, recovery, results, sets
from harness.paired import lead_over_seeds
from helpers import dialogue, user


def test_only_slots_whose_label_stays_count_as_mended_or_spoilt():
    label = {"a": "1", "b": "2", "c": "3"}
    talk = dialogue(user("x", {**label, "d": "4"}), user("unlabelled"), user("y", {**label, "d": "5"}))
    states = [{"b": "9", "c": "3", "d": "5", "e": "6"}, {}, {"a": "1", "b": "8", "d": "5"}]
    assert recovery.mending([(talk, states)]) == {"wrong": 3, "mended": 2, "spoilt": 1}


def test_a_lead_over_seeds_is_that_of_their_means():
    ahead = lead_over_seeds(["4/10 9/10", "2/10 9/10"], ["1/10 8/10", "1/10 6/10"])
    assert (ahead.points, ahead.interval) == (20, (20, 20))


@pytest.mark.usefixtures("bench")
def test_one_command_compares_the_variants_on_equal_steps(tmp_path, monkeypatch, project, tiny_encoder):
    for name, recipe in {"BASE": fpdsc_gates.BASE, "DUAL": fpdsc_gates.DUAL}.items():
        (path := tmp_path / f"{name}.toml").write_text(
            f"""
            extends = "{recipe}"
            options.transformers = {{ model = {json.dumps(str(tiny_encoder))}, frozen_layers = 1 }}
            options.fpdsc-attention.width = 8
            options.fpdsc = {{ layers = 1, feed_forward = 8 }}
            """
        )
        monkeypatch.setattr(fpdsc_gates, name, str(path))
    monkeypatch.setattr(stress, "schema", lambda: turnstate.read_schema(project / "schema.toml"))
    monkeypatch.setitem(measuring.CHECKS, "deleted-values", lambda tracker: stress.deleted_values(tracker, ["2.1"]))
    (tmp_path / "page.md").write_text("<!-- table fpdsc-gates -->\n<!-- end -->\n")
    fpdsc_gates.compare((3, 2), seeds=2, version="2.1")

    base, dual = ([results.read(f"{name}/3+2-steps{seed}") for seed in ("", "/seed-1")] for name in ("BASE", "DUAL"))
    assert [[phase["steps"] for phase in result["phases"]] for result in base + dual] == [[3, 2]] * 4
    assert [result["seed"] for result in base + dual] == [0, 1, 0, 1]
    lines = [line.strip("| ").split(" | ") for line in (tmp_path / "page.md").read_text().splitlines()]
    rows = {name: cells for name, *cells in lines}
    assert "2.1; 3 + 2 steps on 2.1 train; seeds: 2" in rows
    assert "p = " in rows["Deleted values"][-1]

    subjects = measuring.Subject.seeds(fpdsc_gates.DUAL, models.benchmark_registry(), 2, None, steps=(3, 2))
    means = []
    for subject, result in zip(subjects, dual, strict=True):
        tracker = turnstate.load(models.trained(subject.plan, None), database=sets.database())
        shares = [gates.gates(tracker, each)["passage-gate"].mean().item() for each in sets.read("2.1")]
        means.append(sum(shares) / len(shares))
        assert result["sets"]["2.1"]["gates"]["passage-gate"] == pytest.approx(means[-1], abs=1e-3)
    of_base, _, of_dual = rows["Mean passage-level gate"]
    assert (of_base, float(of_dual.split(" ± ")[0])) == ("", pytest.approx(sum(means) / 2, abs=0.006))

"""The benchmark runner, on the tests' own dialogues."""

import csv
import importlib
import json
import random
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

import check
import run
from checks import robustness
from harness import halves, measuring, models, results, sets, stored
from harness.breakdowns import breakdowns
from harness.paired import lead, stress_lead
from helpers import dialogue, dialogue_records, read_predictions, user, write_lines
from stand_in import StandIn, editing, raw
from turnstate import Registry, Schema, Slot, TurnstateError, read_schema
from turnstate.assembly.manifest import read_manifest
from turnstate.research import Subset, load_recipe
from turnstate.scoring.protocols import Protocol

FILES = {"train": ("train.jsonl", "train"), "2.1": ("test.jsonl", "test"), "2.4": ("test.jsonl", "test")}
FILES |= {"2.1-dev": ("dev.jsonl", "dev")}


@pytest.fixture
def bench(monkeypatch, tmp_path, project):
    write_lines(tmp_path / "train.jsonl", dialogue_records())
    write_lines(tmp_path / "test.jsonl", dialogue_records(3))
    write_lines(tmp_path / "dev.jsonl", dialogue_records(6))
    (tmp_path / "table.json").write_text('[{"name": "old mill", "area": "north"}]')
    (tmp_path / "page.md").write_text("before\n<!-- table test -->\nstale\n<!-- end -->\nafter\n")
    monkeypatch.setenv("TURNSTATE_DATA", str(tmp_path))
    monkeypatch.setattr(sets, "SETS", FILES)
    monkeypatch.setattr(sets, "DATABASE", "table.json")
    monkeypatch.setattr(sets, "ontology", lambda: Schema([Slot(id="table-area", values=("north",))]))
    monkeypatch.setattr(stored, "RESULTS", tmp_path / "results")
    monkeypatch.setattr(stored, "DOCS", tmp_path)
    monkeypatch.setattr("turnstate_formats.chat.ChatLines.schema", lambda *_: read_schema(project / "schema.toml"))
    forget_data()
    yield
    forget_data()


def forget_data():
    for cached in (sets.read, sets.sha256, sets.database):
        cached.cache_clear()


def test_a_recipe_is_measured_stored_and_tabled(bench, tmp_path):
    run.main(["oracle-rule"], ["2.1"])
    result = json.loads((tmp_path / "results/oracle-rule/result.json").read_text())
    assert (result["oracle"], result["sets"]["2.1"]["jga_by_turns_before_last"]) == (True, [0, 100, 100, 100])
    assert len(read_predictions(tmp_path / "results/oracle-rule/2.1.jsonl.gz")) == 3
    page = (tmp_path / "page.md").read_text()
    assert (
        "| oracle-rule (given gold turn beliefs) | not run | 75.00 (75.0 to 75.0)<br>trained on 2.1 train<br>12 turns |"
        in page
    )
    assert "stale" not in page


def test_a_result_is_reused_only_while_its_data_is_the_same(bench, tmp_path, monkeypatch):
    run.main(["oracle-rule"], ["2.1"])
    with monkeypatch.context() as patch:
        patch.setattr(models, "trained", None)
        run.main(["oracle-rule"], ["2.1"])
    write_lines(tmp_path / "test.jsonl", dialogue_records(2))
    forget_data()
    run.main(["oracle-rule"], ["2.1"])
    assert results.read("oracle-rule")["sets"]["2.1"]["strict"]["turns"] == 8


def test_a_changed_recipe_is_measured_again_on_all_its_sets(bench, tmp_path):
    recipe = tmp_path / "mine.toml"
    recipe.write_text('extends = "oracle-rule"')
    run.main([str(recipe)], ["2.1"])
    recipe.write_text('extends = "oracle-rule"\ntraining.seed = 1')
    run.main([str(recipe)], ["2.4"])
    result = results.read("mine")
    assert (result["seed"], sorted(result["sets"])) == (1, ["2.1", "2.4"])


def test_seeds_have_folders_of_their_own_and_share_a_cell(bench, tmp_path):
    run.main(["oracle-rule"], ["2.1"], seeds=2)
    assert [results.read(name)["seed"] for name in ("oracle-rule", "oracle-rule/seed-1")] == [0, 1]
    other = results.read("oracle-rule/seed-1")
    other["sets"]["2.1"]["strict"]["jga"] = 71
    results.add(other, "sets", "2.1", other["sets"]["2.1"])
    run.main()
    assert (
        "| 73.00 ± 2.83, 2 seeds<br>trained on 2.1 train<br>12 turns |" in (tmp_path / "results/table.md").read_text()
    )
    hybrid = models.plan("hybrid", Registry(), 3)
    seeds = [(plan.name, plan.recipe.training.seed) for plan in hybrid.lineage]
    assert seeds == [("default", 0), ("redst-plus", 3), ("redst-long", 3), ("hybrid", 3)]
    assert models.plan("copy-gates", Registry(), 3).parent.shipped


def test_each_seed_draws_its_own_few_dialogues_and_the_seeds_are_averaged(bench, capsys):
    run.main(["oracle-rule"], ["2.1"], seeds=2, few_shot=25)
    first, second = (results.read(name)["trained_on"] for name in ("oracle-rule/25%", "oracle-rule/25%/seed-1"))
    assert (first["dialogues"], first["summary"], first["subset"]) == (6, "2.1 train 25%", {"few_shot": 25})
    assert first["sha256"] != second["sha256"]
    assert "on 2.1: 75.00 ± 0.00, 2 seeds" in capsys.readouterr().out
    assert not results.read("oracle-rule")


def test_a_domain_that_is_left_out_is_the_one_scored(bench):
    run.main(["oracle-rule"], ["2.1"], leave_out="cab")
    result = results.read("oracle-rule/without-cab")
    assert (result["domain"], result["trained_on"]["subset"]) == ("cab", {"leave_out": "cab"})
    assert (result["sets"]["2.1"]["strict"]["jga"], result["sets"]["2.1"]["strict"]["slots"]) == (100, 1)


def test_an_extractor_is_scored_on_a_new_domain_before_and_after_a_few_dialogues(bench, tmp_path, tiny_encoder):
    (recipe := tmp_path / "new.toml").write_text(
        f"""
        extends = "any-schema"
        options.any-schema = {{ model = {json.dumps(str(tiny_encoder))}, query_layers = 1 }}
        training.weights = "float32"
        phases.main.steps = 1
        """
    )
    run.main([str(recipe)], ["2.1"], leave_out="cab")
    run.main([str(recipe)], ["2.1"], domain="cab", few_shot=50)
    before, after = results.read("new/without-cab"), results.read("new/only-cab/50%")
    assert [result["sets"]["2.1"]["strict"]["slots"] for result in (before, after)] == [1, 1]
    assert (after["parent"]["model"], after["phases"][0]["steps"]) == (read_manifest(trained(recipe))["id"], 1)


def trained(recipe):
    registry = models.benchmark_registry()
    return models.trained(models.plan(str(recipe), registry, subset=Subset(leave_out="cab")), registry)


def test_no_subset_builds_on_the_shipped_model():
    plan = models.plan("copy-gates", Registry(), subset=Subset(domain="taxi", few_shot=1))
    assert not any(each.shipped or each.behind_shipped for each in plan.lineage)
    assert plan.trained_on == "2.1 train without-taxi + 2.1 train only-taxi 1%"


def test_a_language_model_is_measured_and_its_failures_are_counted(bench, tmp_path, capsys):
    with StandIn() as server:
        server.otherwise = raw(400)
        with pytest.raises(TurnstateError, match="failed on every turn"):
            run.main(["llm"], ["2.1"], llm=server.url, llm_model="org/name")
        server.replies, server.otherwise = [raw(400)], editing(("table-area", "set", "south"))
        run.main(["llm"], ["2.1"], llm=server.url, llm_model="org/name", against="oracle-rule")
    result = results.read("llm/with-org%2Fname")
    assert (result["llm"], result["sets"]["2.1"]["llm"]) == ("org/name", {"asked": 12, "failed": 1})
    assert result["sets"]["2.1"]["strict"]["average_goal_accuracy"] > 0
    assert server.url not in json.dumps(result)
    assert "failed on 1\n  against oracle-rule" in capsys.readouterr().out


def test_a_name_stays_text_in_each_form_of_the_table(bench, tmp_path):
    (recipe := tmp_path / "=A1&B_1|<b>%.toml").write_text('extends = "oracle-rule"')
    run.main([str(recipe)], ["2.1"], out=tmp_path / "elsewhere")
    (row,) = csv.DictReader((tmp_path / "elsewhere/table.csv").read_text().splitlines())
    assert row["recipe"].startswith("'=A1&B_1|<b>%")
    assert (row["version"], row["jga"], row["trained_on"], row["turns"]) == ("2.1", "75.0", "2.1 train", "12")
    assert r"=A1\&B\_1\textbar{}\textless{}b\textgreater{}\% " in (tmp_path / "elsewhere/table.tex").read_text()
    assert r"| =A1\&B\_1\|\<b\>% " in (tmp_path / "elsewhere/table.md").read_text()
    assert "stale" in (tmp_path / "page.md").read_text()


def test_runners_at_work_on_one_recipe_keep_each_others_figures(bench, monkeypatch):
    both_measuring = Barrier(2, timeout=60)
    monkeypatch.setattr(measuring, "CHECKS", {name: lambda _: {"n": both_measuring.wait()} for name in "ab"})
    (subject,) = measuring.Subject.seeds("oracle-rule", Registry(), 1, None)
    asked = [[("checks", "a"), ("sets", "2.1")], [("checks", "b"), ("sets", "2.4")]]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda figures: measuring.Bench(Registry()).measure(subject, figures), asked))
    result = results.read("oracle-rule")
    assert ([*result["checks"], *result["sets"]], result["runtime"]) == (["a", "b", "2.1", "2.4"], [])


def test_the_paired_test_weighs_dialogues_against_themselves():
    def scored(counts, data="same"):
        return {"recipe": "r", "sets": {"2.1": {"sha256": data, "right_by_dialogue": " ".join(counts)}}}

    base = scored(["1/10", "8/10"] * 10)
    steady = lead(scored(["2/10", "9/10"] * 10), base, "2.1")
    assert (steady.points, steady.interval, steady.p < 0.001) == (10, (10, 10), True)
    # Two dialogues differ, and they agree in sign in half of all swaps.
    assert lead(scored(["2/10", "9/10", *["1/10", "8/10"] * 9]), base, "2.1").p == pytest.approx(0.5, abs=0.02)
    assert str(lead(base, base, "2.1")) == "+0.00 (+0.0 to +0.0), p = 1.000"
    with pytest.raises(TurnstateError, match="different copies"):
        lead(base, scored([], "other"), "2.1")


def test_stress_tests_are_paired_only_on_the_same_cases():
    def stressed(counts):
        return {"checks": {"deleted-values": {"2.4": {"by_source_dialogue": counts}}}}

    base, test = stressed("0/9 1/1"), ("deleted-values", "2.4")
    assert stress_lead(stressed("9/9 0/1"), base, *test).points == 80
    assert [stress_lead(other, base, *test) for other in (stressed("1/1 0/9"), {})] == [None, None]


def test_breakdowns_count_by_domain_slot_and_turn():
    both = {"hotel-area": "north", "taxi-leaveat": "09:00"}
    labelled = dialogue(user("a", {"hotel-area": "north"}), user("unlabelled"), user("c", both))
    predicted = [{"hotel-area": "North", "train-day": "monday"}, {}, {"hotel-area": "north", "taxi-leaveat": "10:00"}]
    assert breakdowns([(labelled, predicted)], Protocol()) == {
        "domain": {"hotel": [2, 2], "taxi": [1, 2]},
        "slot": {"hotel-area": [2, 2], "taxi-leaveat": [0, 1], "train-day": [0, 1]},
        "turn": {"01": [0, 1], "03": [0, 1]},
    }


def test_a_misspelt_label_follows_its_renamed_venue():
    label = {"table-name": "old mil", "cab-destination": "red lion"}
    talk, venues = dialogue(user("a table at old mill, then a cab to the pub", label)), {"oldmill", "oldmil", "redlion"}
    names = robustness.new_names(talk, venues, random.Random(0))
    plain, respelt = (
        robustness.renamed(talk, n) for n in (names, robustness.with_label_spellings(talk, venues, names))
    )
    assert plain.messages == respelt.messages
    assert plain.messages[0].text == f"a table at {names['oldmill']}, then a cab to the pub"
    assert plain.labels == talk.labels
    assert respelt.labels == ({"table-name": (names["oldmill"],), "cab-destination": ("red lion",)},)


def test_stages_behind_the_shipped_extractor_learn_on_half_of_dev(
    bench, tmp_path, monkeypatch, tiny_model, tiny_encoder, capsys
):
    registry = Registry()
    registry.recipes["default"] = tiny_model / "recipe.toml"
    monkeypatch.setattr(models, "benchmark_registry", lambda: registry)
    monkeypatch.setattr(models, "SHIPPED", tiny_model)
    (recipe := tmp_path / "mix.toml").write_text(
        f"""
        extends = "copy-gates"
        options.transformers.model = {json.dumps(str(tiny_encoder))}
        options.copy = {{ width = 32, layers = 1, heads = 2, window = 3 }}
        phases = {{ fuser.steps = 1, updater.steps = 1 }}
        """
    )
    run.main([str(recipe)], [halves.CHOOSING], against="default", by=["turn"])
    result = results.read("mix")
    assert result["trained_on"]["summary"] == "2.1 train + half of 2.1 dev"
    assert (result["trained_on"]["sha256"], result["chosen_on"]) == (halves.sha256(halves.TRAINING), halves.CHOOSING)
    assert result["parent"] == {"recipe": "default", "model": read_manifest(tiny_model)["id"]}
    assert [(phase["dialogues"], phase["dev"]["turns"]) for phase in result["phases"]] == [(3, 12), (3, 12)]
    assert len({dialogue.id for half in halves.HALVES for dialogue in halves.read(half)}) == 6
    printed = capsys.readouterr().out
    assert "against default: +0.00" in printed
    assert "| Turn | mix | default |" in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"recipes": ["copy-gates"], "version": ["2.1-dev"]}, "trained on half of the dialogues of 2.1-dev"),
        ({"recipes": ["copy-gates"], "check": ["invented-names"]}, "its dev set is 2.1-dev-b"),
        ({"recipes": ["hybrid"], "version": ["2.1"], "after": "fusers"}, "keeps no phase 'fusers'; it keeps fuser"),
        ({"recipes": ["hybrid"], "version": ["2.1"], "against": "redst-rul"}, "did you mean 'redst-rule'"),
        ({"recipes": ["mine/default.toml"], "version": ["2.1"]}, "would replace those of the recipe default"),
        ({"recipes": ["default"], "version": ["2.1"], "leave_out": "cab"}, "'copy' knows only its trained slots"),
        ({"recipes": ["oracle-rule"], "version": ["2.1"], "domain": "cabs"}, "did you mean 'cab'"),
        ({"recipes": ["llm"], "version": ["2.1"]}, "needs a language model"),
        ({"version": ["2.1"], "by": ["slots"]}, "did you mean 'slot'"),
    ],
)
def test_what_cannot_be_measured_is_refused_before_anything_trains(bench, monkeypatch, arguments, cause):
    monkeypatch.setattr(models, "trained", None)
    with pytest.raises(TurnstateError, match=cause):
        run.main(**arguments)


@pytest.mark.parametrize("path", sorted((stored.BENCHMARKS / "recipes").glob("*.toml")), ids=lambda path: path.stem)
def test_an_ablation_is_found_by_name_and_trains_by_path_without_being_installed(path):
    registry, installed = models.benchmark_registry(), Registry()
    by_name, by_path = (models.plan(source, registry) for source in (path.stem, str(path)))
    assert by_name == by_path
    assert load_recipe(path, installed) == by_name.recipe
    assert path.stem not in installed.recipes


def test_each_stored_result_has_its_recipe_and_few_recipes_are_installed():
    assert {result["recipe"] for result in results.measured()} <= set(models.benchmark_registry().recipes)
    assert len(Registry().recipes) <= 16


@pytest.mark.parametrize("name", check.CHECKS)
def test_each_listed_check_can_be_run(name):
    assert callable(importlib.import_module(f"checks.{name.replace('-', '_')}").main)


@pytest.mark.parametrize(("name", "key"), [("redst-rule", "5028007d23fb5e3b"), ("redst-gru", "4524b441bb4d1e6c")])
def test_a_model_that_knew_its_held_out_values_is_not_reused(name, key, monkeypatch):
    """The keys are those of the first release's models, on the training split with this hash."""
    monkeypatch.setattr(halves, "sha256", lambda _: "b0b1d748f0ea305b16b0c939f55d2530ee15c81284c1f38daa4019269c8f39a9")
    assert models.plan(name, Registry()).key != key


def test_one_command_compares_an_updater_with_the_rule_on_its_extractor(bench, tmp_path, tiny_encoder):
    small = f"""
        options.transformers.model = {json.dumps(str(tiny_encoder))}
        phases.extractor = {{ steps = 40, rate = 5e-3, encoder_rate = 3e-3, warmup_steps = 2 }}
        training.weights = "float32"
        training.precision = "float32"
        """
    (rule := tmp_path / "first.toml").write_text(f'extends = "redst-choice-rule"{small}')
    later = f"phases.updater.steps = 2\ntraining.parent = {json.dumps(str(rule))}"
    (gru := tmp_path / "second.toml").write_text(f'extends = "redst-choice-gru"{small}{later}')
    run.main([str(gru)], ["2.1"], ["updater-test"], against=str(rule))
    found = results.read("second")["checks"]["updater-test"]
    scored = [round(results.read(name)["sets"]["2.1"]["strict"]["jga"], 2) for name in ("first", "second")]
    assert [found["rule"], found["learned"]] == scored
    assert found["perfect"] >= max(scored)

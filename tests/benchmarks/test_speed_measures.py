"""What the speed benchmarks time and print. No test here looks at a duration."""

from transformers import AutoTokenizer, T5Config, T5ForConditionalGeneration

import turnstate
from checks import prompted
from timing import products, schemas, steps
from timing.tables import tables

EVERYDAY = list(turnstate.read_dialogues("benchmarks/everyday.jsonl"))[:2]


def test_the_small_schema_is_the_beginning_of_the_large_one():
    (small, businesses), (large, _) = schemas.joined_schema(30), schemas.joined_schema(300)
    assert (len(small), len(large), large.slots[:30]) == (30, 300, small.slots)
    assert businesses and len(large.intents) > len(small.intents) > 0


def test_the_profiler_finds_the_fast_paths_products(shipped, monkeypatch):
    def an_hour_a_dialogue(tracker, dialogues):
        steps.live_times(tracker, dialogues)
        return [3_600_000]

    monkeypatch.setattr(products, "live_times", an_hour_a_dialogue)
    assert 0 < products.outside_products(shipped, turnstate.load, EVERYDAY[:1])["outside_products"] < 1


def test_a_table_works_out_ratios_and_marks_what_was_not_run():
    figures = {"threads": {"1": {"median": 10, "p99": 20, "baseline": 350}}, "start_up": {}}
    _, row = tables({"AVX2": {"mine": figures}})["speed-turn"]
    assert row == ["mine", "AVX2", "1", "10.0", "20.0", "350", "35.0", "not run", "not run", "not run"]


def test_a_prompted_models_text_is_read_as_a_state(shipped):
    text = "hotel-area = north; Hotel Stars=4 ; weather = fine; hotel-name = ; thanks"
    assert prompted.parse_state(text, shipped.schema) == {"hotel-area": "north", "hotel-stars": "4"}


def test_a_prompted_model_is_scored_on_the_trackers_turns(shipped, tiny_encoder, tmp_path, monkeypatch):
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder)
    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2}
    T5ForConditionalGeneration(T5Config(vocab_size=len(tokenizer), decoder_start_token_id=0, **sizes)).save_pretrained(
        tmp_path
    )
    tokenizer.save_pretrained(tmp_path)
    monkeypatch.setattr(prompted, "_MOST_NEW_TOKENS", 4)
    figures = prompted.measure(shipped, prompted.Prompted(str(tmp_path), shipped.schema), EVERYDAY)
    assert figures["tracker"]["turns"] == figures["prompted"]["turns"] > 0
    assert figures["tracker"]["f1"] > figures["prompted"]["f1"] == 0
    assert prompted.table({"baseline": "tiny", **figures})[2][0] == "`tiny`"

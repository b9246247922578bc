"""The report's page, in Chromium."""

import re

import pytest
import torch
from dictation import AREA, CAB, CASES, DIALOGUES, MILL, NAME, dictated_tracker, gather, run_of
from playwright.sync_api import expect

import pizzeria
import turnstate
from browser import DEVICES, accessibility_faults, scrolls_sideways
from helpers import assistant, dialogue, dialogue_records, user
from turnstate import Dialogue, Registry, Schema, Tracker, testing
from turnstate.assembly.model import Model
from turnstate.assembly.resolve import load_recipe
from turnstate.kit import KnownValues
from turnstate.report.contents import Contents
from turnstate.report.page import render
from turnstate.report.runs import Run
from turnstate.scoring.metrics import METRICS
from turnstate.scoring.protocols import PROTOCOLS, Protocol

MARKUP = '</script><!--<img src=x onerror="document.title=1"><b>$style&amp;'
LONG_NAME = "the worthington guesthouse " * 4
ROWS = [{"name": LONG_NAME, "area": "north"}, {"name": "fox", "area": "south"}]

CHATTER = [user("and so on " * 30, {}) for _ in range(8)]
LONG = dialogue(*CHATTER, user(f"{AREA}=north; by taxi", {AREA: "north", CAB: "dontcare"}), name="MUL0049")
"""Its one error is far below its start."""

THEIRS = [[{}, {NAME: "mill"}, {NAME: "mill"}], *[[{}, {}]] * 5, [{}] * 9]
"""A second run's states, which are right in the first dialogue and empty in the rest."""


@pytest.fixture(scope="module")
def schema(project):
    return turnstate.read_schema(project / "schema.toml")


@pytest.fixture(scope="module")
def tracker(schema):
    return dictated_tracker(schema, {"table": ROWS})


@pytest.fixture(scope="module")
def seven_errors(tracker):
    return gather(tracker, [*DIALOGUES, LONG])


@pytest.fixture(scope="module")
def comparison(tracker):
    return gather(tracker, [*DIALOGUES, LONG], against=THEIRS)


@pytest.fixture
def show(visit, tmp_path):
    """Opens a report from a file, with no network. It may log nothing, and ask for nothing more."""
    problems, path = [], tmp_path / "report.html"

    def show(contents, address="", device="laptop", **options):
        visitor = visit(device, offline=True, **options)
        visitor.page.on("console", lambda message: problems.append(message.text))
        visitor.page.on("request", lambda sent: sent.url.startswith(path.as_uri()) or problems.append(sent.url))
        path.write_text(render(contents.to_dict({"Data": "d"})))
        visitor.page.goto(f"{path.as_uri()}#{address}")
        return visitor

    yield show
    assert problems == []


def link(page, name, within="body"):
    return page.locator(within).get_by_role("link", name=name, exact=True)


def go(page, address):
    """Change the address as a reader would, and wait until the page has followed."""
    page.evaluate(
        "(address) => new Promise((done) => { onhashchange = () => done(); location.hash = address })", address
    )


def expect_open(page, title):
    """The error's box is the current one, and the whole of it can be seen."""
    box = page.locator(".fault[aria-current]")
    expect(box.locator("h3")).to_have_text(title)
    expect(box).to_be_visible()
    expect(box).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize("device", DEVICES)
def test_a_reader_filters_sorts_and_opens_errors_and_the_address_keeps_it_all(seven_errors, show, device):
    reader = show(seven_errors, device=device)
    page, count = reader.page, reader.page.locator("#count b")
    reader.press(link(page, CAB, "#by-slot"))
    expect(count).to_have_text("1 of 7 errors")
    reader.press(link(page, CAB, "#rows"))
    expect_open(page, f"{CAB}: missed")
    page.go_back()
    reader.press(link(page, "Clear"))
    reader.type(page.get_by_label("Search"), "not name")
    reader.press(link(page, "Kind", "#rows"))
    expect(page.locator("#rows td.kind")).to_have_text(["not cleared", "not updated"])
    reader.press(link(page, NAME, "#rows").first)
    reader.press(link(page, "Next row"))
    expect_open(page, f"{NAME}: not updated")

    page.reload()
    expect_open(page, f"{NAME}: not updated")
    expect(page.locator("#search")).to_have_value("not name")
    expect(page.locator("[aria-sort=ascending]")).to_have_text("Kind")
    assert not scrolls_sideways(page)
    page.go_back()
    expect_open(page, f"{NAME}: not cleared")
    for _ in ("open", "sort", "search"):
        page.go_back()
    expect(count).to_have_text("7 of 7 errors")
    expect(page.locator("#search")).to_have_value("")


def test_on_a_phone_the_list_comes_back_and_a_wide_table_scrolls_by_itself(seven_errors, show):
    reader = show(seven_errors, "view=errors", "phone")
    page = reader.page
    expect(page.locator("#pane")).to_be_hidden()
    reader.press(page.locator("#rows td.label").last)
    reader.press(page.locator(".match summary"))
    table = page.locator(".match .scrolls")
    assert table.evaluate("(box) => box.scrollWidth > box.clientWidth") and not scrolls_sideways(page)
    assert table.locator("td").first.bounding_box()["height"] < 30
    reader.press(link(page, "← List"))
    expect(page.locator("#rows [aria-current] td.dialogue")).to_have_text("MUL0049")
    expect(page.locator("#rows [aria-current]")).to_be_visible()


def test_keys_open_and_step_and_the_focus_stays(seven_errors, show):
    reader = show(seven_errors, device="keyboard")
    page, keys = reader.page, reader.page.keyboard
    reader.type(page.get_by_label("Search"), NAME)
    kinds = list(CASES)
    for key, row in [("Enter", 0), ("j", 1), ("ArrowDown", 2), ("ArrowUp", 1), ("k", 0), ("k", 0)]:
        keys.press(key)
        expect_open(page, f"{NAME}: {kinds[row]}")
        expect(page.locator("#rows [aria-current] a")).to_be_focused()
    expect(page.locator("#search")).to_have_value(NAME)

    reader.tab_to(link(page, "Kind", "#rows"))
    for order in ("ascending", "descending"):
        keys.press("Enter")
        expect(page.locator(f"[aria-sort={order}] a")).to_be_focused()
    reader.tab_to(page.get_by_label("Kind", exact=True))
    keys.press("ArrowDown")
    expect(page.locator("#rows td.kind")).to_have_text(["dropped"])
    reader.tab_to(page.locator("#pane-body"))
    keys.press("Escape")
    expect(page.locator("#rows [aria-current] a")).to_be_focused()


def test_controls_list_and_pane_agree(seven_errors, show):
    page = show(seven_errors, "view=errors&slot=gone&open=gone&sort=gone&page=9").page
    count = page.locator("#count b")
    expect(count).to_have_text("7 of 7 errors")
    page.select_option("#slot", CAB)
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("#slot")).to_have_value(CAB)
    expect(count).to_have_text("1 of 7 errors")
    expect_open(page, f"{CAB}: missed")
    page.select_option("#kind", "dropped")
    expect(page.locator("#pane")).to_have_text("Nothing matches.")

    for search, found in {
        "dontcare": 1,
        CAB: 1,
        "mul0049 TAXI": 1,
        "missed": 2,
        "timid mill": 1,
        "fox taxi": 0,
    }.items():
        for view in ("errors", "dialogues"):
            go(page, f"view={view}&search={search}")
            assert count.text_content() == f"{found} of 7 {view}", search
    go(page, "view=dialogues&search=so on")
    assert count.text_content() == "1 of 7 dialogues"


def test_the_box_names_the_fuser_the_updater_or_the_correction_at_fault(tracker, show):
    corrected = dialogue(MILL, user("", {NAME: "mill"}, correction={NAME: None}))
    page = show(gather(tracker, [DIALOGUES[0], DIALOGUES[3], corrected])).page
    for stage, findings in {
        "timid": ["dictated: right", "deaf: right", "timid: at fault"],
        "deaf": ["dictated: right", "deaf: at fault", "timid: wrong"],
        "correction": ["correction: at fault"],
    }.items():
        link(page, stage, "#by-stage").click()
        expect(page.locator(".fault td:first-child")).to_have_text(findings)
        page.go_back()


def test_scores_are_whole_and_cards_name_their_protocol(tracker, show):
    page = show(gather(tracker, [*DIALOGUES, LONG], "ignore-dontcare")).page
    expect(page.locator(".scores tbody tr:first-child .number")).to_contain_text(
        [f"{100 * 14 / 22:.2f}%", f"{100 * 15 / 22:.2f}%"]
    )
    expect(page.locator(".scores h2")).to_contain_text(["under strict", "under ignore-dontcare"])
    expect(page.locator("#counts h2")).to_contain_text(["under ignore-dontcare"] * 4)
    assert page.locator(".cards .scrolls").evaluate_all("(all) => all.every((b) => b.scrollWidth <= b.clientWidth)")


def test_the_legend_explains_every_term_that_the_page_uses(comparison, show):
    page = show(comparison).page
    used = page.locator(":is(#by-kind, #by-stage, #by-ending) td:first-child").all_text_contents()
    for view in ("errors", "dialogues"):
        go(page, f"view={view}")
        used += page.locator("#rows th").all_text_contents()
    link(page, "Legend").click()
    expect(page.locator("#legend")).to_be_visible()
    terms, meanings = (page.locator(f"#legend {tag}").all_text_contents() for tag in ("dt", "dd"))
    assert {*used, *CASES, *METRICS.values(), "strict"} <= set(terms) and all(meanings)
    assert all(re.search(rf'^  "?{name}"?: "', page.content(), re.MULTILINE) for name in (*PROTOCOLS, "sgd"))


@pytest.mark.parametrize("device", DEVICES)
def test_two_runs_stand_side_by_side_by_slot_and_by_kind(comparison, show, device):
    reader = show(comparison, device=device)
    page = reader.page
    expect(page.locator(".headlines strong")).to_have_text(["4", "5", "4"])
    expect(page.locator(".scores tbody tr:first-child .number").last).to_contain_text(f"+{100 / 22:.2f}")
    expect(page.locator("#by-slot td")).to_have_text([NAME, "4", "5", AREA, "0", "1", CAB, "0", "0"])
    missed = page.locator("#by-kind tr", has_text="missed")
    expect(missed.locator("td")).to_have_text(["missed", "2", "6"])
    assert not scrolls_sideways(page)
    reader.press(missed.get_by_role("link", name="2"))
    expect(page.locator("#who")).to_have_value("A")
    reader.press(link(page, NAME, "#rows"))
    expect_open(page, f"A {NAME}: missed")
    expect(page.locator(".fault dd")).to_have_text(["mill", "empty", "mill"])
    expect(page.locator(".story")).to_contain_text("It is wrong for 2 turns, while B is right.")
    expect(page.locator(".state summary").last).to_have_text(f"State: A is wrong in {NAME}; B is right")


@pytest.mark.parametrize(("device", "colours"), [("laptop", "light"), ("phone", "dark")])
def test_axe_finds_no_serious_fault_in_any_view(comparison, show, device, colours):
    page = show(comparison, device=device, color_scheme=colours).page
    assert accessibility_faults(page) == []
    for address in ("view=legend", "view=dialogues&sort=errors", f"view=errors&open=d3*2*{NAME}*A"):
        go(page, address)
        page.locator("details").evaluate_all("(all) => all.forEach((details) => { details.open = true })")
        assert accessibility_faults(page) == [], address
    expect(page.locator(".fault[aria-current]")).to_contain_text("deaf: at fault")


def test_markup_stays_text_and_evidence_and_rows_are_shown(show):
    slot = f"table-{MARKUP}"
    slots = {AREA: {}, NAME: {"identifies": True}, slot: {"description": MARKUP}}
    tracker = dictated_tracker(Schema.from_dict({"slots": slots}), {"table": [{"name": MARKUP, "area": "north"}]})
    value = MARKUP.removesuffix(";")
    said = user(f"🙂🙂 {AREA}=north; {slot}={value}", {AREA: "north", slot: "<i>", "__proto__": "x"})
    dialogues = [dialogue(assistant(MARKUP), said, name=MARKUP)]
    runs = [run_of(tracker, dialogues, MARKUP), Run.of_states(MARKUP, [[{slot: MARKUP}]])]
    page = show(Contents(runs, dialogues, Protocol())).page
    link(page, slot, "#by-slot").click()
    link(page, slot, "#rows").first.click()
    page.reload()
    expect(page.locator(".fault[aria-current] :is(h3, .description, dd)")).to_have_text(
        [f"A {slot}: wrong value", MARKUP, "<i>", value, MARKUP]
    )
    expect(page.locator(".said > span")).to_have_text([MARKUP, said["content"]])
    marked = page.locator(".said mark").all_text_contents()
    assert (marked[0], "".join(marked[1:])) == ("north", value)
    expect(page.locator(".match td")).to_have_text([MARKUP, "north"])
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.title() == f"Errors: {MARKUP} against {MARKUP} on d"


def test_lists_exclusions_and_ranges_are_shown_in_edits_labels_and_states(show):
    tracker = turnstate.build(extractor=pizzeria.Scripted(), schema=pizzeria.SCHEMA)
    label = {"toppings": ["ham", "olives"], "base": {"exclude": ["thin"]}, "people": {"min": 4, "max": 6}}
    said = user("toppings add ham; base exclude thin; people min 4", label)
    page = show(gather(tracker, [dialogue(said)]), "view=dialogues").page
    expect(page.locator(".edit > span")).to_have_text(["✗ toppings: add ham", "✓ base: not thin", "✗ people: from 4"])
    expect(page.locator(".state td")).to_have_text(
        ["base", "not thin", "not thin", "people", "from 4 up to 6", "✗ from 4", "toppings", "ham, olives", "✗ ham"]
    )


def test_thousands_of_errors_are_drawn_a_page_at_a_time(show):
    label = {f"slot-{n}": "x" for n in range(10)}
    dialogues = [dialogue(user("", label), name=f"d{n}") for n in range(300)]
    page = show(Contents([Run.of_states("none", [[{}]] * 300)], dialogues, Protocol()), "view=errors").page
    expect(page.locator("#count b")).to_have_text("3,000 of 3,000 errors")
    expect(page.locator("#rows tbody tr")).to_have_count(100)
    page.click("#next-page")
    expect(page.locator("#pane h2")).to_have_text("d10")
    page.keyboard.press("k")
    expect(page.locator("#pages")).to_contain_text("Page 1 of 30")
    expect(page.locator("#rows tbody tr:last-child[aria-current]")).to_be_in_viewport()
    go(page, "view=errors&sort=-dialogue&open=d0*1*slot-9")
    expect(page.locator("#pages")).to_contain_text("Page 30 of 30")
    expect_open(page, "slot-9: missed")


def test_a_model_without_errors_still_shows_its_dialogues(tracker, show):
    page = show(gather(tracker, [dialogue(name="d"), dialogue(MILL, user(""), name="d")]), "view=dialogues").page
    page.locator("#rows tbody tr").last.click()
    expect(page.locator(".state summary")).to_have_text(["State: right", "State: no label"])
    link(page, "Errors", "nav").click()
    expect(page.locator("#count b")).to_have_text("0 of 0 errors")


def test_the_page_shows_fpdscs_gates(schema, tiny_encoder, show):
    import gates

    dialogues = [Dialogue.from_dict(record) for record in dialogue_records(2)]
    small = ["options.fpdsc={layers = 1, feed_forward = 8}", "options.fpdsc-attention.width=16"]
    recipe = load_recipe("fpdsc-dual", Registry(), [*small, f"options.transformers.model={tiny_encoder}"])
    torch.manual_seed(0)
    fpdsc = Tracker(Model(recipe, schema, KnownValues.learn(dialogues, schema), Registry()).eval())
    page = show(gather(fpdsc, dialogues), "view=dialogues&open=d1").page
    for name, shares in gates.gates(fpdsc, dialogues[1]).items():
        shown = page.locator(f".gates:has-text('{name}') tr:has-text('{NAME}') .number").all_text_contents()
        assert list(map(int, shown)) == pytest.approx((100 * shares[1]).tolist(), abs=0.51)
    assert page.locator(".gates").count() == 2
    assert accessibility_faults(page) == []


def test_the_page_shows_the_graphs_credibility(tiny_encoder, show):
    case = testing.build("redst-mlp", [f"options.transformers.model={tiny_encoder}"])
    contents = gather(Tracker(case.model, database=case.database), case.dialogues)
    page = show(contents, "view=dialogues&open=long").page
    expect(page.locator(".gates h3")).to_contain_text("credibility the database graph's score")

from anyschema.labelled import schema_of
from anyschema.readers import readings, shares
from turnstate_augment.written.notation import read_business

SHOP = """\
intent book(day, at, people)
slot day date
slot at time
slot people number
---
U: Friday evening, me and my dad => day = Friday; people = me and my dad {2}
A: Would 9 do?
U: yes => at = 9 {21:00}
U: no, 10 => at = 10 {10:00}
"""


def test_each_labelled_span_is_read_where_it_was_said(tmp_path):
    (tmp_path / "shop.conv").write_text(SHOP, encoding="utf-8")
    business = read_business(tmp_path / "shop.conv")
    found = list(readings(schema_of(business), business.conversations[0]))
    assert [reading.read.value for reading in found] == ["Friday", None, "21:00", "22:00"]
    assert shares(found) == {
        "time": {"spans": 2, "right": 50, "rejected": 0},
        "number": {"spans": 1, "right": 0, "rejected": 100},
        "date": {"spans": 1, "right": 100, "rejected": 0},
    }

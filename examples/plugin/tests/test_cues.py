import pytest

from turnstate import testing


@pytest.mark.parametrize("check", testing.CHECKS)
def test_the_extractor_keeps_the_contract(check):
    check(testing.build("cues-rule"))

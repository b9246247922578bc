import gc

import pytest

from turnstate.support.garbage import collection_paused


def test_the_collector_runs_again_after_an_error_and_nothing_more_is_frozen():
    frozen = gc.get_freeze_count()
    with pytest.raises(ImportError), collection_paused():
        assert not gc.isenabled()
        raise ImportError
    assert gc.isenabled() and gc.get_freeze_count() <= frozen


def test_a_programs_own_settings_stay():
    gc.freeze()
    try:
        with collection_paused():
            gc.collect()
        assert gc.get_freeze_count() > 0
        gc.disable()
        with collection_paused():
            pass
        assert not gc.isenabled()
    finally:
        gc.unfreeze()
        gc.enable()

"""Where the MultiWOZ archives are published. Each is pinned to a commit, and saved under its own name."""

from turnstate.kit import Download

_OFFICIAL = "budzianowski/multiwoz/fe0c8e65cfcd8462bd33c86e35f21addc84ca82b"
_YE_ET_AL = "smartyfh/MultiWOZ2.4/6807c1d85f547fcaae10494d26991d2d37c90a63"
_STAR = "smartyfh/DST-STAR/0a1ec3ea7e479808ddf7c5859476c9918d648b67"


def _file(corpus: str, commit: str, path: str, blob: str | None = None) -> Download:
    return Download(corpus=corpus, url=f"https://raw.githubusercontent.com/{commit}/data/{path}", path=path, blob=blob)


ORIGINAL = (
    _file("2.0", _OFFICIAL, "MultiWOZ_2.0.zip", "4457555aff779b1e8140dca79e59bfed0832877c"),
    _file("2.1", _OFFICIAL, "MultiWOZ_2.1.zip", "c30d869f77e86fe2bf19245120e771f28cb32bfa"),
    _file("2.4", _YE_ET_AL, "MULTIWOZ2.4.zip", "e031162b461bddebc9c00ae83234387edde6d449"),
)

GUIDED = (
    _file("2.2", _OFFICIAL, "MultiWOZ_2.2/schema.json"),
    *(
        _file("2.2", _OFFICIAL, f"MultiWOZ_2.2/{split}/dialogues_{n:03}.json")
        for split, files in (("train", 17), ("dev", 2), ("test", 2))
        for n in range(1, files + 1)
    ),
)

TABULAR = (_file("2.1-star", _STAR, "mwz2.1.zip", "b8a43dd9efb23df14ccb9da90b063e077000f40f"),)

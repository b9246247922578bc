"""Stored figures as the cells of a table."""

from results import Result

NOT_RUN = "not run"

_WITH_INTERVAL = "{:.2f} ({:.1f} to {:.1f})"


def figure(result: Result, version: str, protocol: str = "strict", metric: str = "jga") -> str:
    scores = result.get("sets", {}).get(version, {}).get(protocol)
    return _WITH_INTERVAL.format(scores[metric], *scores["intervals"][metric]) if scores else NOT_RUN


def checked(result: Result, version: str, check: str, key: str) -> str:
    found = result.get("checks", {}).get(check, {}).get(version)
    return _WITH_INTERVAL.format(found[key], *found["interval"]) if found else NOT_RUN

"""The page, with its style, script and data inside it."""

import base64
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Any


def render(contents: Mapping[str, Any]) -> str:
    """The script puts data on the page as text only, and the page's policy lets nothing else run or load."""
    html, style, script = (Path(__file__).with_suffix(kind).read_text("utf-8") for kind in (".html", ".css", ".js"))
    return Template(html).substitute(
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Without a `<`, no text can end the element that holds it.
        contents=json.dumps(contents, separators=(",", ":")).replace("<", r"\u003c"),
    )

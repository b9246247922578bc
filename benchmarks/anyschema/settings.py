"""What a training run can vary."""

import attrs


@attrs.frozen(kw_only=True)
class Settings:
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    query_layers: int = 4
    """How many of the encoder's last layers the queries run through."""
    start: str = ""
    """The name of an earlier run whose weights this one starts from."""
    steps: int = 1_200
    episodes: int = 8
    """In each step."""
    encoder_rate: float = 1.5e-4
    rate: float = 8e-4
    muon_rate: float = 5e-4
    """For the encoder's matrices. With none, AdamW updates them too."""
    warmup: int = 30
    decay: float = 0.3
    """The last share of the steps, over which the learning rates fall to nothing."""
    shares: dict[str, float] = attrs.field(
        factory=lambda: {
            "written": 0.75,
            "guided": 0.14,
            "restaurants8k": 0.035,
            "multidogo": 0.025,
            "snips": 0.025,
            "seal_tools": 0.025,
        }
    )
    """Of the episodes, by corpus."""
    variation: tuple[str, ...] = ("values", "slots", "wording")
    most_businesses: int | None = None
    most_conversations: int | None = None
    """Limits on the written corpus, and on each of its businesses."""
    check_every: int = 250
    """Steps between two scores on dev."""
    seed: int = 0

    @property
    def has_multiwoz(self) -> bool:
        return bool(self.shares.get("multiwoz"))

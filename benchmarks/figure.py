"""One line of the report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """With `against`, the target bounds the ratio of the two; without, it bounds the value."""

    what: str
    value: float
    unit: str
    against: float | None = None
    at_most: float | None = None
    at_least: float | None = None

    @property
    def result(self) -> float:
        return self.value / self.against if self.against else self.value

    @property
    def met(self) -> bool:
        return (self.at_most is None or self.result <= self.at_most) and self.result >= (self.at_least or 0)

    def __str__(self) -> str:
        shown = f"{_rounded(self.value)} {self.unit}".strip()
        if self.against:
            shown = f"{_rounded(self.value)} / {_rounded(self.against)} {self.unit} = {self.result:.2f}x"
        bounds = [
            f"{sign} {bound:g}" for sign, bound in ((">=", self.at_least), ("<=", self.at_most)) if bound is not None
        ]
        verdict = f"{', '.join(bounds):<9}{'met' if self.met else 'MISSED'}" if bounds else ""
        return f"{self.what:<58}{shown:<30}{verdict}".rstrip()


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

"""Numbers and lists, formatted in one way for text, tables and figures."""

import math
import re
from collections.abc import Iterable

from ..evaluate.estimate import NOT_ESTIMABLE, Estimate, format_statistic

_MIN_P = 0.001
_MIN_RATIO = 0.001
_MAX_RATIO = 10_000
_MAX_DECIMALS = 8
_NUMBER_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_ROW_NOTE_REWORDINGS = {
    r"under (\d+) (\w+) in a compared group": r"a compared group had fewer than \1 \2",
    r"interval widened: rests in effect on (\d+) (\w+)": r"interval widened for an effective sample of only \1 \2",
    r"\brows\b": "observations",
}


class Rounded(str):
    """A number as it is printed. A table's CSV file gets the unrounded `value`."""

    value: float


class CountPair(str):
    """Two counts as they are printed, such as "3/44". A table's CSV file gets a column for each of `counts`."""

    counts: tuple[int, int]


def format_count_pair(first: float, second: float) -> CountPair:
    text = CountPair(f"{first:,.0f}/{second:,.0f}")
    text.counts = (round(first), round(second))
    return text


def format_p(p: float) -> Rounded:
    """Format a p value for a table cell: "<0.001", "0.012" or "0.32". The CSV file keeps it unrounded."""
    if math.isnan(p):
        text = Rounded("–")
    elif p < _MIN_P:
        text = Rounded(f"<{_MIN_P}")
    elif p > 0.99:
        text = Rounded(">0.99")
    else:
        text = Rounded(f"{p:.3f}" if p < 0.1 else f"{p:.2f}")
    text.value = p
    return text


def format_p_clause(p: float, name: str = "p") -> str:
    """Format a p value for a sentence: "p = 0.012", or with `name`, "p for interaction < 0.001"."""
    if math.isnan(p):
        return f"{name} {NOT_ESTIMABLE}"
    text = format_p(p)
    return f"{name} {text[0]} {text[1:]}" if text[0] in "<>" else f"{name} = {text}"


def format_percent(proportion: float | Estimate, prefix: str = "95% CI ") -> str:
    """Format a proportion with one decimal, or with two significant digits if it is under 1%.

    An `Estimate` is followed by its interval, which starts with `prefix`.
    """
    estimate = proportion if isinstance(proportion, Estimate) else Estimate(float(proportion))
    decimals = max(1, _count_decimals(100 * estimate.value, 2))
    return estimate.text(f".{decimals}%", prefix)


def format_threshold(threshold: float) -> str:
    """Format a chosen proportion without trailing zeros: "10%" or "2.5%"."""
    return f"{100 * threshold:.6g}%"


def format_ratio(ratio: Estimate, prefix: str = "95% CI ") -> str:
    """Format an odds, risk or hazard ratio and its interval, which starts with `prefix`.

    It has two decimals, and more where that is needed for two significant digits or to distinguish the estimate from
    its limits, or a limit from 1.
    """
    if not math.isfinite(ratio.value):
        return NOT_ESTIMABLE
    numbers = {number for number in (ratio.value, ratio.low, ratio.high) if _MIN_RATIO <= number <= _MAX_RATIO}
    decimals = max(2, _count_decimals(max(ratio.value, _MIN_RATIO), 2), _count_decimals(min(numbers, default=1), 1))
    while decimals < _MAX_DECIMALS and len({round(number, decimals) for number in numbers}) < len(numbers):
        decimals += 1
    # An interval that excludes 1 must not seem to reach it.
    if decimals == 2 and (1.0005 < ratio.low < 1.005 or 0.995 <= ratio.high < 0.9995):
        decimals = 3
    value, low, high = (_format_bounded(number, decimals) for number in (ratio.value, ratio.low, ratio.high))
    if math.isnan(ratio.low) or math.isnan(ratio.high):
        return value
    return f"{value} ({prefix}{low} to {high})"


def format_comparison(level: str) -> str:
    """Reword an effect table's "per 1" as "per unit", "per 10" as "per 10 units", and "per 1 years" as "per year"."""
    if re.fullmatch(r"per [\d.,]+", level):
        return "per unit" if level == "per 1" else f"{level} units"
    return re.sub(r"^per 1 (year|month|week|day|hour|point)s?$", r"per \1", level)


def format_row_note(note: str) -> str:
    """A `note` of an effect table as a footnote, without its full stop."""
    for pattern, replacement in _ROW_NOTE_REWORDINGS.items():
        note = re.sub(pattern, replacement, note)
    return capitalise_first(note)


def format_measurement(value: float, scale: float | None = None) -> str:
    """Format a measured value with the decimals that give `scale` three significant digits.

    Without `scale`, the value itself has three and no trailing zeros. Four-digit numbers have no thousands separator,
    since they may be years.
    """
    decimals = max(0, _count_decimals(value if scale is None else scale, 3))
    text = _format_decimals(value, decimals)
    return text.rstrip("0").rstrip(".") if scale is None and decimals else text


def format_quartiles(quartiles: Iterable[Iterable[float]]) -> list[str]:
    """Format each (lower quartile, median, upper quartile) as "median (lower to upper)", with the same decimals."""
    triples = [list(triple) for triple in quartiles]
    values = [value for triple in triples for value in triple]
    smallest_median = min((abs(median) for _, median, _ in triples if median), default=0)
    decimals = max(0, _count_decimals(max(map(abs, values), default=0), 3), _count_decimals(smallest_median, 2))
    while decimals and all(round(value, decimals) == round(value, decimals - 1) for value in values):
        decimals -= 1
    texts = [[_format_decimals(value, decimals) for value in triple] for triple in triples]
    return [f"{median} ({low} to {high})" for low, median, high in texts]


def format_number(count: int) -> str:
    """Spell out a count under ten."""
    return _NUMBER_WORDS[count] if count < len(_NUMBER_WORDS) else f"{count:,}"


def format_count(count: int, plural: str, singular: str = "") -> str:
    """Format a count and its noun: "one predictor", "five folds" or "1,180 deaths"."""
    return f"{format_number(count)} {(singular or plural.removesuffix('s')) if count == 1 else plural}"


def format_count_and_percent(count: int, total: int) -> str:
    """As in "1,180 (4.5%)"."""
    return f"{count:,} ({format_percent(count / total)})"


def join_words(items: Iterable[str], conjunction: str = "and") -> str:
    """As in "a, b and c". Items that contain a comma outside parentheses are separated by semicolons."""
    *others, last = list(items) or [""]
    if not others:
        return last
    if len(others) > 1 and any(", " in re.sub(r"\([^)]*\)", "", item) for item in (*others, last)):
        return f"{'; '.join(others)}; {conjunction} {last}"
    return f"{', '.join(others)} {conjunction} {last}"


def capitalise_first(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the other characters unchanged."""
    return text[:1].upper() + text[1:]


def decapitalise_label(label: str) -> str:
    """A label as it stands within a sentence. An abbreviation or a title, such as Glasgow Coma Scale, is unchanged."""
    first_word, *other_words = label.split(" ")
    # A prefix of an abbreviation, as in Post-ERCP, is an ordinary word.
    first_word = re.sub(r"-[A-Z]{2,}$", "", first_word)
    is_ordinary_word = first_word[1:].islower() and first_word.rstrip(",").replace("-", "").replace("'", "").isalpha()
    # The name of a score often starts with an eponym.
    is_title = any(word.istitle() or word in ("score", "index", "scale") for word in other_words)
    return label[0].lower() + label[1:] if is_ordinary_word and not is_title else label


def append_reference(sentence: str, labels: str) -> str:
    """End a sentence with the labels of tables or figures, inside its last parentheses if it ends with some."""
    if sentence.endswith(")."):
        return f"{sentence.removesuffix(').')}; {labels})."
    return f"{sentence.removesuffix('.')} ({labels})."


def _count_decimals(number: float, significant_digits: int) -> int:
    if number == 0 or not math.isfinite(number):
        return 0
    exponent = int(f"{number:.{significant_digits - 1}e}".partition("e")[2])
    return min(_MAX_DECIMALS, significant_digits - 1 - exponent)


def _format_decimals(value: float, decimals: int) -> str:
    return format_statistic(value, f"{',' if abs(value) >= 10_000 else ''}.{decimals}f")


def _format_bounded(ratio: float, decimals: int) -> str:
    if ratio == 0:
        return "0"
    if ratio == math.inf:
        return "∞"
    if ratio < _MIN_RATIO:
        return f"<{_MIN_RATIO}"
    if ratio > _MAX_RATIO:
        return f">{_MAX_RATIO:,}"
    return f"{ratio:,.0f}" if ratio >= 100 and decimals == 2 else f"{ratio:,.{decimals}f}"

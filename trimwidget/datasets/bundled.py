"""Published tables, each a new data frame whose ``attrs["credit"]`` names its source."""

from collections.abc import Callable, Sequence
from importlib.resources import files
from itertools import pairwise

import pandas as pd

_POLITICAL_POSITIONS = (
    *("Extremely liberal", "Liberal", "Slightly liberal", "Moderate"),
    *("Slightly conservative", "Conservative", "Extremely conservative"),
)
_PARTIES = (
    *("Strong Democrat", "Weak Democrat", "Independent-Democrat", "Independent-Independent"),
    *("Independent-Republican", "Weak Republican", "Strong Republican"),
)
_EDUCATION_LEVELS = (
    *("1-8 grades", "Some high school", "High school graduate", "Some college"),
    *("College degree", "Master's degree", "PhD"),
)
_INCOME_THRESHOLDS = (  # in thousands of dollars
    *(3, 5, 7, 9, 10, 11, 12, 13, 14, 15, 17, 20),
    *(22, 25, 30, 35, 40, 45, 50, 60, 75, 90, 105),
)


def _load_csv(name: str, credit: str, categories: Sequence[str] = ()) -> pd.DataFrame:
    with (files(__package__) / "data" / f"{name}.csv").open("rb") as file:
        frame = pd.read_csv(file).astype(dict.fromkeys(categories, "category"))
    frame.attrs["credit"] = credit
    return frame


def faithful() -> pd.DataFrame:
    """Old Faithful's eruption and waiting times in minutes, (272, 2)."""
    return _load_csv("faithful", "Azzalini and Bowman (1990); Härdle (1991). From R's datasets.")


def geyser2() -> pd.DataFrame:
    """The length of each eruption of Old Faithful beside the previous one's, (271, 2)."""
    return _load_csv("geyser2", "García-Escudero and Gordaliza (1999). From the R package tclust.")


def hidalgo_stamps() -> pd.DataFrame:
    """Paper thickness in millimetres of Mexico's 1872 Hidalgo stamps, (485, 1)."""
    return _load_csv("hidalgo_stamps", "Izenman and Sommer (1988). From the R package multimode.")


def swissbank() -> pd.DataFrame:
    """Measurements of Swiss banknotes, (200, 6): 100 genuine rows, then 100 forged."""
    return _load_csv("swissbank", "Flury and Riedwyl (1988). From the R package tclust.")


def wholesale() -> pd.DataFrame:
    """Annual spending of a distributor's clients, (440, 8); Region and Channel are categories."""
    credit = "Cardoso, UCI Machine Learning Repository. From the R package tclust."
    return _load_csv("wholesale", credit, ["Region", "Channel"])


def ais() -> pd.DataFrame:
    """Athletes at the Australian Institute of Sport, (202, 13); sex and sport are categories."""
    return _load_csv("ais", "Cook and Weisberg (1994). From the R package sn.", ["sex", "sport"])


def hawks() -> pd.DataFrame:
    """Hawks of three species, (908, 6), with the source's missing cells and recording errors."""
    credit = "Cornell College hawk project. From the R package Stat2Data."
    return _load_csv("hawks", credit, ["Species"])


def anes96() -> pd.DataFrame:
    """Answers to the 1996 American National Election Study, (944, 10), with their labels.

    `population` is that of the respondent's census place, in thousands, and `tv_news` counts
    viewings per week. The three positions, `party`, `education` and `income` are ordered
    categories. `vote` is the expected vote.
    """
    frame = _load_csv(
        "anes96", "American National Election Studies, 1996; public domain. From statsmodels."
    )
    incomes = [f"${low},000-${high - 1},999" for low, high in pairwise(_INCOME_THRESHOLDS)]
    first_code_and_labels = {
        "own_position": (1, _POLITICAL_POSITIONS),
        "clinton_position": (1, _POLITICAL_POSITIONS),
        "dole_position": (1, _POLITICAL_POSITIONS),
        "party": (0, _PARTIES),
        "education": (1, _EDUCATION_LEVELS),
        "income": (1, ("Under $3,000", *incomes, "$105,000 and over")),
        "vote": (0, ("Clinton", "Dole")),
    }
    for name, (first_code, labels) in first_code_and_labels.items():
        frame[name] = pd.Categorical.from_codes(frame[name] - first_code, labels, name != "vote")
    return frame


BUNDLED: dict[str, Callable[[], pd.DataFrame]] = {
    "Old Faithful: successive eruptions": geyser2,
    "Old Faithful: eruptions and waits": faithful,
    "Hidalgo stamps": hidalgo_stamps,
    "Swiss banknotes": swissbank,
    "Wholesale customers": wholesale,
    "Australian athletes": ais,
    "Hawks": hawks,
    "US election survey, 1996": anes96,
}


def find_bundled_title(frame: pd.DataFrame) -> str | None:
    """The frame's key in `BUNDLED`, if it is one of them and unchanged."""
    if "credit" not in frame.attrs:
        return None
    return next((title for title, load in BUNDLED.items() if load().equals(frame)), None)

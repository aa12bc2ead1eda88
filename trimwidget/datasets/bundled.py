"""Published measurements, each a new data frame whose ``attrs["credit"]`` names its source."""

from collections.abc import Callable, Sequence
from importlib.resources import files

import pandas as pd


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


BUNDLED: dict[str, Callable[[], pd.DataFrame]] = {
    "Old Faithful: successive eruptions": geyser2,
    "Old Faithful: eruptions and waits": faithful,
    "Hidalgo stamps": hidalgo_stamps,
    "Swiss banknotes": swissbank,
    "Wholesale customers": wholesale,
    "Australian athletes": ais,
    "Hawks": hawks,
}


def find_bundled_title(frame: pd.DataFrame) -> str | None:
    """The frame's key in `BUNDLED`, if it is one of them and unchanged."""
    if "credit" not in frame.attrs:
        return None
    return next((title for title, load in BUNDLED.items() if load().equals(frame)), None)

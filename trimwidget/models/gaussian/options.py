"""User options of the Gaussian models."""

from ..covariance.structure import CODE_BY_NAME
from ..options import NUMERIC_TYPES, Choice, ChoiceOption, FlagOption, FractionOption

# In the order of the control, with the common choices first.
COVARIANCE_LABELS = {
    "VVV": "Each its own",
    "EEE": "All the same",
    "VEE": "The same, in any size",
    "VVI": "Along the axes",
    "VII": "Round",
    "EII": "Round, one size",
    "EEI": "Along the axes, all the same",
    "VEI": "Along the axes, one shape",
    "EVI": "Along the axes, one size",
    "EVV": "One size",
    "VEV": "One shape",
    "EEV": "One size and shape",
    "VVE": "One direction",
    "EVE": "One size and direction",
}


def _make_covariance_choice(code: str) -> Choice:
    name = next((name for name in CODE_BY_NAME if CODE_BY_NAME[name] == code), code)
    return Choice(
        f"{COVARIANCE_LABELS[code]} ({name})",
        {"covariance_type": name},
        lambda parameters: parameters["covariance_type"] in (name, code),
    )


OPTIONS = (
    ChoiceOption(
        name="covariance_type",
        label="Cluster shapes",
        column_types=NUMERIC_TYPES,
        choices=tuple(map(_make_covariance_choice, COVARIANCE_LABELS)),
    ),
    ChoiceOption(
        name="constraint",
        label="c bounds",
        column_types=NUMERIC_TYPES,
        choices=(
            Choice("Eigenvalues", {"constraint": "eigen"}),
            Choice("Determinants", {"constraint": "determinant"}),
        ),
    ),
    FlagOption(name="equal_weights", label="Equal weights"),
    FractionOption(
        name="cell_alpha",
        label="Trimmed cells, at most",
        slider_max=0.25,
        column_types=("continuous", "zero_inflated"),
    ),
)

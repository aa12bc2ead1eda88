"""User options of the skew-normal mixture."""

from ..options import NUMERIC_TYPES, Choice, ChoiceOption

MAX_SKEW_DIRECTIONS = 3

OPTIONS = (
    ChoiceOption(
        name="q",
        label="Skew directions, q",
        column_types=NUMERIC_TYPES,
        choices=(
            *(
                Choice(str(q), {"q": q, "skewness": "full"})
                for q in range(1, MAX_SKEW_DIRECTIONS + 1)
            ),
            Choice(
                "Diagonal",
                {"q": 1, "skewness": "diagonal"},
                lambda parameters: parameters["skewness"] == "diagonal",
            ),
        ),
    ),
)

"""The sequence of Suggest's steps, with its progress and its preliminary results."""

from collections.abc import Iterable, Mapping
from copy import replace
from itertools import chain
from typing import Any

from ..._utils.validation import check_option, make_generator
from ...inputs import ProgressCallback, check_cluster_counts
from ...tables import Prepared
from .candidates import Candidate, CandidateSearch
from .columns import MIN_CLUSTER_ROWS, choose_transforms
from .evidence import assess_evidence
from .proposals import Proposal, Suggestion, make_proposal, select_distinct
from .sample import draw_rows, drop_isolated_rows, make_sample

_MIN_ROWS = 8


class ProposalSearch:
    """It takes the arguments of `find_proposals`."""

    def __init__(
        self,
        prepared: Prepared,
        scale: Mapping[Any, str] | None = None,
        ks: Iterable[int] | None = None,
        constraint: str = "eigen",
        random_state: Any = 0,
        progress_callback: ProgressCallback = None,
    ) -> None:
        if scale is not None and not isinstance(scale, Mapping):
            raise ValueError(f"scale={scale!r} is not valid: give a dictionary by column, or None.")
        self._constraint = check_option("constraint", constraint, ("eigen", "determinant"))
        self._ks = None if ks is None else check_cluster_counts(ks)
        self._seed = (
            random_state
            if isinstance(random_state, int)
            else int(make_generator(random_state).integers(2**31))
        )
        self._progress_callback, self._fraction = progress_callback, 0.0
        self._proposals: dict[Candidate, Proposal] = {}
        rows = draw_rows(prepared)
        if len(rows) < _MIN_ROWS:
            raise ValueError(
                f"{len(rows)} rows are too few to suggest settings: it takes {_MIN_ROWS}."
            )
        self._report_progress()
        if scale is None:
            scale = choose_transforms(prepared, drop_isolated_rows(prepared, rows))
        self._report_progress()
        self._prepared = prepared.rescale(prepared.choose_scaling(scale))
        self._report_progress()
        self._sample = make_sample(self._prepared, rows, self._report_progress)
        self._report_progress()
        self._candidates = CandidateSearch(self._sample, self._ks, self._report_progress)
        k = self._candidates.ks[0] if self._candidates.ks else 2
        self._evidence = assess_evidence(self._sample, prepared.schema, k, self._report_progress)

    def run(self, reports_preliminary: bool = False) -> Suggestion:
        ks, leader = self._candidates.iter_ks(), None
        if self._ks is None or 1 in self._ks:
            ks = chain([1], ks) if self._evidence == "none" else chain(ks, [1])
        for index, k in enumerate(ks):
            self._candidates.fit(k)
            self._fraction = (index + 2) / (len(self._candidates.ks) + 3)
            if reports_preliminary and (ranking := self._rank()) and ranking[0][0] is not leader:
                leader = ranking[0][0]
                self._report_preliminary(self._make_suggestion(ranking[:1]))
        if not (ranking := self._rank()):
            raise ValueError(
                f"No value in ks={self._ks} gave k clusters of at least {MIN_CLUSTER_ROWS} rows. "
                "Add smaller values to ks."
            )
        return self._make_suggestion([ranking[i] for i in select_distinct(ranking)])

    def get_best_by_k(self) -> list[Proposal]:
        """After `run`, a proposal for each k; the best first."""
        return [self._get_proposal(*pair) for pair in self._rank()]

    def _rank(self) -> list[tuple[Candidate, float]]:
        return self._candidates.rank(has_groups=self._evidence != "none")

    def _get_proposal(self, candidate: Candidate, score: float) -> Proposal:
        if candidate not in self._proposals:
            self._proposals[candidate] = make_proposal(
                candidate,
                self._sample,
                self._prepared,
                self._constraint,
                self._seed,
                self._report_progress,
            )
        return replace(self._proposals[candidate], criterion=-score)

    def _make_suggestion(self, ranking: list[tuple[Candidate, float]]) -> Suggestion:
        proposals = [self._get_proposal(*pair) for pair in ranking]
        return Suggestion(proposals, self._evidence, self._ks is not None)

    def _report_progress(self, *_: Any) -> None:
        if self._progress_callback is not None:
            self._progress_callback(self._fraction, None)

    def _report_preliminary(self, suggestion: Suggestion) -> None:
        if self._progress_callback is not None:
            self._progress_callback(self._fraction, suggestion)

"""The search's constants, each with its reason. docs/search.md describes the algorithm."""

from typing import NamedTuple

from ..models.proposal_kinds import (
    COPY,
    DISTANT_START,
    RELOCATE,
    RELOCATE_TO_WORST,
    SPLIT,
    SUBSET_START,
)


class Effort(NamedTuple):
    restart_count: int  # independent searches on the first sample
    max_stalled_rounds: float  # consecutive rounds without an improvement that end one of them
    max_iterations: float  # in the rounds of one of them, before `get_iteration_budget`
    sample_size: int  # of the first sample


EFFORTS = {
    "quick": Effort(restart_count=1, max_stalled_rounds=1, max_iterations=250, sample_size=1000),
    "normal": Effort(restart_count=1, max_stalled_rounds=6, max_iterations=900, sample_size=1000),
    "wide": Effort(restart_count=1, max_stalled_rounds=12, max_iterations=500, sample_size=4000),
    "thorough": Effort(
        restart_count=16, max_stalled_rounds=18, max_iterations=10_000, sample_size=4000
    ),
}

# Sizes of a sample.

# With fewer rows, one row can make a distinct optimum, and iterations are cheap enough to find it.
MEDIUM_SAMPLE_ROWS = 1000
# With more rows, even hard assignments change smoothly, and SQUAREM saves iterations.
MIN_ROWS_TO_ACCELERATE = 10_000
# With more rows, the iterations on all of them take most of a fit's time.
LARGE_SAMPLE_ROWS = 50_000

# Convergence. Tolerances are improvements of the log-likelihood per unit of kept weight.

# A guard against a run that does not converge.
MAX_ITER = 2000
# Enough to rank optima.
SEARCH_TOL = 1e-6
# The final fit's parameters have five digits, or on a small sample only rounding errors.
FINAL_TOL, SMALL_SAMPLE_FINAL_TOL = 1e-10, 1e-13
# On a large sample without clusters, hard assignments drift for hundreds of iterations. This
# tolerance halves their number, and is still tighter than scikit-learn's for k-means.
LARGE_SAMPLE_HARD_TOL = 5e-6
# A large sample's fit that needs more iterations from SEARCH_TOL to FINAL_TOL is on a flat ridge.
LARGE_SAMPLE_FINAL_ITERATIONS = 30
# The tolerance of a stage that only supplies starts, relative to a significant improvement.
APPROXIMATE_TOL = 0.005

# Pruning: drop a candidate if log_likelihood + lookahead * last_improvement < best - margin.

LOOKAHEAD_ITERATIONS = 15.0
# A move that finds a separate group gains most in its first iterations.
SHORT_LOOKAHEAD_ITERATIONS = 3.0
# EM with soft assignments crosses plateaus, on which the last improvement predicts less.
SOFT_LOOKAHEAD_FACTOR = 1.7
# Close rivals converge, since they are reported as `Fit.rivals` and may win on more rows.
PRUNING_MARGIN = 2.0

# The elite set.

# The best fit and five rivals.
ELITE_CAPACITY = 6
# Two runs to one optimum differ by less: by the remainder of a linear convergence, or by rounding.
SOFT_RESOLUTION, HARD_RESOLUTION = 30 * SEARCH_TOL, 1e-11
# Except on a small table, an improvement below this multiple of √(parameter count) is far within
# the sampling error. It is kept, but does not prolong the search.
SIGNIFICANT_IMPROVEMENT = 0.3

# Starts.

# Random starts are ranked after this many iterations, and the best sets the pruning threshold.
RANKING_ITERATIONS = 2
# The typical cost of a random start, by which a budget limits their number on a wide table.
ITERATIONS_PER_START = 25
# The `max_stalled_rounds` and `max_iterations` of k-means as a start: enough for 20 clusters.
KMEANS_SEARCH_LIMITS = (3, 500)
# FastICA converges cubically, and a start needs only the rough directions.
ICA_ITERATIONS = 10
# A normal-looking component keeps this scale, about the sampling error of its non-normality.
MIN_COMPONENT_SCALE = 0.01

# Rounds of local search.

START_KINDS = (DISTANT_START, SUBSET_START)
MOVE_KINDS = (RELOCATE_TO_WORST, RELOCATE, RELOCATE, SPLIT, SPLIT)
COPY_KINDS = (COPY,) * 5
ALL_KINDS = START_KINDS + MOVE_KINDS + COPY_KINDS
# Copies mostly adjust single rows, which a later stage would undo.
APPROXIMATE_KINDS = (*START_KINDS, *MOVE_KINDS, COPY)
# A round repeats the moves once more for this many clusters, since a move changes only two.
CLUSTERS_PER_REPEAT = 4
# The typical cost of a proposal, by which the remaining budget limits the size of a round.
ITERATIONS_PER_PROPOSAL = 15
# The budget grows as k², like the number of boundaries between clusters, within this range of k.
# Above it, a cluster has no more neighbours.
BUDGET_CLUSTER_RANGE = (3, 5)
# A later round that gains this much log-likelihood is not charged: the search is still improving.
LARGE_IMPROVEMENT = 1.0
# The first and the second sample each have this fraction of `max_stalled_rounds`, and half of
# `max_iterations`: neither needs to resolve single rows.
SUBSAMPLE_ROUND_FRACTION = 1 / 3
# Rounds take no longer than `max_iterations` would on a medium sample of this many columns. On
# wider tables iterations cost O(p³), and further optima mostly overfit.
BUDGET_COLUMNS = 12
# Up to this many rows, the last stage has at least this fraction of `max_iterations`: the rows at
# the clusters' boundaries make shallow optima that no subsample shows.
MAX_POLISHED_ROWS, MIN_POLISHING_FRACTION = 200_000, 1 / 15

# Noise. A copy's strength is log-uniform in a range, since the depth of an optimum is unknown.

# The standard deviation of the logarithm of the row weights, for models that cannot be annealed.
COPY_PERTURBATIONS = (0.4, 3.0)
# It lets a start or a move skip shallow optima, but can destroy a small cluster, so some have none.
MOVE_PERTURBATION, PERTURBED_MOVE_FRACTION = 1.5, 0.75
# At 1, rows are drawn from their posteriors. Near 3, clusters merge.
COPY_TEMPERATURES, MOVE_TEMPERATURE = (0.3, 2.2), 1.4
# Iterations per unit of temperature in the first, the second and later rounds: an easy problem
# stops after one round, and a hard one gains from slow cooling.
COOLING_ITERATIONS = (8, 17, 25)
# Most starts and moves are in a poor basin, which a long annealing would not leave.
MOVE_COOLING_FRACTION = 0.4
# The estimate of a row's influence ignores the constraint, and so is too high. On real tables,
# factors from 0.4 to 0.7 reach the best fit about equally often, and 0 and 1 much less often.
INFLUENCE_FACTOR = 0.65
# In units of log density. The quadratic estimate fails for rows far from a cluster.
MAX_INFLUENCE = 5.0

# The stopping rule.

# A proposal that converges to the best fit is evidence that no better one exists, the more so the
# less it inherits from that fit.
REDISCOVERY_WEIGHTS = {
    DISTANT_START: 1.0,
    SUBSET_START: 1.0,
    RELOCATE: 0.4,
    RELOCATE_TO_WORST: 0.4,
    SPLIT: 0.4,
    COPY: 0.25,
}
# The evidence that ends a search, as a multiple of max_stalled_rounds * √k.
REDISCOVERY_THRESHOLD = 0.35
# With fewer rows per cluster the threshold rises in proportion: the best fit can then have a small
# basin, and a worse one can attract most proposals.
REDISCOVERY_ROWS_PER_CLUSTER = 30

# Well-separated clusters, which end the search early.

# Each cluster's expected fraction of misassigned rows is below this.
MAX_MISASSIGNED_FRACTION = 0.01
# With fewer rows per dimension in a cluster, its posteriors are near 1 for any partition.
MIN_ROWS_PER_DIMENSION = 5
# The moves that look for one more group, and their iterations: a separate group needs few.
EXTRA_CLUSTER_KINDS, EXTRA_CLUSTER_ITERATIONS = (RELOCATE_TO_WORST, RELOCATE, SPLIT, SPLIT), 4
# Only the choice of the trimmed rows is still open, and one small round settles it.
SEPARATED_KINDS, SEPARATED_BUDGET_FRACTION = (RELOCATE, RELOCATE, COPY, COPY, COPY), 0.25

# Small, distant groups.

# The probability that normal clusters have a row that counts as an outlier.
OUTLIER_SIGNIFICANCE = 0.01
# One relocation may draw a lone outlier, or remove the wrong cluster.
RELOCATION_ATTEMPTS = 2

# Skew-normal mixtures, which start from the Gaussian mixture's fit.

# `search_budget_factor` is (SKEW_BUDGET_ROWS / n)^1.5 within this range. Few rows leave many close
# optima and make iterations cheap. With more, the Gaussian search has placed the clusters, and
# further rounds seldom gain a unit of log-likelihood.
SKEW_BUDGET_ROWS, SKEW_BUDGET_RANGE = 400, (0.4, 2.5)

# Subsamples.

# The first sample has at least this many rows per cluster and column, to estimate the scatters.
ROWS_PER_CLUSTER_AND_COLUMN = 8
# A sample saves no time unless the data has this many times its rows.
MIN_SAMPLING_RATIO = 1.5
# The second sample still searches, and so grows less than later ones, which only converge.
SECOND_SAMPLE_GROWTH, SAMPLE_GROWTH = 4, 8
# A larger sample would cost more than the iterations on all rows that it saves.
MAX_SAMPLE_FRACTION = 1 / 3
# The first sample trims this many standard errors more than alpha: it may hold more outliers.
TRIMMING_MARGIN = 2.0
# Later samples draw at least MIN_TAIL_FRACTION of their rows from the tail: the trimmed rows and
# the worst KEPT_TAIL_FRACTION of the others. A cluster that the first sample missed is there.
MIN_TAIL_FRACTION, KEPT_TAIL_FRACTION = 0.2, 0.02
# The worst kept rows are always included, since each could move a cluster by itself.
WORST_ROW_COUNT = 64
# An optimum passes to the next sample if it trails by less than this many standard errors. Before
# a large sample, only one close rival is worth its iterations.
RIVAL_STANDARD_ERRORS, LARGE_SAMPLE_RIVAL_STANDARD_ERRORS = 1.5, 0.15
# A rival would converge to the same fit if no location or weight differs by this fraction of the
# distance to the nearest cluster, or of the weight.
MAX_RELATIVE_SHIFT = 0.25

# Previews, which must keep up with a slider.

PREVIEW_ITERATIONS = 10
# A preview without an earlier fit of k clusters runs several candidates, and so on fewer rows.
PREVIEW_ROWS, COLD_PREVIEW_ROWS = 4000, 1000

# Scheduling, by the family's estimates of an iteration's time, in nanoseconds.

# Below this, running all starts takes less time than the calls that would avoid some.
NEGLIGIBLE_ITERATION_TIME = 5e3
# Above this, a search with k-means costs less than the random starts that it may replace.
KMEANS_START_TIME = 2e4
# Above this, the EM loop runs in Python, where it can be cancelled and its overhead is negligible.
SLOW_ITERATION_TIME = 1e6
# Less work does not repay waking a thread.
MIN_TIME_PER_THREAD = 4e5
# The interval between checks for cancellation, for candidates of TYPICAL_ITERATIONS each.
MAX_TIME_PER_CALL, TYPICAL_ITERATIONS = 2e7, 8
# Above this, EM that converges linearly may take seconds, and so runs in a separate thread.
CANCELLABLE_ITERATION_TIME = 1e5
# While that or a long M-step runs in a separate thread, the caller checks at this interval.
CANCELLATION_POLL_SECONDS = 0.1
# Each range of rows has separate statistics, which are added serially.
MAX_ROW_RANGES = 16

# Memory.

# Beyond this many doubles, responsibilities that outnumber the data's cells are not stored, but
# computed again for the M-step, in blocks of rows. That takes about a third longer.
MAX_STORED_RESPONSIBILITIES = 6_000_000
# A block's responsibilities stay in cache, and its call overhead is a few percent.
STREAMED_BLOCK_TILES = 2048

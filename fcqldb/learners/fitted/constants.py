"""The constants of `fitted`, each with the reason for its size. None depends on a reward's unit."""

from typing import NamedTuple

DISCOUNT = 0.99
"""A horizon of about 100 steps: long enough to see a queue fill, short enough to learn quickly."""

# When rounds come, and how much they may do.
GROWTH = 0.15
"""A round comes when the log has grown by this share, which keeps their total cost linear."""
LEAST_GAP, GREATEST_GAP = 50, 25_000
WORK, WORK_PER_STEP = 60_000, 5
"""The rows that one level of a round's search may read, with more for each new step."""
SETTLING_ROUNDS, SETTLING_WORK = 12, 400_000
"""A log is fitted once, so it gets the effort of many rounds."""
LEAST_GAIN = 0.03
"""A search is idle if it gains under this share both of what is explained and of what is left."""
EXAMPLES = 3000
"""The search only shortlists, so it needs no more examples than this. Selection uses them all."""
SHALLOW, DEEP_EVERY = 2, 3
"""Once there are rules and no new one comes, a search adds only so many conditions, except in
one round of so many. Before the first rule it stays deep, as a multiplexer shows nothing sooner."""
SHALLOW_WORK, SHALLOW_CANDIDATES = 20_000, 20
"""Such a search need only notice that something is there. A full one follows."""
FAMILY_WORK = 0.25
"""The search for families reads this share as much, as it has fewer tests and one action."""
FEW_VALUES = 6
"""A number with no more values has no slope. A family on such a category is tried with each."""
MOST_CASES = 32
"""A rule on equalities is also tried as plain rules, if its attributes can take so few values."""
PASSES, PROGRESS = 6, 0.8
"""Another search follows one that leaves no more than this share of the squared residuals."""

# The sample.
LOG_SAMPLE_SIZE = 60_000
"""The default `sample_size` of a run that begins as a log, which is fitted only once."""
PAIR_CAP = 3.0
"""No state and action weighs more than this many average ones. Loops repeat them for nothing."""
LARGE_OFFSET = 2.0
"""An end that no attribute foretells adds noise: the mean reward times the root of the episodes'
length. If all have one length, the mean is removed where that is so many standard deviations."""

# The baseline.
WAVES_PER_NUMBER, MOST_WAVES = 75, 300
"""Fewer do not hold a pendulum's values, and more cost time as their square."""
NUMBERS_PER_WAVE = 3
FREQUENCIES = (0.5, 1.0, 2.0)
"""In radians for each standard deviation. A slower wave on each number alone is nearly a line."""
SLOW_FREQUENCY = 0.3
RIDGES = (1.0, 0.1, 0.01, 1e-3, 1e-4)
"""The shrinkage of the waves is one of these for each step, chosen by cross-validation."""
MOST_BASELINE_TERMS = 40

# Valuing the next states.
LEAST_SOFTNESS, SOFTNESSES = 0.1, (3.0, 0.6, 6.0)
"""Temperatures of the policy that is valued, in usual gaps between actions. Where states never
recur, a policy that never fails says nothing of how near it comes, and a softer one does."""
RETRY_SOFTNESS = 3
"""After every so many contests the next softness in turn is tried, whatever it last scored."""
SOFT = 1.0
"""Beyond this, values are those of a clumsier policy, so a draft must prove itself better."""
VALUE_RIDGE, ACTION_RIDGE = 1e-4, 0.01
"""Just enough to keep the solve regular: for each step, and as a share of a term's own weight."""
PERSISTENCE, PERSISTENCE_SWEEPS = 0.9, 4
"""The chance that an action is taken again where nothing that the policy sees has changed."""

# The Q table.
LEAST_REPEATS, MOST_SAY = 10, 20
"""Noise is told from misfit by repeated pairs, of which none counts for more than so many."""
STRAIN = 8.0
"""Rules that need a term for every few pairs are not to be relied on for the others. Their misfit
is at least so many usual gaps, times the terms for each pair."""
LEAST_TRUST = 0.5
"""A pair gets a correction if its own steps outweigh the rules, and if enough states recur."""
TABLE_FITS, SWEPT_PAIRS = 3, 300_000
"""The table and the rules are fitted in turn, each time with so much value iteration."""

# Selection, in nats of evidence.
RULE_MARGIN, TERM_MARGIN = 2.0, 1.5
"""Beyond the log of the number of choices. They allow for looking again in every round."""
CONTRAST = 2.0
"""What a rule must earn for one action beyond what it earns for the baseline, to be a feature."""
NEGATION, DERIVED = 2.5, 2.5
"""What `!=` and a derived attribute cost, so that of two equal accounts the plainer is chosen."""
DECADE = 1.5
"""What each further digit of a log's threshold costs, so that a round one wins where both fit."""
KEEP = 0.7
"""A term stays while it earns this share of its cost, so that borderline ones do not flicker."""
LEAST_PROFIT, PLAINER = 1.0, 0.02
"""An exchange must gain so many nats, or take this share off the values times their steps."""
ACTIONS_PER_RULE, MOVES, SPARE_FEATURES = 4, 200, 5
BORROWED_NOISE = 0.5
"""A target that borrows the next state's value is unsure by this share of a usual decision's
margin, however exact the environment. Without that, every ripple would be significant."""
BORROWED_STEPS = 3000
"""Where states do not recur that error is the baseline's, which no more steps average away."""
MOST_KURTOSIS = 25.0
"""A number that is 0 in more than about 96% of the steps has no slope, and gets only thresholds."""
MOST_SLOPES = 8
"""The slopes of so many numbers start in every fit. Those of the others must earn their way in."""

# Restarts, for which only a log has the time.
RESTARTS, MOST_SURE_RULES, SURE_DEPTH = 2, 12, 6
FORESEEABLE = 0.5
"""Where the first search leaves more of the variance than this, no rule is sure."""
TELLING = 0.2
"""A start from one action's rules can win only if its steps hold this share of the variance."""
SURE_STEPS, EXCEPTION = 3, 4
"""A sure rule needs so many good steps for each condition, and so many for each exception."""
SATURATING = 8
"""Refits after which the values of overlapping sure rules have nearly stopped growing."""
EXACT = 1e-3
"""Once only this share of the variance is left, the shorter account is the better one."""

# From the fit to a short policy. Losses are shares of what the fit gains over random actions.
IMITATED_STATES, IMITATION_EXAMPLES, IMITATION_WORK = 4000, 1500, 20_000
IMITATION_DEPTH, NEAR = 2, 0.3
"""Thresholds belong where decisions are close: within NEAR of the usual margin."""


class Care(NamedTuple):
    """How closely thresholds are made to follow slopes."""

    passes: int
    terms: int
    """The most that one pass adds."""
    far: float
    """What a state weighs whose decision is not close."""
    boost: float
    """The further share of the weight for the states that are still decided wrongly."""


QUICK, THOROUGH = Care(2, 10, 0.05, 0.1), Care(4, 4, 0.005, 0.3)
"""For a round of training, whose values must also serve to explore, and for a log."""
CONDITION_PRICE, DERIVED_LENGTH = 2e-3, 0.3
"""The share of the preferences that a condition must explain. A derived one is so much longer."""
GOOD_ENOUGH, LOSS_OF_ONE, LOSS_OF_ALL = 1e-3, 3e-4, 2e-3
"""Rules are added until GOOD_ENOUGH is lost, and dropped while one and all lose next to nothing."""
RULE_DOUBT = 1.0
"""In a log, a rule that follows a slope must gain so many standard errors where it decides."""
LOSS_BESIDE_MISFIT = 0.08
"""One rule may also lose this share of what the rules lose anyway, and all five times as much."""

# Exploring.
DOUBT = 1.3
"""The temperature, in standard errors of an action's value."""
WARMTH = 0.5
"""Until the greedy policy is measured to do better, the temperature is at least this share of the
residuals' spread. That breaks the loops of a policy that cannot see the whole state."""
UNTESTED_WARMTH = 0.6
"""The same for a log, which cannot show the loops that its new policy will fall into."""
IDLING = 0.01
"""Without contests, a policy samples if this share of the steps went to and fro for nothing."""
LEAST_EPSILON, GREATEST_EPSILON = 0.3, 0.8
"""The least is divided by the root of the steps. Without it, a wrong value may stay untested."""
EVEN_SHARE = 0.5
"""In single decisions, this much of the exploring is spread over all the actions alike."""
STARVED, FAIR_TRIAL = 4.0, 1000
"""Up to so much more is spread while an action is seldom taken and has had under so many steps.
They show a rule that adds 0.4 of a standard deviation in a quarter of the states."""
UNTRIED_DOUBT = 3.0
"""An untried action of a state in the table is raised by at most so many standard deviations."""
SUSPICION = 1.2
"""A little over 1, so that the untried action wins where the two would be level."""
OUTSTANDING, MOST_TRIALS, TRIAL_EPSILON = 5, 200, 0.1
"""Trial policies play until so many episodes have earned more than the least."""
SUPPORT = 5
"""A caution lifts when so many more steps have taken its action where its rule holds."""

# Noticing a change.
CHANGE_MARGIN = 7.0
"""In nats beyond the log of the number of tests: 1 false alarm in 20 runs of 50 rounds."""
RECHECKED = 4000
"""For so many steps after a change, its first steps are set against the later ones. An outage ends
before the sample has enough steps for the usual test."""
RECURRING_STEPS = 5
SLACKS = (0.5, 3.0)
"""In sequences, a shift counts beyond so many deviations of a cell's earlier rewards: for a cell of
one state, whose hidden parts may differ, and for a cell of many."""

# Contests. A lead is a difference of mean scores, in standard errors.
LEAST_LEG, LONGEST_WHOLE_LEG = 50, 1000
"""A leg is an episode, or so much of one that is longer. It grows to a tenth of the log."""
FEWEST_LEGS, MOST_LEGS, CONTEST_SHARE = 2, 30, 0.1
"""A challenger plays this share of the log, within those numbers of legs."""
EXPLORER_LEGS = 100
HOPELESS, NOT_WORSE, BETTER = -2.0, -0.75, 0.5
"""A challenger stops when it is HOPELESS. A newer draft has seen more, so it need only be
NOT_WORSE, unless it is soft. A lucky holder plays again after each defence."""
STUCK_STEPS = 16
"""A leg that repeats one short cycle for so long is stopped, and scored as if it went on."""
SAMPLING_MEMORY, SAMPLING_PAYS, GREEDY_PAYS = 0.8, 1.5, -1.5
"""The lead of sampled over greedy play fades by a round, and must pass these to count."""

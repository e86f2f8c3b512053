"""The numbers that results are judged by, each with its reason. Every document stores them by name."""

from mixreport.core import adequacy

# The bands of Lourens et al., at the DIs that they simulated.
EXCELLENT_DI = 0.80  # both methods worked
GOOD_DI = 0.55  # little bias
POOR_DI = 0.30  # substantial bias
EXCEPTION_DI = 0.25  # EM was acceptable "near 0.30" where variances drive the disparity
ENOUGH_FOR_VARIANCES = 200  # the size from which their variances settled
PAPER_SMALLEST = 100  # the smallest study that they simulated
PAPER_LARGEST = 500  # and the largest
NEARLY_EQUAL_SHARES = 0.15  # how far from a half the cases may be, to be like their equal groups
MINOR_DRIVER = 0.25  # sorts their cases A, B and C into means, variances and both
CLEARLY_LESS_ERROR = 0.9  # a smaller gain over their choice of method is within Monte Carlo error
MOST_FAILED_TRIALS = 0.2  # beyond this, a method's errors describe only its lucky trials
PAPER_TOLERANCE = 1e-4  # the stopping rule for plain EM that comes closest to their tables

# When a blind fit has found the groups.
WEIGHT_TOLERANCE = 0.10  # a share is of little use if it is further off
MEAN_TOLERANCE = 0.5  # in the group's SDs: each component still lies on its group
DISPARITY_KEPT = 0.5  # else two identical components would pass for groups of equal means

# The verdict with labels.
RELIABLE_RECOVERY = 0.70  # on real markers, this more than doubled the share of verdicts that held
PREDICTED_RECOVERY = 0.65  # the same bar for a new study, less two Monte Carlo errors of a second estimate
HOPELESS_RECOVERY = 0.30  # most studies would mislead
FREE_DI = 0.45  # within 0.10 of the paper's limit, as a DI from ranks is noisier
USEFUL_AUC = 0.75  # commonly the least that is of clinical use
LARGE_PILE = 0.20  # so many tied values make a component of their own

# The verdict without labels.
TWO_GROUPS_P = 0.01  # strict, as many markers are tried
SHAPE_LEAD = 1  # in log-likelihood: a single shape that leads by less has tied
FEWEST_UNLABELLED = 50  # the single shapes cannot be told from a mixture in fewer
MOST_CENSORED = 0.40  # beyond this, too little of the curve is seen to tell its shape
DISTINCT_IN_GROUP = 3  # a component on fewer measured values is a heap or a limit
DIP = 0.75  # between two groups, the density falls at least this far under the lower peak
GROUPS_APART_DI = 0.75  # neighbouring components that overlap more describe one group's shape

# The scale.
LESS_SKEW = 0.5  # a smaller gain is not worth leaving the data's own units
BETTER_BIC = 10  # "very strong" evidence by the usual reading of BIC
RECOVERY_SLACK = 0.05  # logs may find the groups this much less often and still be chosen

# The rule for one person.
SHARE_BEYOND = 0.01  # a cut-off with fewer subjects beyond it is an artefact of the curves' tails
TAIL_P = 0.05  # a tail must hold more of its group than the base rate gives, beyond chance
TAIL_SHARE = 0.1  # with more subjects beyond it, a cut-off is in the body of the data
STABLE_WITHIN = 0.10  # further than this from the resamples' rates, they found other rules

# A pilot in a new cohort.
TURN_P = 0.01  # a curve that turns back calls both tails cases, which takes clear evidence
COUNTING_AUC = 0.65  # with less, a drift of the assay that no test can see moves the share by tens of points
USABLE_AUC = 0.80  # the range in which the share's error was measured on real studies
HIGH_AUC = 0.90  # commonly called excellent
ROUGH_TEST = 1.5  # sensitivity plus specificity: halfway between a coin and no error, the usual least for a test
GOOD_TEST = 1.75  # one error in eight
EQUIVOCAL_CERTAINTY = 0.9  # a likelihood ratio of nine, about where a result is usually taken as strong evidence
MOST_EQUIVOCAL = 0.75  # a test that leaves more people undecided is no aid
SIMPLER_WITHIN = 0.02  # in AUC: for a smaller lead, a score is not worth more than a marker as measured
USABLE_MARGIN = 0.15  # the share is then within 0.10 in four cohorts of five
TYPICAL_COHORT = 500  # the size for which a pilot's report gives the margin
TYPICAL_SHARE = (
    0.5  # and the share, unless a prevalence is given: a pilot's own mix of cases says nothing of a cohort's
)
USELESS_WIDTH = 0.9  # an interval for a share that is so wide says nothing
MANY_MISSING = 0.2  # enough to bend a share, if the reason is tied to the value
MISFIT_P = 0.01  # strict, as several markers and strata are tried
STUDY_VARIANCE = 2  # no two real studies draw on quite the same people, so the test doubles the pilot's variance
SHIFT_LENIENCE = 20  # a misfit that a shift explains is the usual and harmful one, and needs less evidence
SHIFT_GAIN = 3  # in the test's statistic; set with the lenience, for under 5% false alarms in small real studies
UNIT_FACTOR = 1.5  # a smaller factor is a drift of the assay, and a larger one more likely another unit
MISFIT_SHARE = 0.05  # a smaller misfit is within the error of most pilots, however sure large samples are of it

# Scores that are learned.
FOLDS = 10  # each fold's recipe then has nine tenths of the subjects, and is nearly as good as the final one
CROSS_FIT_ERROR = 1.5  # each subject both trains and tests, which about doubles the variance of an AUC near chance
MOST_COMBINED = 5  # on real studies, five markers did as well as all
AS_GOOD_AUC = 0.003  # fewer markers do about as well if they lose no more, nor over a twentieth of what is left to gain
UNEVEN_GAP = 0.25  # filling in more of one group than of the other narrows its spread enough to show in DI
OUTSIDE_SHARE = 0.05  # so few subjects lie beyond the controls' range by chance
FOLLOW_UP_AUC = 0.60  # visits that tell the groups apart less well than this add little to any score
OTHER_FOLLOW_UP = 1.3  # with so many times more or fewer visits, a score spreads otherwise than in the pilot
MOST_UNSCORED = 0.2  # with more people left out, a share is no longer the cohort's

# A negative panel, and strata without labels.
PANEL_P = 0.01  # as for two groups without labels
PANEL_SHARE = 0.2  # a cut-off that more of the panel passes is no border of the negatives
STRATUM_MISFIT = 0.10  # in the distribution function, beyond chance: about what a shift of half an SD gives

# Piles and odd values at the ends.
STANDS_OUT = 3  # a pile has this many times the ties of its neighbours, which rounding alone does not give
LIMIT_PILE = 0.05  # from here on, taking a pile as measured distorts the fit
DETACHED = 0.5  # in interquartile ranges: values run right up to a real limit, or to half of one
FEW_NOT_POSITIVE = 0.05  # so few zeros are the bottom of a skewed marker, not a reason against logs
COARSE_TIES = 0.10  # with so many on one value, rounding shapes the data
TOO_COARSE_TIES = 0.25  # a step of rounding then spans a group's SD or more, and hides groups that are there

# Cautions.
SKEWED = 1.0  # commonly called high skewness
FAR_OUT = 3.0  # Tukey's outer fence, in interquartile ranges
EXTREME = 12.0  # four such fences: far enough for one value to take a component
DI_SHIFT = 0.10  # a change that can move a marker into another band
SMALL_PILE = 0.02  # fewer ties at an end hardly move an SD
FEW_DISTINCT = 15  # with fewer, the values are a rating scale
UNEVEN_MISSING = 1.5  # in a large study, a smaller ratio of missing rates is significant but harmless
NO_OVERLAP_FROM = 25  # groups this large seldom part entirely, unless a cut-off defined them

# Telling people apart from groups of them.
FEWEST_NAMED = 3  # what fewer people share could point to one of them, so it is never stored
FEWEST_FOR_BARS = 15  # the bars of fewer come close to a list of their values
REPEAT_LIKENESS = 0.5  # visits of one person usually correlate more than this, and people of one site less
REPLICATE_LIKENESS = 0.7  # enough with no other sign: beyond nearly every site or batch effect
MOST_CODED_LEVELS = 12  # so few whole numbers may be codes, and cost little to allow for one by one

# Resampling.
USUAL_RESAMPLE = 2000  # recovery hardly changes beyond this size, but the cost does
LARGEST_RESAMPLE = 20_000  # bounds the time for a very rare group
RARE_GROUP = 200  # a resample grows until it keeps this many of the smaller group
FEWEST_DRAWS = 20  # fewer leave nothing outside a 95% interval

# Agreement with R.
LOGLIK_TOLERANCE = 0.01  # mixtools stops well within this of an optimum that it reaches
PARAMETER_TOLERANCE = 0.01  # in the component's SDs, and half of it for the weight: no conclusion changes
MOMENT_TOLERANCE = 0.02  # in SDs: allows for a colleague's rounded estimates

# Screens and plans.
FEWEST_IN_SCREEN = 4  # expression studies are small, and a screen only ranks
DISCOVERY_RATE = 0.10  # the false discovery rate that is usual for a first screen
PLAN_SHORTFALL = 0.15  # a pilot that recovers this much worse than exact curves has the wrong shape


def stored() -> dict[str, float]:
    return {name.lower(): value for name, value in (vars(adequacy) | globals()).items() if name.isupper()}

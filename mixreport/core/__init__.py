"""Arrays only: samples, families, mixtures and fits. These are the names that every layer above shares."""

from mixreport.core.adequacy import Status
from mixreport.core.arrays import Array
from mixreport.core.families import FAMILIES, NORMAL, Family
from mixreport.core.fit import Fit, Fits
from mixreport.core.mixture import Mixture
from mixreport.core.parallel import Workers
from mixreport.core.sample import CASE, CONTROL, LEFT, RIGHT, UNKNOWN, Sample

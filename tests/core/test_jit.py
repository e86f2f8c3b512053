import os

import numba
import numpy as np
import pytest
from scipy.special import expit
from support import EXAMPLES, python

from mixreport.core.vectormath import fast_exp, fast_log, lesser_odds, mix


def test_the_polynomials_match_libm():
    both = numba.njit(lambda x: (fast_exp(x), *mix(x, 0.5, lesser_odds(x, 0.5))))
    x = np.concatenate([np.linspace(-190, 190, 999), np.linspace(-2, 2, 999)])
    exp, total, first, second = np.array([both(value) for value in x]).T
    assert exp == pytest.approx(np.exp(x), rel=2e-13, abs=0)
    assert total == pytest.approx(np.logaddexp(x, 0.5), abs=1e-13)
    assert first == pytest.approx(expit(x - 0.5), rel=2e-13, abs=0)
    assert second == pytest.approx(expit(0.5 - x), rel=2e-13, abs=0)


def test_the_polynomial_log_matches_libm():
    x = np.concatenate([np.geomspace(1e-300, 1e300, 999), np.linspace(0.5, 2, 999)])
    log = numba.njit(lambda value: fast_log(value))
    assert [log(value) for value in x] == pytest.approx(np.log(x), abs=2e-13, rel=1e-15)


def test_what_is_compiled_ahead_is_all_that_a_usual_report_needs():
    code = """
import gc, numba, mixreport
from mixreport.estimators.compiling import SHARES
kernels = lambda: {(each.__name__, len(each.overloads)) for each in gc.get_objects()
    if type(each) is numba.core.registry.CPUDispatcher and each.targetoptions.get("nogil") and each.overloads}
for share in SHARES: share()
ahead = kernels()
mixreport.analyze(study=STUDY, markers="worst radius", r_check=False, resamples=50, trials=50)
print(len(ahead) > 10, kernels() ^ ahead)
"""
    done = python(code.replace("STUDY", repr(str(EXAMPLES / "wisconsin.toml"))))
    assert done.stdout == "True set()\n", done.stderr


def test_compiles_once_into_the_users_cache_and_says_so(tmp_path):
    code = (
        "import numpy; from mixreport.estimators.search.newton import invert;"
        "print(invert(2 * numpy.eye(5)[None])[0, 0, 0])"
    )
    first, second = (python(code, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}) for _ in range(2))
    assert first.stdout == second.stdout == "0.5\n"
    assert "Compiling" in first.stderr
    assert second.stderr == ""
    assert list(tmp_path.rglob("*.nbc"))


def test_importing_loads_nothing_heavy():
    code = (
        "import sys, mixreport.cli; print({'numpy', 'pandas', 'numba', 'rpy2', 'matplotlib', 'weasyprint'} & "
        "set(sys.modules))"
    )
    assert python(code).stdout == "set()\n"


def test_fresh_and_cached_code_give_the_very_same_digits(tmp_path):
    code = (
        "import numpy, mixreport; print(mixreport.fit_many(numpy.random.default_rng(0).normal(size=(20, "
        "200))).to_csv())"
    )
    fresh, cached = (python(code, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}) for _ in range(2))
    assert "converged" in fresh.stdout
    assert fresh.stdout == cached.stdout

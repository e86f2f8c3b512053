"""Where the templates are, and what is compiled is kept."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parent
# Inside the package once it is built, and beside it in a checkout.
TEMPLATES = PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"
CACHE = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("mixreport"))

import os
import shutil

import pytest


def require(*programs):
    """Skip the test if a program is absent, or fail it under BITVEC_REQUIRE_TOOLS=1."""
    absent = [program for program in programs if shutil.which(program) is None]
    if absent:
        (pytest.fail if os.environ.get("BITVEC_REQUIRE_TOOLS") else pytest.skip)(f"needs {', '.join(absent)}")

"""Compiled kernels are kept on disk, but never outlive the code of what they call."""

import shutil
import subprocess
import sys

from raam._util import kernels

CALLER = "from .util.kernels import kernel\nfrom .callee import inner\n\n@kernel\ndef outer():\n"
CALLEE = "from .util.kernels import kernel\n\n@kernel\ndef inner():\n    return {}\n"
RUN = "from package.caller import outer; print(outer(), len(outer.stats.cache_hits))"


def test_a_caller_is_compiled_again_when_only_its_callee_changes(tmp_path):
    (package := tmp_path / "package" / "util").mkdir(parents=True)
    shutil.copy(kernels.__file__, package)
    (package.parent / "caller.py").write_text(CALLER + "    return inner()\n")

    def run(answer):
        (package.parent / "callee.py").write_text(CALLEE.format(answer))
        return subprocess.check_output([sys.executable, "-B", "-c", RUN], cwd=tmp_path).split()

    assert [run(1), run(1), run(20)] == [[b"1", b"0"], [b"1", b"1"], [b"20", b"0"]]

"""Running Python in a new process."""

import os
import subprocess
import sys
import textwrap


def run_python(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


def output_of(code, **environment):
    done = run_python("-c", textwrap.dedent(code), **environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def without(module, code):
    """Runs code where a module is not installed. This process may have imported it already."""
    return run_python("-c", f"import sys; sys.modules[{module!r}] = None; {code}")

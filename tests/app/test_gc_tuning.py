import subprocess
import sys

PROGRAM = """
import gc, weakref
from app.gc_tuning import freezing_what_loads

with freezing_what_loads():
    pass
import email.parser
is_walked = lambda: any(each is email.parser.Parser for each in gc.get_objects())
assert is_walked()
gc.collect()
assert not is_walked()

cycle = email.parser.Parser()
cycle.own, gone = cycle, weakref.ref(cycle)
gc.collect()
del cycle
gc.collect()
assert gone() is None
"""


def test_a_late_library_is_walked_once_and_later_garbage_is_still_collected():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True, timeout=60)

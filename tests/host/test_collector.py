import subprocess
import sys


def test_the_collector_waits_for_the_last_of_overlapping_imports():
    code = (
        "import gc; from moqi.host.collector import hold, release\n"
        "hold('app'); hold('mcp'); release('app'); print(gc.isenabled())\n"
        "release('mcp'); print(gc.isenabled())"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"False", b"True"]

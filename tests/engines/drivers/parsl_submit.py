"""Usage: MODULE. Has Parsl submit its first block, and notes the script that a stand-in sbatch or qsub kept."""

import json
import runpy
import sys
import time
from pathlib import Path

import parsl

if __name__ == "__main__":
    script = Path("submitted.sh")
    with parsl.load(runpy.run_path(sys.argv[1])["make_config"](strategy_period=0.2)):
        while not script.exists():
            time.sleep(0.05)
    Path("seen.json").write_text(json.dumps(script.read_text().splitlines()))

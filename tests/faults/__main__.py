"""Play each kind of session, and a watch, through faults, and check what must still hold."""

import argparse
import asyncio
import math
import shutil
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from tests.fakes.postgres import Postgres, find_binaries
from tests.faults.broken import BREAKS
from tests.faults.run import FaultRun


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=500, help="on each database")
    parser.add_argument("--minutes", type=float, default=math.inf, help="begin no fault after this time")
    parser.add_argument("--database", choices=["sqlite", "postgres"], help="both, by default")
    parser.add_argument(
        "--break", dest="broken", choices=BREAKS, action="append", default=[], help="break this on purpose"
    )
    options = vars(parser.parse_args())
    databases = [chosen] if (chosen := options.pop("database")) else ["sqlite", "postgres"]
    if "postgres" in databases and not find_binaries():
        parser.error("PostgreSQL is not installed. Install it, or pass --database sqlite.")
    failed = False
    for database in databases:
        folder = Path(tempfile.mkdtemp(prefix="codeplot-faults-"))
        with Postgres(find_binaries()) if database == "postgres" else nullcontext() as postgres:
            run = FaultRun(folder, postgres=postgres, database_url=postgres and postgres.new_database(), **options)
            faults = asyncio.run(run.play())
            if faults and postgres:
                (folder / "database.sql").write_text(postgres.dump(run.database_url))
        print(f"{database}: " + ", ".join(f"{count} {what}" for what, count in sorted(run.happened.items())))
        print(f"FAILED. The logs and the database are in {folder}" if faults else "Every invariant held.")
        failed |= bool(faults)
        if not faults:
            shutil.rmtree(folder)
    return failed


if __name__ == "__main__":
    sys.exit(main())

"""`python -m headway`."""

import sys
from pathlib import Path

# Python puts the current folder first on the path, where a file in someone else's project would pass for a library.
if sys.path and Path(sys.path[0]).resolve() == Path.cwd().resolve():
    del sys.path[0]

if __name__ == "__main__":
    from headway.cli.main import main

    main()

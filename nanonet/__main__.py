"""`python -m nanonet` is the `nanonet` command."""

import sys

from nanonet.cli import main

sys.exit(main())

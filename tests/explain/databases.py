#!/usr/bin/env python3
"""What an export to a database takes, and whose it is."""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

from recorded import has, main, same, test, warm_server


@test
def a_filter_by_priority_is_refused_as_any_other():
    for options in (["--prio", "nice5"], ["--rt"]):
        with tempfile.TemporaryDirectory() as folder:
            result = warm_server()[0].analyze("export", "-o", f"{folder}/all.db", *options)
            same((result.returncode, os.listdir(folder)), (2, []), options)
            has(result.stderr, "whole recordings")


@test
def under_sudo_the_caller_gets_the_folder_of_rows_too():
    owner = os.geteuid() or 1234
    with tempfile.TemporaryDirectory() as folder, \
            patch.dict(os.environ, SUDO_UID="1234", SUDO_GID="4321"):
        rows = Path(folder, "rows")
        warm_server()[0].output("export", "--to", "clickhouse", "-o", rows)
        same({path.stat().st_uid for path in [rows, *rows.iterdir()]}, {owner})


main()

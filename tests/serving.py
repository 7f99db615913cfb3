"""Running the installed command as a user would."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

CONVREC = str(Path(sys.executable).with_name("convrec"))


@contextmanager
def serving(folder, *arguments, port=0):
    """Yields the address that `convrec serve` prints."""
    command = [CONVREC, "serve", *map(str, arguments), "--port", str(port)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[2]
        finally:
            server.terminate()

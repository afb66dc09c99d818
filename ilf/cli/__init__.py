"""The ``ilf`` command: it parses arguments, calls the library and prints.

Modules here import the numerical libraries only inside functions, so that help comes at once.
"""

from ilf.cli.running import main

__all__ = ["main"]

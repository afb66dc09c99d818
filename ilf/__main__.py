"""``python -m ilf``."""

from ilf.cli import main

if __name__ == "__main__":
    main()

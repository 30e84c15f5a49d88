"""`python -m fcqldb`."""

from fcqldb.cli import main

if __name__ == "__main__":
    main()

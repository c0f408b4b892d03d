"""`python -m subagents`, for where the library is a folder beside the app, with no command."""

from .app._cli import main

if __name__ == "__main__":
    main(prog_name="subagents")

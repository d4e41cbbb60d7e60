"""moqi (默契): a terminal app for chatting with a coding agent."""

__version__ = "0.2.0"

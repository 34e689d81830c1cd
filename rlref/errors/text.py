"""Text for messages: other people's made safe, and options as their reader writes them."""


def printable(text: str) -> str:
    r"""Return `text` with every control character but the newline spelled out.

    >>> printable("\x1b[31mred")
    '\\x1b[31mred'
    """
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def option(name: str, value: str, in_python: bool) -> str:
    """Return an option as a keyword argument, or as a command's flag.

    >>> option("in_place", "V", True), option("in_place", "V", False)
    ('in_place="V"', '--in-place V')
    """
    if in_python:
        return f'{name}="{value}"'
    return f"--{name.replace('_', '-')} " + (f'"{value}"' if " " in value else value)

"""Where the records of delimited text end, without parsing them."""

import re

import numpy as np

_QUOTE, _LINE_END = ord('"'), ord("\n")


def last_record_end(data: bytes, separators: str) -> int:
    """Return where the last line ends that is not inside a quoted cell, or 0. `data` begins with a record."""
    end = data.rfind(b"\n") + 1
    if b'"' not in data:
        return end
    codes = np.frombuffer(data, np.uint8, end)
    marks = np.flatnonzero(codes == _QUOTE)
    opening = marks[::2]
    if np.isin(codes[opening[opening > 0] - 1], list(f'{separators}\n"'.encode())).all():  # so they pair off
        ends = np.flatnonzero(codes == _LINE_END)
        closed = ends[np.searchsorted(marks, ends) % 2 == 0]
        return int(closed[-1]) + 1 if len(closed) else 0
    # A mark inside an unquoted cell, as in 5" wide, opens nothing.
    quoted = re.compile(rf'(?<![^{re.escape(separators)}\n]) *"(?:[^"]+|"")*+"?'.encode())
    for start, stop in reversed([cell.span() for cell in quoted.finditer(data, 0, end)]):
        if stop < end:
            break
        end = data.rfind(b"\n", 0, start) + 1
    return end

"""Guard mode, `pytest --guard`: shows that native routines keep to their arrays.

`pages` holds memory between inaccessible pages, `calls` runs one native call on such memory, and
`hooks` puts that in the place of every call of every plan. It needs POSIX's mprotect.
"""

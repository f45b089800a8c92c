"""The certificate file and its checker, which shares no code with the search. Start reading at `checker.py`."""

"""The compiled loops over bytes: scans, features, the network, and the search for segments.

Nothing here knows a label or decides an answer. The loops keep no state between calls and check no
bounds, so each new one needs a case in a `test_*safety.py`, which runs under a sanitiser.
"""

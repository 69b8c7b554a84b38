"""Proxies that give each client text in the encoding that it asks for.

`supervising` owns the ports and the workers. A worker, in `serving`, hands each client to one of
`http`, `pop3` and `lines`. All three ask `detection.policy` whether to act, and in doubt pass the
bytes unchanged.
"""

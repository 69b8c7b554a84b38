"""Proxies that give each client text in the encoding that it asks for.

`serving` owns the ports, workers and limits, and hands each client to one of `http`, `pop3` and
`lines`. All three ask `detection.policy` whether to act, and in doubt pass the bytes unchanged.
"""

"""Proxies that give each client text in the encoding that it asks for."""

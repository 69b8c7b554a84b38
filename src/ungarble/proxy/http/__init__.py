"""The forward and reverse HTTP proxies."""

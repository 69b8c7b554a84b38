"""The POP3 proxy."""

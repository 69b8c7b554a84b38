"""How likely a string is as text (`plausibility`), and in which language (`identify`).

Both read decoded text, so they serve every encoding alike. Each maps its model when it is imported,
and is imported only when it is needed.
"""

"""Which encodings some bytes are in, how sure that is, and whether to act on it. No I/O.

    api, detector   any input to a sample: up to one block whole, or a digest of more
    decision        a sample to a `Detection`; it calls `structure`, `rescorer` and `mixing`
    segments        which bytes are in which encoding; `reading` then gives the text
    policy          a detection and what the user said, to "act" or "doubt, because"

The rules that it keeps:

- Confidence is the probability that the whole text is right.
- A label is evidence, not truth.
- The answer depends on the bytes and hints alone, never on how the bytes were cut into chunks.
- A `Plan` names every encoding that will be used: reading looks for no other.
"""

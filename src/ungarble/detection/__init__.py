"""Which encodings some bytes are in, how sure that is, and whether to act on it. No I/O.

    api, columns, hints      the calls, and what the caller knows
    blocks, digest, detector input of any size to a sample
    decision                 a sample to a `Detection`, in these steps:
      scan                   structure, binary
      network, re-scorer     scoring, rescorer; with model, priors and costs
      segments               foreign, mixing, segments
    reading, damage          the text by the answer's `Plan`, and what that does not cover
    policy                   a detection and what the user said, to "act" or "doubt, because"

The rules that it keeps:

- Confidence is the probability that the whole text is right.
- A label is evidence, not truth.
- The answer depends on the bytes and hints alone, never on how the bytes were cut into chunks.
- A `Plan` names every encoding that will be used: reading looks for no other.
"""

- id: ungarble-check
  name: ungarble check
  description: Text must be UTF-8, free of mojibake, and truly declared.
  entry: ungarble check --quiet
  language: python
  # Not `text`, which leaves out UTF-16. Binary files pass.
  types: [file]

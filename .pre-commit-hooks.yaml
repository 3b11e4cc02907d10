# `language: python` builds the wheel. With `rust`, pre-commit would look for a package at the workspace's root.
- id: samefate-diff
  name: samefate diff
  description: Compares the configs with those of the last commit
  language: python
  entry: samefate diff
  args: ["HEAD:configs", configs]
  files: ^configs/
  pass_filenames: false
- id: samefate-check
  name: samefate check
  description: Looks for dead lines, loops, black holes and broken policies
  language: python
  entry: samefate check
  args: [configs]
  files: ^configs/
  pass_filenames: false

devices:
  s1:
    files: [s1.flows]
  s2:
    files: [s2.flows]
links:
  - [s1:2, s2:1]

version: 1
devices:
  hq:
    files: [hq.flows]
    pairs:
      "1": GigabitEthernet0/0
  branch:
    files: [branch.flows]
    pairs:
      "1": GigabitEthernet0/0
  relay:
    files: [relay.flows]
links:
  - ["hq:2", "branch:2"]
  - ["hq:3", "relay:2"]
  - ["branch:3", "relay:3"]

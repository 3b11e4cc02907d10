version: 1
devices:
  hq:
    files: [../ios/hq.cfg, hq-arp.txt]
  branch:
    files: [../ios/branch.cfg, branch-arp.txt]
  relay:
    files: [../ios/relay.cfg, relay-arp.txt]

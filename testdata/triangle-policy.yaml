# yaml-language-server: $schema=../schemas/policy.schema.json
policies:
  - name: DNS survives any one link failure
    from: R3:GigabitEthernet0/0
    to: R1:GigabitEthernet0/0
    packets: udp,tp_dst=53
    expect: delivered
    failures: 1
  - name: the web server is reachable
    from: R3:GigabitEthernet0/0
    to: R1:GigabitEthernet0/0
    packets: tcp,tp_dst=80
    expect: delivered

# yaml-language-server: $schema=../schemas/policy.schema.json
policies:
  - name: the web server survives any one link failure
    from: R3:GigabitEthernet0/0
    to: R1:GigabitEthernet0/0
    packets: tcp,tp_dst=80
    expect: delivered
    failures: 1

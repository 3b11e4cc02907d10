policies:
  - name: the web server stays reachable
    from: R3:GigabitEthernet0/0
    to: R1:GigabitEthernet0/0
    packets: tcp,tp_dst=80
    expect: delivered

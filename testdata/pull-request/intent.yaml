changes:
  - name: no telnet from the PCs
    at: R3:GigabitEthernet0/0
    packets: tcp,tp_dst=23
    becomes: drop

net:
-     net type: tcp
      local NI(s):
      -     interfaces:
                  0: eth0
            tunables:
                  peer_timeout: 60
                  peer_credits: 16
                  peer_buffer_credits: 4
                  credits: 512
            lnd tunables:
                  conns_per_peer: 2
                  tos: 8
                  reserved_tos: 16
            CPT: "[0]"
-     net type: tcp1
      local NI(s):
      -     interfaces:
                  0: eth1
            tunables:
                  peer_timeout: 180
                  peer_credits: 8
                  peer_buffer_credits: 0
                  credits: 256
            lnd tunables:
                  conns_per_peer: 1
                  tos: -1
            CPT: "[0]"
      -     nid: fd00:9::1@tcp1
            interfaces:
                  0: eth1
            tunables:
                  peer_timeout: 180
                  peer_credits: 8
                  peer_buffer_credits: 0
                  credits: 256
            lnd tunables:
                  conns_per_peer: 1
                  tos: -1
            CPT: "[0]"
-     net type: o2ib
      local NI(s):
      -     interfaces:
                  0: eth2
            tunables:
                  peer_timeout: 180
                  peer_credits: 32
                  peer_buffer_credits: 0
                  credits: 256
            lnd tunables:
                  peercredits_hiw: 16
                  concurrent_sends: 32
                  map_on_demand: true
                  fmr_pool_size: 512
                  fmr_flush_trigger: 384
                  fmr_cache: 1
                  ntx: 512
                  conns_per_peer: 4
                  tos: 96
                  reserved_tos: 104
            CPT: "[0]"
route:
-     net: tcp7
      gateway: 198.18.0.101@tcp
      hop: 2
      priority: 1
-     net: tcp7
      gateway: 198.18.0.102@tcp
      hop: -1
      priority: 0
-     net: tcp8
      gateway: 198.18.0.200@tcp
      hop: -1
      priority: 0
peer:
-     primary nid: 198.18.0.101@tcp
      Multi-Rail: true
      lock_prim: true
      peer ni:
      -     nid: 198.18.0.101@tcp
      -     nid: 198.18.0.102@tcp
      -     nid: 198.18.2.101@o2ib
-     primary nid: 198.18.0.200@tcp
      Multi-Rail: false
      peer ni:
      -     nid: 198.18.0.200@tcp
-     primary nid: 198.19.0.1@tcp7
      Multi-Rail: false
      peer ni:
      -     nid: 198.19.0.1@tcp7
routing:
    enable: 1
buffers:
    tiny: 16
    small: 8
    large: 2
global:
    numa_range: 0
    max_interfaces: 200
    discovery: 1
    drop_asym_route: 0
    retry_count: 2
    transaction_timeout: 50
    health_sensitivity: 100
    recovery_interval: 1
    router_sensitivity: 100
    lnd_timeout: 16
    response_tracking: 3
    recovery_limit: 3600
    max_recovery_ping_interval: 900
    fast_failover: 0
    window_portals: 6,12-13
udsp:
    - idx: 0
      src: tcp1
      action:
          priority: 0
    - idx: 1
      dst: 198.19.[0-3].*@tcp7
      rte: 198.18.0.101@tcp
    - idx: 2
      src: 198.18.0.1@tcp
      dst: 198.18.0.102@tcp
    - idx: 3
      portal: "17"
      action:
          expedite: true

net:
-     net type: lo
      local NI(s):
      -     nid: 0@lo
            status: up
            statistics:
                  send_count: 0
                  recv_count: 0
                  drop_count: 0
            sent_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            received_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            dropped_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            health stats:
                  fatal_error: 0
                  health value: 0
                  interrupts: 0
                  dropped: 0
                  aborted: 0
                  no route: 0
                  timeouts: 0
                  error: 0
                  ping_count: 0
                  next_ping: 0
            tunables:
                  peer_timeout: 0
                  peer_credits: 0
                  peer_buffer_credits: 0
                  credits: 0
            dev cpt: 0
            CPT: "[0]"
-     net type: tcp
      local NI(s):
      -     nid: 198.18.0.1@tcp
            status: up
            interfaces:
                  0: eth0
            statistics:
                  send_count: 0
                  recv_count: 0
                  drop_count: 0
            sent_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            received_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            dropped_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            health stats:
                  fatal_error: 0
                  health value: 1000
                  interrupts: 0
                  dropped: 0
                  aborted: 0
                  no route: 0
                  timeouts: 0
                  error: 0
                  ping_count: 0
                  next_ping: 0
            tunables:
                  peer_timeout: 60
                  peer_credits: 16
                  peer_buffer_credits: 4
                  credits: 512
            lnd tunables:
                  conns_per_peer: 2
                  timeout: 50
                  tos: 8
                  reserved_tos: 16
            dev cpt: -1
            CPT: "[0]"
-     net type: tcp1
      local NI(s):
      -     nid: 198.18.1.1@tcp1
            status: up
            interfaces:
                  0: eth1
            statistics:
                  send_count: 0
                  recv_count: 0
                  drop_count: 0
            sent_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            received_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            dropped_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            health stats:
                  fatal_error: 0
                  health value: 1000
                  interrupts: 0
                  dropped: 0
                  aborted: 0
                  no route: 0
                  timeouts: 0
                  error: 0
                  ping_count: 0
                  next_ping: 0
            tunables:
                  peer_timeout: 180
                  peer_credits: 8
                  peer_buffer_credits: 0
                  credits: 256
            lnd tunables:
                  conns_per_peer: 1
                  timeout: 50
                  tos: -1
            dev cpt: -1
            CPT: "[0]"
      -     nid: fd00:9::1@tcp1
            status: up
            interfaces:
                  0: eth1
            statistics:
                  send_count: 0
                  recv_count: 0
                  drop_count: 0
            sent_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            received_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            dropped_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            health stats:
                  fatal_error: 0
                  health value: 1000
                  interrupts: 0
                  dropped: 0
                  aborted: 0
                  no route: 0
                  timeouts: 0
                  error: 0
                  ping_count: 0
                  next_ping: 0
            tunables:
                  peer_timeout: 180
                  peer_credits: 8
                  peer_buffer_credits: 0
                  credits: 256
            lnd tunables:
                  conns_per_peer: 1
                  timeout: 50
                  tos: -1
            dev cpt: -1
            CPT: "[0]"
-     net type: o2ib
      local NI(s):
      -     nid: 198.18.2.1@o2ib
            status: up
            interfaces:
                  0: eth2
            statistics:
                  send_count: 0
                  recv_count: 0
                  drop_count: 1
            sent_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            received_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            dropped_stats:
                  put: 0
                  get: 1
                  reply: 0
                  ack: 0
                  hello: 0
            health stats:
                  fatal_error: 0
                  health value: 1000
                  interrupts: 0
                  dropped: 0
                  aborted: 0
                  no route: 0
                  timeouts: 0
                  error: 0
                  ping_count: 0
                  next_ping: 0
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
                  timeout: 70
                  tos: 96
                  reserved_tos: 104
            dev cpt: -1
            CPT: "[0]"
route:
-     net: tcp7
      gateway: 198.18.0.101@tcp
      hop: 2
      priority: 1
      state: up
      type: multi-hop
-     net: tcp7
      gateway: 198.18.0.102@tcp
      hop: -1
      priority: 0
      state: up
      type: multi-hop
-     net: tcp8
      gateway: 198.18.0.200@tcp
      hop: -1
      priority: 0
      state: up
      type: multi-hop
peer:
-     primary nid: 198.18.0.101@tcp
      Multi-Rail: true
      peer state: 1048585
      peer ni:
      -     nid: 198.18.0.101@tcp
            state: up
            max_ni_tx_credits: 16
            available_tx_credits: 12
            min_tx_credits: 12
            tx_q_num_of_buf: 0
            available_rtr_credits: 4
            min_rtr_credits: 4
            refcount: 8
            statistics:
                  send_count: 0
                  recv_count: 0
                  drop_count: 0
            sent_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            received_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            dropped_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            health stats:
                  health value: 1000
                  dropped: 0
                  timeout: 0
                  error: 0
                  network timeout: 0
                  ping_count: 0
                  next_ping: 0
      -     nid: 198.18.0.102@tcp
            state: up
            max_ni_tx_credits: 16
            available_tx_credits: 13
            min_tx_credits: 12
            tx_q_num_of_buf: 0
            available_rtr_credits: 4
            min_rtr_credits: 4
            refcount: 7
            statistics:
                  send_count: 0
                  recv_count: 0
                  drop_count: 1
            sent_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            received_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            dropped_stats:
                  put: 0
                  get: 1
                  reply: 0
                  ack: 0
                  hello: 0
            health stats:
                  health value: 1000
                  dropped: 0
                  timeout: 0
                  error: 0
                  network timeout: 0
                  ping_count: 0
                  next_ping: 0
      -     nid: 198.18.2.101@o2ib
            state: up
            max_ni_tx_credits: 32
            available_tx_credits: 27
            min_tx_credits: 26
            tx_q_num_of_buf: 0
            available_rtr_credits: 32
            min_rtr_credits: 32
            refcount: 7
            statistics:
                  send_count: 0
                  recv_count: 0
                  drop_count: 1
            sent_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            received_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            dropped_stats:
                  put: 0
                  get: 1
                  reply: 0
                  ack: 0
                  hello: 0
            health stats:
                  health value: 1000
                  dropped: 0
                  timeout: 0
                  error: 0
                  network timeout: 0
                  ping_count: 0
                  next_ping: 0
      lock_prim: true
-     primary nid: 198.18.0.200@tcp
      Multi-Rail: false
      peer state: 0
      peer ni:
      -     nid: 198.18.0.200@tcp
            state: up
            max_ni_tx_credits: 16
            available_tx_credits: 15
            min_tx_credits: 15
            tx_q_num_of_buf: 0
            available_rtr_credits: 4
            min_rtr_credits: 4
            refcount: 5
            statistics:
                  send_count: 0
                  recv_count: 0
                  drop_count: 0
            sent_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            received_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            dropped_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            health stats:
                  health value: 1000
                  dropped: 0
                  timeout: 0
                  error: 0
                  network timeout: 0
                  ping_count: 0
                  next_ping: 0
-     primary nid: 198.19.0.1@tcp7
      Multi-Rail: false
      peer state: 8
      peer ni:
      -     nid: 198.19.0.1@tcp7
            state: NA
            max_ni_tx_credits: 0
            available_tx_credits: 0
            min_tx_credits: 0
            tx_q_num_of_buf: 0
            available_rtr_credits: 0
            min_rtr_credits: 0
            refcount: 2
            statistics:
                  send_count: 0
                  recv_count: 0
                  drop_count: 0
            sent_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            received_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            dropped_stats:
                  put: 0
                  get: 0
                  reply: 0
                  ack: 0
                  hello: 0
            health stats:
                  health value: 1000
                  dropped: 0
                  timeout: 0
                  error: 0
                  network timeout: 0
                  ping_count: 0
                  next_ping: 0
routing:
    - cpt[0]:
          tiny:
              npages: 0
              nbuffers: 16
              credits: 16
              mincredits: 16
          small:
              npages: 1
              nbuffers: 8
              credits: 8
              mincredits: 8
          large:
              npages: 256
              nbuffers: 2
              credits: 2
              mincredits: 2
    - enable: 1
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

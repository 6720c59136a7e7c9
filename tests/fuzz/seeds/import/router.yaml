net:
  - net type: tcp
    local NI(s):
      - nid: 10.0.0.1@tcp
        interfaces: {0: "eth0[0]"}
        tunables: &tunables {peer_credits: 16, credits: 0x200}
        lnd tunables: {conns_per_peer: 2}
        CPT: "[0,1]"
ip2nets:
  - {net-spec: tcp1, ip-range: {0: 10.*.*.*}, tunables: *tunables}
route:
  - {net: o2ib, gateway: "10.0.0.[8-9]@tcp", hop: 2, priority: 1}
peer:
  - {primary nid: 10.0.0.8@tcp, Multi-Rail: False}
  - primary nid: 10.1.0.1@o2ib
    peer ni: [nid: "10.1.0.[2-3]@o2ib"]
udsp:
  - {idx: 0, src: tcp, dst: NA, portal: ost, action: {priority: 0}}
  - {dst: o2ib, rte: 10.0.0.9@tcp}

routing:
  - enable: 1
buffers: {tiny: 16, small: 8, large: 2}
---
global: {retry_count: 3, discovery: off, window_portals: "mdt,40"}
numa: {range: 5}
ping: {nids: {0: 10.0.0.2@tcp}, timeout: 1000}
discover:
  - {primary nid: 10.0.0.2@tcp, force: 1}

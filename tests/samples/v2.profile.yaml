# Version 2, with every key that it adds. Frozen: every later release must read this file as this one does.
frugal-profile: 2
has-end: true
device: {granularity: 4096, in-place: true}
link:
  to-device: {bytes-per-second: 4096000, latency-ns: 0}
  to-host: {bytes-per-second: 4096000, latency-ns: 0}
store:
  device: gpu:1
  capacity: 1048576
  link:
    to-device: {bytes-per-second: 40960000, latency-ns: 500}
    to-host: {bytes-per-second: 20480000, latency-ns: 700}
ranges: true
buffers:
  - {id: 4, bytes: 65536, site: &site1 "solver.cu:42 (make_matrix) < solver.cu:97 (main)"}
  - {id: 6, bytes: 8192, site: *site1}
  - {id: 9, bytes: 4096, site: "solver.cu:99 (main)"}
steps:
  - {name: memset, ns: 1000, writes: [6], kind: memset, bytes: 100, touches: [{buffer: 6, writes: [[4096, 100]]}]}
  - {name: panel, ns: 50000, reads: [6, 9], writes: [4], estimated: true, touches: [{buffer: 6, reads: [[4096, 4096]], hidden: true}, {buffer: 9, offsets: [0]}, {buffer: 4, reads: [[0, 4096]], writes: [[0, 4096, 16384, 4]], offsets: [0, 128], varies: true}]}
end: true

# Version 2, with every key that it adds. Frozen: every later release must read this file as this one does.
frugal-plan: 2
limit: 8192
chunk: 4096
footprints: true
solver: glpk
predicted: {ns: 3000000, baseline-ns: 3000, bound-ns: 3000000,
            peak: 8192, host: 8192, to-device: 0, to-host: 0}
moves:
  - {before: 0, offload: 3, chunks: [2, 1]}
in-place:
  - {step: 0, buffer: 3, chunks: [2, 1]}
  - {step: 1, buffer: 3, chunks: [2, 1]}
  - {step: 2, buffer: 3, chunks: [2, 1]}
loop:
  first: 1
  steps: 1
  ns: 1000000
  baseline-ns: 1000
  bound-ns: 1000000
  solver: first-order
  away:
    - {offload: 3, chunks: [2, 1]}
  moves: []
profile:
  frugal-profile: 2
  has-end: true
  device: {granularity: 4096, in-place: true}
  link:
    to-device: {bytes-per-second: 4096000, latency-ns: 0}
    to-host: {bytes-per-second: 4096000, latency-ns: 0}
  ranges: true
  buffers:
    - {id: 3, bytes: 16384}
  steps:
    - {name: sweep, ns: 1000, writes: [3], touches: [{buffer: 3, writes: [[0, 12288]]}]}
    - {name: sweep, ns: 1000, writes: [3], touches: [{buffer: 3, writes: [[0, 12288]]}]}
    - {name: sweep, ns: 1000, writes: [3], touches: [{buffer: 3, writes: [[0, 12288]]}]}
  end: true

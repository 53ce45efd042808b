# Four nodes of 16 CPUs. A database pins cores and a web service shares them; then two gangs come.
# At ratio 1, `train` fits only if it settles for fewer pods. A higher ratio makes room for it.
apiVersion: v1
kind: List
items:
  - &node
    apiVersion: v1
    kind: Node
    metadata: {name: node-0}
    status:
      capacity: {cpu: "16", memory: 64Gi, pods: "110"}
      allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
  - {<<: *node, metadata: {name: node-1}}
  - {<<: *node, metadata: {name: node-2}}
  - {<<: *node, metadata: {name: node-3}}

  # Two sockets, each one NUMA zone of four cores with two threads.
  - &topology
    apiVersion: topology.node.k8s.io/v1alpha1
    kind: NodeResourceTopology
    metadata:
      name: node-0
      annotations: &cpus
        node.koordinator.sh/cpu-topology: >-
          {"detail": [
          {"id": 0, "core": 0, "socket": 0, "node": 0}, {"id": 1, "core": 0, "socket": 0, "node": 0},
          {"id": 2, "core": 1, "socket": 0, "node": 0}, {"id": 3, "core": 1, "socket": 0, "node": 0},
          {"id": 4, "core": 2, "socket": 0, "node": 0}, {"id": 5, "core": 2, "socket": 0, "node": 0},
          {"id": 6, "core": 3, "socket": 0, "node": 0}, {"id": 7, "core": 3, "socket": 0, "node": 0},
          {"id": 8, "core": 4, "socket": 1, "node": 1}, {"id": 9, "core": 4, "socket": 1, "node": 1},
          {"id": 10, "core": 5, "socket": 1, "node": 1}, {"id": 11, "core": 5, "socket": 1, "node": 1},
          {"id": 12, "core": 6, "socket": 1, "node": 1}, {"id": 13, "core": 6, "socket": 1, "node": 1},
          {"id": 14, "core": 7, "socket": 1, "node": 1}, {"id": 15, "core": 7, "socket": 1, "node": 1}
          ]}
    topologyPolicies: [None]
    zones:
      - name: node-0
        type: Node
        resources: &zone
          - {name: cpu, capacity: "8", allocatable: "8", available: "8"}
          - {name: memory, capacity: 32Gi, allocatable: 32Gi, available: 32Gi}
      - {name: node-1, type: Node, resources: *zone}
  - {<<: *topology, metadata: {name: node-1, annotations: *cpus}}
  - {<<: *topology, metadata: {name: node-2, annotations: *cpus}}
  - {<<: *topology, metadata: {name: node-3, annotations: *cpus}}

  - &gang
    apiVersion: scheduling.sigs.k8s.io/v1alpha1
    kind: PodGroup
    metadata: {name: db}
    spec: {minMember: 3}
  - {<<: *gang, metadata: {name: train}, spec: {minMember: 6}}
  - {<<: *gang, metadata: {name: etl}, spec: {minMember: 4}}

  # The class LSR asks for a cpuset.
  - &db
    apiVersion: v1
    kind: Pod
    metadata:
      name: db-0
      labels: &db-labels {pod-group.scheduling.sigs.k8s.io: db, koordinator.sh/qosClass: LSR}
    spec:
      containers:
        - {name: db, image: "example.org/db:1", resources: {limits: {cpu: 4, memory: 8Gi}}}
  - {<<: *db, metadata: {name: db-1, labels: *db-labels}}
  - {<<: *db, metadata: {name: db-2, labels: *db-labels}}

  - &web
    apiVersion: v1
    kind: Pod
    metadata: {name: web-0}
    spec:
      containers:
        - {name: web, image: "example.org/web:1", resources: {requests: {cpu: 3, memory: 2Gi}}}
  - {<<: *web, metadata: {name: web-1}}
  - {<<: *web, metadata: {name: web-2}}
  - {<<: *web, metadata: {name: web-3}}

  - &train
    apiVersion: v1
    kind: Pod
    metadata: {name: train-0, labels: &train-labels {pod-group.scheduling.sigs.k8s.io: train}}
    spec:
      containers:
        - {name: train, image: "example.org/train:1", resources: {requests: {cpu: 6, memory: 8Gi}}}
  - {<<: *train, metadata: {name: train-1, labels: *train-labels}}
  - {<<: *train, metadata: {name: train-2, labels: *train-labels}}
  - {<<: *train, metadata: {name: train-3, labels: *train-labels}}
  - {<<: *train, metadata: {name: train-4, labels: *train-labels}}
  - {<<: *train, metadata: {name: train-5, labels: *train-labels}}

  - &etl
    apiVersion: v1
    kind: Pod
    metadata: {name: etl-0, labels: &etl-labels {pod-group.scheduling.sigs.k8s.io: etl}}
    spec:
      containers:
        - {name: etl, image: "example.org/etl:1", resources: {requests: {cpu: 5, memory: 4Gi}}}
  - {<<: *etl, metadata: {name: etl-1, labels: *etl-labels}}
  - {<<: *etl, metadata: {name: etl-2, labels: *etl-labels}}
  - {<<: *etl, metadata: {name: etl-3, labels: *etl-labels}}

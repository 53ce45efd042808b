apiVersion: v1
metadata:
  annotations:
    scheduling.toolkit/format: "1"
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: node-0
    labels:
      kubernetes.io/hostname: node-0
      node.koordinator.sh/numa-topology-policy: Restricted
    annotations:
      node.koordinator.sh/resource-amplification-ratio: '{"cpu": 1.5}'
      node.koordinator.sh/raw-allocatable: '{"cpu": "16"}'
  status:
    capacity:
      cpu: "16"
      memory: 64Gi
      pods: "110"
    allocatable:
      cpu: "24"
      memory: 64Gi
      pods: "110"
- apiVersion: topology.node.k8s.io/v1alpha1
  kind: NodeResourceTopology
  metadata:
    name: node-0
    annotations:
      node.koordinator.sh/cpu-topology: '{"detail":[{"id":0,"core":0,"socket":0,"node":0},{"id":1,"core":0,"socket":0,"node":0},{"id":2,"core":1,"socket":0,"node":0},{"id":3,"core":1,"socket":0,"node":0},{"id":4,"core":2,"socket":0,"node":0},{"id":5,"core":2,"socket":0,"node":0},{"id":6,"core":3,"socket":0,"node":0},{"id":7,"core":3,"socket":0,"node":0},{"id":8,"core":4,"socket":1,"node":1},{"id":9,"core":4,"socket":1,"node":1},{"id":10,"core":5,"socket":1,"node":1},{"id":11,"core":5,"socket":1,"node":1},{"id":12,"core":6,"socket":1,"node":1},{"id":13,"core":6,"socket":1,"node":1},{"id":14,"core":7,"socket":1,"node":1},{"id":15,"core":7,"socket":1,"node":1}]}'
  topologyPolicies:
  - None
  zones:
  - name: node-0
    type: Node
    resources:
    - name: cpu
      capacity: "8"
      allocatable: "8"
      available: "8"
    - name: memory
      capacity: 32Gi
      allocatable: 32Gi
      available: 32Gi
  - name: node-1
    type: Node
    resources:
    - name: cpu
      capacity: "8"
      allocatable: "8"
      available: "8"
    - name: memory
      capacity: 32Gi
      allocatable: 32Gi
      available: 32Gi
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: high
  value: 1000
- apiVersion: scheduling.sigs.k8s.io/v1alpha1
  kind: PodGroup
  metadata:
    name: db
    annotations:
      gang.scheduling.koordinator.sh/total-number: "2"
  spec:
    minMember: 2
- apiVersion: v1
  kind: Pod
  metadata:
    name: db-0
    annotations:
      scheduling.toolkit/duration: 90s
    labels:
      koordinator.sh/qosClass: LSR
      pod-group.scheduling.sigs.k8s.io: db
  spec:
    containers:
    - name: main
      image: example.org/task:1
      resources:
        requests:
          cpu: "4"
          memory: 1Gi
        limits:
          cpu: "4"
          memory: 1Gi
- apiVersion: v1
  kind: Pod
  metadata:
    name: db-1
    annotations:
      scheduling.toolkit/duration: 90s
    labels:
      koordinator.sh/qosClass: LSR
      pod-group.scheduling.sigs.k8s.io: db
  spec:
    containers:
    - name: main
      image: example.org/task:1
      resources:
        requests:
          cpu: "4"
          memory: 1Gi
        limits:
          cpu: "4"
          memory: 1Gi
- apiVersion: kubeflow.org/v2beta1
  kind: MPIJob
  metadata:
    name: train
  spec:
    mpiReplicaSpecs:
      Launcher:
        replicas: 1
        template:
          metadata: {}
          spec:
            containers:
            - name: main
              image: example.org/task:1
              resources:
                requests:
                  cpu: "1"
                  memory: 1Gi
                limits:
                  cpu: "1"
                  memory: 1Gi
      Worker:
        replicas: 2
        template:
          metadata: {}
          spec:
            containers:
            - name: main
              image: example.org/task:1
              resources:
                requests:
                  cpu: "8"
                  memory: 1Gi
                limits:
                  cpu: "8"
                  memory: 1Gi
- apiVersion: scheduling.toolkit/v1
  kind: Timeline
  events:
  - at: 30s
    apply:
      apiVersion: v1
      kind: Pod
      metadata:
        name: late-0
      spec:
        containers:
        - name: main
          image: example.org/task:1
          resources:
            requests:
              cpu: "1"
              memory: 1Gi
            limits:
              cpu: "1"
              memory: 1Gi
- apiVersion: kubescheduler.config.k8s.io/v1
  kind: KubeSchedulerConfiguration
  profiles:
  - pluginConfig:
    - name: NodeResourcesFit
      args:
        scoringStrategy:
          type: MostAllocated
kind: List

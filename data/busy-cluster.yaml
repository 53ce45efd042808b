# Four nodes of eight GPUs, on which experiments have left the free GPUs scattered.
apiVersion: v1
kind: List
items:
  - apiVersion: scheduling.k8s.io/v1
    kind: PriorityClass
    metadata: {name: production}
    value: 1000
    preemptionPolicy: Never  # it goes first in the queue, and kills nothing

  - &node
    apiVersion: v1
    kind: Node
    metadata: {name: gpu-0}
    status:
      allocatable: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8", pods: "110"}
  - {<<: *node, metadata: {name: gpu-1}}
  - {<<: *node, metadata: {name: gpu-2}}
  - {<<: *node, metadata: {name: gpu-3}}

  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: tune-0}
    spec:
      nodeName: gpu-0
      containers: &four
        - {name: main, image: "example.org/lab:1", resources: {limits: {cpu: 8, nvidia.com/gpu: 4}}}
  - {<<: *pod, metadata: {name: tune-1}, spec: {nodeName: gpu-1, containers: *four}}
  - {<<: *pod, metadata: {name: tune-2}, spec: {nodeName: gpu-2, containers: *four}}
  - {<<: *pod, metadata: {name: tune-3}, spec: {nodeName: gpu-3, containers: *four}}
  - <<: *pod
    metadata: {name: notebook-0}
    spec:
      nodeName: gpu-0
      containers: &one
        - {name: main, image: "example.org/lab:1", resources: {limits: {cpu: 2, nvidia.com/gpu: 1}}}
  - {<<: *pod, metadata: {name: notebook-1}, spec: {nodeName: gpu-1, containers: *one}}

# One pod holds both GPUs for a minute. Two gangs wait for them: which goes first?
#   toolkit compare data/hand-over.yaml
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-0}
    status:
      allocatable: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 2, pods: 110}

  - apiVersion: v1
    kind: Pod
    metadata:
      name: early
      annotations: {scheduling.toolkit/duration: 1m}
    spec:
      nodeName: gpu-0
      containers:
        - name: main
          image: example.org/train:1
          resources:
            limits: {nvidia.com/gpu: 2}

  - &gang
    apiVersion: scheduling.sigs.k8s.io/v1alpha1
    kind: PodGroup
    metadata: {name: a}
    spec: {minMember: 2}
  - {<<: *gang, metadata: {name: b}}

  - &worker
    apiVersion: v1
    kind: Pod
    metadata: &a
      name: a-0
      labels: {pod-group.scheduling.sigs.k8s.io: a}
      annotations: {scheduling.toolkit/duration: 50s}
    spec:
      containers:
        - name: worker
          image: example.org/train:1
          resources:
            limits: {nvidia.com/gpu: 1}
  - <<: *worker
    metadata: &b {<<: *a, name: b-0, labels: {pod-group.scheduling.sigs.k8s.io: b}}
  - {<<: *worker, metadata: {<<: *a, name: a-1}}
  - {<<: *worker, metadata: {<<: *b, name: b-1}}

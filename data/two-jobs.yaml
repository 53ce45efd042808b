# Two jobs need four GPUs each, and there are six. Their pods arrive in turns.
#   toolkit run data/two-jobs.yaml --policy kube
apiVersion: v1
kind: List
items:
  - &node
    apiVersion: v1
    kind: Node
    metadata: {name: gpu-0}
    status:
      allocatable: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 2, pods: 110}
  - {<<: *node, metadata: {name: gpu-1}}
  - {<<: *node, metadata: {name: gpu-2}}

  - &gang
    apiVersion: scheduling.sigs.k8s.io/v1alpha1
    kind: PodGroup
    metadata: {name: a}
    spec: {minMember: 4}
  - {<<: *gang, metadata: {name: b}}

  - &worker
    apiVersion: v1
    kind: Pod
    metadata: {name: a-0, labels: &a {pod-group.scheduling.sigs.k8s.io: a}}
    spec:
      containers:
        - name: worker
          image: example.org/train:1
          resources:
            limits: {cpu: 1, memory: 1Gi, nvidia.com/gpu: 1}
  - {<<: *worker, metadata: {name: b-0, labels: &b {pod-group.scheduling.sigs.k8s.io: b}}}
  - {<<: *worker, metadata: {name: a-1, labels: *a}}
  - {<<: *worker, metadata: {name: b-1, labels: *b}}
  - {<<: *worker, metadata: {name: a-2, labels: *a}}
  - {<<: *worker, metadata: {name: b-2, labels: *b}}
  - {<<: *worker, metadata: {name: a-3, labels: *a}}
  - {<<: *worker, metadata: {name: b-3, labels: *b}}

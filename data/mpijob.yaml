# Three workers of four GPUs each, and a launcher. Try it on busy-cluster.yaml:
#   toolkit diagnose train data/busy-cluster.yaml data/mpijob.yaml --policy coscheduling
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: train
spec:
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          priorityClassName: production
          containers:
            - name: launcher
              image: example.org/train:1
              resources:
                requests: {cpu: 1, memory: 1Gi}
    Worker:
      replicas: 3
      template:
        spec:
          priorityClassName: production
          containers:
            - name: worker
              image: example.org/train:1
              resources:
                limits: {cpu: 8, memory: 64Gi, nvidia.com/gpu: 4}

"""The named policies, as data, and how a KubeSchedulerConfiguration changes one."""

"""ElasticQuota: its books, its verdict on a pod, and its preemption."""

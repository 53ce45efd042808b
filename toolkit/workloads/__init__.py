"""One kind of workload a file: which pods and PodGroups it wants, given what runs."""
